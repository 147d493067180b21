"""One connection to `ptc embed`, which any number of threads and event loops share.

The first event loop with a request under way reads the pipe itself, so a call costs no switch between threads. While
other loops have requests too, a thread reads as well, because the first loop may be blocked. Whoever reads a message
hands it to its receiver.
"""

import asyncio
import itertools
import json
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol

from pydantic_core import PydanticSerializationError, from_json, to_json

from ._errors import PtcError
from ._process import EXIT_SECONDS, Process
from ._protocol import FromHost

# A message from `ptc`. Its reader knows from the request which of the protocol's types it has.
Header = Any

new_id = itertools.count(1).__next__


def present(**fields: Any) -> Any:
    """The optional fields of a message that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def frame(message: FromHost, body: bytes = b"") -> bytes:
    try:
        header = to_json(message, inf_nan_mode="strings")
    except PydanticSerializationError:  # Only this slower encoder can escape a lone surrogate.
        header = json.dumps(message).encode()
    return b"%b\t%b\n" % (header, body) if body else header + b"\n"


class Receiver(Protocol):
    """The owner of a request. It gets the request's callbacks and events, and last its reply or `lost`."""

    def put(self, header: Header, body: bytes) -> None:
        """Takes a message, in order. The connection is locked meanwhile."""

    def wake(self) -> None:
        """Acts on the messages taken."""


class Reply:
    """The reply to a request that has no callbacks, for which any number of loops can wait."""

    def __init__(self) -> None:
        self.header: Header = None
        self.waiters: list[Future[None]] = []

    def put(self, header: Header, body: bytes) -> None:
        self.header = header

    def wake(self) -> None:
        for waiter in self.waiters:
            if waiter.set_running_or_notify_cancel():
                waiter.set_result(None)


def checked(reply: Header) -> Header:
    if reply["type"] in ("failed", "lost"):
        raise PtcError(reply["message"])
    return reply


class Connection:
    def __init__(self, binary: str, folder: str) -> None:
        self.process = Process(binary, folder)
        # Callbacks that have not been answered, by id.
        self.callbacks: dict[int, Receiver] = {}
        # Lines that go out with the next write.
        self.outbox: deque[bytes] = deque()
        self._requests: dict[int, Receiver] = {}
        self._lost: Header = None
        self._lock = threading.RLock()
        self._flush_lock = threading.RLock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._listeners = self._guests = 0
        self._has_thread = False

    @property
    def is_usable(self) -> bool:
        return self._lost is None and self.process.is_usable

    def post(self, id: int, line: bytes, receiver: Receiver) -> None:
        """Queues a request for the next `send`."""
        with self._lock:
            if self._lost is None:
                self._requests[id] = receiver
                self.outbox.append(line)
                return
            receiver.put(self._lost, b"")
        receiver.wake()

    def ask(self, message: FromHost) -> Reply:
        """Queues a request that has no callbacks."""
        assert message["type"] != "release"
        reply = Reply()
        self.post(message["id"], frame(message), reply)
        return reply

    def send(self, *lines: bytes) -> None:
        """Writes what is queued, and then these lines."""
        if self.process.is_inherited:
            return
        outbox = self.outbox
        outbox.extend(lines)
        with self._flush_lock:
            if count := len(outbox):
                self.process.write(
                    outbox.popleft() if count == 1 else b"".join([outbox.popleft() for _ in range(count)])
                )

    async def wait(self, reply: Reply) -> Header:
        if reply.header is None:
            waiter: Future[None] = Future()
            with self.listening():
                with self._lock:
                    if is_due := reply.header is None:
                        reply.waiters.append(waiter)
                if is_due:
                    self.send()
                    await asyncio.wrap_future(waiter)
        return reply.header

    def release(self, number: int, notice: FromHost) -> None:
        """Frees a scope's or a session's number with the next write. It takes no lock, so a finalizer may call it."""
        self._requests.pop(number, None)
        self.outbox.append(frame(notice))

    def forget(self, id: int) -> None:
        """Cancels a request whose receiver has gone. Its later callbacks are refused."""
        if id in self._requests and not self.process.is_inherited:
            with self._lock:
                self._requests.pop(id, None)
            self.send(frame({"type": "cancel", "id": id}))

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Sees to it that the pipe is read while the running loop waits."""
        loop = asyncio.get_running_loop()
        with self._lock:
            # A loop stays the reader between its requests, until another takes over.
            if self._loop is not loop and not self._listeners:
                loop.add_reader(self.process.output, self._read_in_loop, loop)
                self._loop = loop
            is_guest = self._loop is not loop
            if is_guest and not self._has_thread:
                threading.Thread(target=self._read_for_guests, name="ptc-reader", daemon=True).start()
                self._has_thread = True
            self._guests += is_guest
            self._listeners += not is_guest
        try:
            yield
        finally:
            if not self.process.is_inherited:
                with self._lock:
                    self._guests -= is_guest
                    self._listeners -= not is_guest

    def _read_in_loop(self, loop: asyncio.AbstractEventLoop) -> None:
        # After a fork, the loop's selector is still the parent's too.
        if self.process.is_inherited:
            return
        if self._loop is loop and self._lost is None:
            self._read()
        else:
            loop.remove_reader(self.process.output)

    def _read_for_guests(self) -> None:
        while True:
            self.process.wait_for_output()
            self._read()
            with self._lock:
                if not self._guests or self._lost is not None:
                    self._has_thread = False
                    return

    def _read(self) -> None:
        woken: dict[Receiver, None] = {}
        try:
            with self._lock:
                if self._lost is not None:
                    return
                lines = self.process.read()
                if lines is None:
                    self._lose(woken, f"the ptc process {self.process.reap()}")
                    return
                try:
                    for line in lines:
                        self._route(line, woken)
                except BaseException as error:
                    # A message may be lost, as to Ctrl-C, and its request would then wait for ever.
                    self._lose(woken, f"the connection to ptc was broken by {error!r}")
                    self.process.hang_up()
                    if not isinstance(error, Exception):
                        raise
        finally:
            for receiver in woken:
                receiver.wake()

    def _route(self, line: bytes, woken: dict[Receiver, None]) -> None:
        text, _, body = line.partition(b"\t")
        header = from_json(text)
        if "request" in header:
            receiver = self._requests.get(header["request"])
            if "id" in header:
                if receiver is None:
                    self.send(not_started(header["id"]))
                else:
                    self.callbacks[header["id"]] = receiver
        elif header["type"] == "abort":
            receiver = self.callbacks.get(header["id"])
        else:
            receiver = self._requests.pop(header.get("id"), None)
        if receiver is not None:
            woken[receiver] = None
            receiver.put(header, body)

    def _lose(self, woken: dict[Receiver, None], message: str) -> None:
        self._lost = {"type": "lost", "message": message}
        requests, self._requests = self._requests, {}
        for receiver in requests.values():
            woken[receiver] = None
            receiver.put(self._lost, b"")

    def close(self) -> None:
        """Ends the process and waits for it. Requests under way still get their replies."""
        if self.process.is_inherited:
            return
        self.process.hang_up()
        while self._lost is None and self.process.wait_for_output(EXIT_SECONDS):
            self._read()
        self.process.reap(EXIT_SECONDS if self._lost else 0)
        self._read()


def not_started(callback: int) -> bytes:
    """The reply to a callback that was cancelled before the host's code ran."""
    message = "the call was cancelled before it started"
    return frame({"type": "throw", "id": callback, "error": {"message": message, "code": "ABORTED_BEFORE_DISPATCH"}})
