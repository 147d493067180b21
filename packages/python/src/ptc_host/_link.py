"""A runtime's connection, which is made when it is first needed, and again after a crash or a fork."""

import atexit
import os
import threading
from weakref import WeakSet, finalize

from . import _threads
from ._binary import find_binary
from ._callbacks import logger
from ._connection import Connection, Header, Reply, checked, new_id
from ._errors import PtcError
from ._protocol import VERSION, Setup


class Link:
    def __init__(self, setup: Setup, binary: str | None) -> None:
        # It also guards what scopes and sessions record about the connection.
        self.lock = threading.RLock()
        self._setup = setup
        self._binary = binary
        # Relative paths in the settings must mean the same at every start.
        self._folder = os.getcwd()
        self._current: tuple[Connection, Reply, finalize[[Connection], Link]] | None = None
        self._is_closed = False
        self._warned: Header = None
        _links.add(self)

    async def connect(self) -> tuple[Connection, Header]:
        """A live connection, and its reply to `start`."""
        with self.lock:
            if self._is_closed:
                raise PtcError("the runtime is closed")
            if self._current is None or not self._current[0].is_usable:
                self._disconnect()
                connection = Connection(self._binary or find_binary(), self._folder)
                reply = connection.ask({"type": "start", "id": new_id(), "version": VERSION, "setup": self._setup})
                closer = finalize(self, _close_in_background, connection)
                closer.atexit = False
                self._current = connection, reply, closer
            connection, reply, _ = self._current
        try:
            started = checked(await connection.wait(reply))
        except PtcError:
            connection.process.hang_up()
            raise
        if self._warned is not started:
            self._warned = started
            for warning in started["warnings"]:
                logger.warning("%s", warning)
        return connection, started

    def _disconnect(self) -> None:
        if self._current is not None:
            self._current[2]()
            self._current = None

    def close(self) -> None:
        with self.lock:
            self._is_closed = True
            current, self._current = self._current, None
        if current is not None:
            current[2].detach()
            current[0].close()


def _close_in_background(connection: Connection) -> None:
    """A finalizer may run while its thread holds the connection's locks, so it leaves the work to another."""
    if not connection.process.is_inherited:
        _threads.submit(connection.close)


_links: WeakSet[Link] = WeakSet()


def _replace_locks() -> None:
    for link in _links:
        link.lock = threading.RLock()


def _close_all() -> None:
    for link in list(_links):
        link.close()


os.register_at_fork(after_in_child=_replace_locks)
atexit.register(_close_all)
