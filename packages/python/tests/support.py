import asyncio
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import ptc_host

PATIENCE = 120
# What a second process needs to import the package and the tests.
PREAMBLE = f"import sys; sys.path[:0] = {[str(Path(ptc_host.__file__).parent.parent), str(Path(__file__).parent)]}\n"


def start_python(source, *arguments, **options):
    command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(source), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def run_python(source, *arguments):
    """What the source prints in another process. It must succeed, and say nothing on stderr."""
    process = start_python(source, *arguments, stderr=subprocess.PIPE)
    printed, complaints = process.communicate(timeout=PATIENCE)
    assert (process.returncode, complaints) == (0, "")
    return printed.strip()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


async def until(condition):
    await asyncio.to_thread(wait_until, condition)


def _processes():
    """The live processes, with their parents and commands."""
    listing = subprocess.run(
        ["ps", "-axww", "-o", "pid=,ppid=,stat=,args="], capture_output=True, text=True, check=True
    )
    rows = [line.split(None, 3) for line in listing.stdout.splitlines()]
    return {int(row[0]): (int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")}


def embeds(parent):
    """The `ptc embed` processes that this process has started."""
    return {pid for pid, (owner, command) in _processes().items() if owner == parent and command.endswith(" embed")}


def family(root):
    """A process and its descendants."""
    found, processes = {root}, _processes()
    while more := {pid for pid, (parent, _) in processes.items() if parent in found} - found:
        found |= more
    return found


def have_ended(pids):
    return not pids & _processes().keys()


class Ledger:
    """Writes that any process can see."""

    def __init__(self, folder):
        self.path = Path(folder) / "ledger"
        self.path.touch()

    def write(self, line):
        with self.path.open("a") as file:
            print(line, file=file)

    @property
    def lines(self):
        return self.path.read_text().splitlines()


# A write, two calls that need approval with a write between them, and a last write.
REFUNDS = """
await tools.note({ text: "before" });
const first = await tools.refund({ order: 1 });
await tools.note({ text: "between" });
const second = await tools.refund({ order: 2 });
await tools.note({ text: "after" });
return first.cents + second.cents;
"""
ALL_WRITES = ["before", "refund 1", "between", "refund 2", "after"]

# A GIF of one pixel.
DOT = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b")
