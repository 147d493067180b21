#!/usr/bin/env python3
"""Runs the workloads from Python, with tools in Python, on ptc and on its peers by turns, and prints a table.

Usage: PTC=target/release/ptc benches/python.py [ROUNDS]

Like peers/run.sh, it installs into $PEER_CACHE, and $WORKLOADS selects workloads.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "benches/peers"
VENV = Path(os.environ.get("PEER_CACHE", "~/.cache/ptc-peers")).expanduser().resolve() / "python"
OURS = ["ptc", "ptc-blocking-tools"]
PEERS = ["monty", "langchain-quickjs"]
WORKLOADS = os.environ.get("WORKLOADS", "empty typical calls fanout payload aggregate compute").split()


def install() -> None:
    subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    packages = ["--requirement", FOLDER / "requirements.txt", "langchain-quickjs==0.3.10", "docstring-parser"]
    subprocess.run([VENV / "bin/pip", "install", "--quiet", *packages], check=True)


def measure(peer: str, workload: str) -> float:
    """The median time of a run, in milliseconds."""
    script = ["bench_monty.py"] if peer == "monty" else ["bench_python.py", peer]
    ours = {"PTC_BINARY": os.path.abspath(os.environ["PTC"]), "PYTHONPATH": str(ROOT / "packages/python/src")}
    command = [VENV / "bin/python", *script, workload]
    printed = subprocess.check_output(command, cwd=FOLDER, env=os.environ | ours, text=True)
    print(printed, end="", file=sys.stderr)
    return json.loads(printed)["median_us"] / 1000


def row(workload: str, rounds: int) -> str:
    samples = [{peer: measure(peer, workload) for peer in OURS + PEERS} for _ in range(rounds)]
    times = {peer: median(sample[peer] for sample in samples) for peer in OURS + PEERS}
    cells = [f"{time:,.0f}" if time >= 100 else f"{time:.3g}" for time in times.values()]
    return f"| {workload} | {' | '.join(cells)} | {min(times[peer] for peer in PEERS) / times['ptc']:.2f} |"


if __name__ == "__main__":
    if "PTC" not in os.environ:
        sys.exit(__doc__)
    install()
    rows = [row(workload, int(sys.argv[1]) if len(sys.argv) > 1 else 3) for workload in WORKLOADS]
    print(f"| Workload (ms) | {' | '.join(OURS + PEERS)} | Best peer ÷ ptc |", "|---|" + "--:|" * 5, *rows, sep="\n")
