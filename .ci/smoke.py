#!/usr/bin/env python3
"""Checks that a build of `ptc` does its main job on this system, with each kind of worker. Needs only Python."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = """
const files: string[] = ["a.json", "b.json"];
const texts = await Promise.all(files.map((path) => tools.read_file({ path })));
const total = texts.flatMap((text) => JSON.parse(text)).reduce((sum, n) => sum + n, 0);
await tools.write_file({ path: "total.txt", content: total.toLocaleString("en-US") });
return total;
"""
# The second file is larger than the memory that a host shares with a worker.
FILES = {"a.json": [1, 2], "b.json": [1] * 100_000}
TOTAL = 100_003
PATIENCE = 300


class Ptc:
    """Runs `command` with file tools on `folder`."""

    def __init__(self, command: list[str], folder: Path, workers: str, seccomp: bool) -> None:
        self.command, self.folder, self.seccomp = command, folder, seccomp
        self.environment = {**os.environ, "PTC_WORKERS": workers, "XDG_STATE_HOME": str(folder / "state")}
        for name, numbers in FILES.items():
            (folder / name).write_text(json.dumps(numbers))

    def line(self, action: str, **limits: Any) -> list[str]:
        config = self.folder / "ptc.json"
        config.write_text(json.dumps({"limits": {"seccomp": self.seccomp, **limits}}))
        return [*self.command, action, "--config", str(config), "--root", str(self.folder), "--allow-write"]

    def run(self, code: str, prefix: tuple[str, ...] = (), **limits: Any) -> str:
        line = [*prefix, *self.line("run", **limits), "--eval", code]
        done = subprocess.run(line, check=False, env=self.environment, capture_output=True, text=True, timeout=PATIENCE)
        return (done.stdout + done.stderr).strip()


def expect(text: str, part: str) -> None:
    assert part in text, f"expected {part!r} in {text!r}"


def check_run(ptc: Ptc) -> None:
    expect(ptc.run(PROGRAM), str(TOTAL))
    expect((ptc.folder / "total.txt").read_text(), f"{TOTAL:,}")


def check_limits(ptc: Ptc) -> None:
    expect(ptc.run("Array(4e9).reverse()", compute="2s"), "timeout: ")
    expect(ptc.run("const all = []; for (;;) all.push(new Uint8Array(1e6))", memory="32MiB"), "more than 32 MiB")
    expect(ptc.run("const f = () => f() + 1; f()"), "RangeError")


def check_serve(ptc: Ptc) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(ptc.line("serve"), env=ptc.environment, text=True, **pipes) as server:

        def send(**message: Any) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def request(number: int, method: str, **params: Any) -> str:
            send(id=number, method=method, params=params)
            return json.dumps(next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number))

        def run_code(number: int, code: str) -> str:
            return request(number, "tools/call", name="run_code", arguments={"code": code})

        client = {"name": "smoke", "version": "1"}
        request(1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        expect(request(2, "tools/list"), "read_file")
        expect(run_code(3, PROGRAM), str(TOTAL))
        run_code(4, 'store("kept", 6 * 7007)')
        expect(run_code(5, 'return load("kept")'), "42042")
        server.stdin.close()
        assert server.wait(PATIENCE) == 0


def check_missing_seccomp(ptc: Ptc) -> None:
    expect(ptc.run("1", seccomp=True), "set `limits.seccomp` to false")


def check_low_address_space(ptc: Ptc) -> None:
    limited = ("sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh")
    expect(ptc.run("6 * 7007", limited, memory="8GiB"), "lower `limits.memory`, or raise `ulimit -v`")
    expect(ptc.run("6 * 7007", limited, memory="64MiB"), "42042")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-seccomp", action="store_true", help="the system lacks seccomp, as qemu does")
    parser.add_argument("command", nargs="+", help="`ptc`, after its emulator if it needs one")
    options = parser.parse_args()
    is_linux = sys.platform == "linux"
    checks = [check_run, check_limits, check_serve]
    checks += [check_low_address_space] if is_linux else []
    checks += [check_missing_seccomp] if options.no_seccomp else []
    for workers in ["forked", "spawned"] if is_linux else ["spawned"]:
        for check in checks:
            # A server that never answers must not hang the job.
            signal.alarm(3 * PATIENCE)
            with tempfile.TemporaryDirectory() as folder:
                check(Ptc(options.command, Path(folder), workers, not options.no_seccomp))
            print(f"ok: {check.__name__}, {workers}", flush=True)


if __name__ == "__main__":
    main()
