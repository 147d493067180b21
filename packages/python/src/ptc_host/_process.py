"""The `ptc embed` process, and the lines that pass through its pipes."""

import fcntl
import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from weakref import WeakSet

from ._errors import PtcError

# Larger than the default of 64 KiB, so that a large result needs fewer switches between the processes.
PIPE_BYTES = 1 << 20
# Reading allocates this much each time, so it stays below the size at which malloc maps new pages.
READ_BYTES = 1 << 16
EXIT_SECONDS = 10


class Process:
    """Any thread may write. The caller sees to it that only one reads at a time."""

    def __init__(self, binary: str, folder: str) -> None:
        try:
            # In a session of its own, it does not get the terminal's Ctrl-C, and can report what was cancelled.
            self._child = subprocess.Popen(
                [binary, "embed"],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise PtcError(f"cannot start ptc: {error}") from error
        assert self._child.stdin and self._child.stdout
        self._stdin, self._stdout = self._child.stdin, self._child.stdout
        self.output = self._stdout.fileno()
        self.is_inherited = False
        self._write_lock = threading.RLock()
        self._partial: list[bytes] = []
        os.set_blocking(self.output, False)
        if sys.platform == "linux":
            with suppress(OSError):  # The user's quota of pipe memory may be used up.
                fcntl.fcntl(self._stdin, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        _processes.add(self)

    @property
    def is_usable(self) -> bool:
        return not self._stdin.closed and self._child.poll() is None

    def write(self, data: bytes) -> None:
        """Writes whole lines. If the process has died, it is the reader that finds out."""
        with self._write_lock:
            if self._stdin.closed:
                return
            written = 0
            try:
                written = self._stdin.write(data)
                while written < len(data):
                    written += self._stdin.write(memoryview(data)[written:])
            except BrokenPipeError:
                self._stdin.close()
            except BaseException:
                # Ctrl-C may have cut a long line, and whatever came next would be read as the rest of it.
                if len(data) > select.PIPE_BUF:
                    self._stdin.close()
                raise

    def read(self) -> list[bytes] | None:
        """The lines that are complete, without waiting for more. None once the output has ended."""
        try:
            data = os.read(self.output, READ_BYTES)
        except BlockingIOError:
            return []
        if not data:
            return None
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            lines[0] = b"".join([*self._partial, lines[0]])
            self._partial.clear()
        if rest:
            self._partial.append(rest)
        return lines

    def wait_for_output(self, seconds: float | None = None) -> bool:
        poll = select.poll()
        poll.register(self.output, select.POLLIN)
        return bool(poll.poll(None if seconds is None else seconds * 1000))

    def hang_up(self) -> None:
        """Tells the process to cancel its requests, send their replies and exit."""
        with self._write_lock:
            self._stdin.close()

    def reap(self, seconds: float = EXIT_SECONDS) -> str:
        """Waits for the process to exit, ends what it has left behind, and says how it ended."""
        self.hang_up()
        try:
            code = self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            os.killpg(self._child.pid, signal.SIGKILL)
            code = self._child.wait()
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    def disown(self) -> None:
        """Lets go of the parent's process after a fork. An open pipe here would hide the parent's death from it."""
        self.is_inherited = True
        self._write_lock = threading.RLock()
        self._stdin.close()
        # An inherited event loop may still watch this number, so no new pipe may get it.
        if not self._stdout.closed:
            with open(os.devnull, "rb") as nothing:
                os.dup2(nothing.fileno(), self.output, inheritable=False)
        self._child.returncode = 0

    def __del__(self) -> None:
        if hasattr(self, "_stdout"):
            self._stdin.close()
            self._stdout.close()


_processes: WeakSet[Process] = WeakSet()


def _disown_all() -> None:
    for process in _processes:
        process.disown()


os.register_at_fork(after_in_child=_disown_all)
