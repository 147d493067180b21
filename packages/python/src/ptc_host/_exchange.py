"""One request that runs the host's code, from its sending to its reply."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from contextvars import copy_context
from inspect import isawaitable
from typing import Any

from . import _threads
from ._blocking import running_loop
from ._callbacks import Callback, HookCallback, ToolCallback, logger
from ._connection import Connection, Header, frame, new_id, not_started
from ._errors import ToolError
from ._hooks import Hooks
from ._protocol import FromHost
from ._results import CallSummary
from ._tool import Tool, tools_by_key

# A loop holds its tasks only weakly, and a tool that ignores its cancellation outlives its exchange.
_tasks: set[asyncio.Future[Any]] = set()


class Exchange:
    """Callbacks run in copies of the caller's context: async ones on the caller's loop, and the others in threads."""

    def __init__(self, connection: Connection, hooks: Hooks, tools: Mapping[str, Tool]) -> None:
        self.id = new_id()
        self._connection = connection
        self._hooks = hooks
        self._tools = tools
        self._loop = asyncio.get_running_loop()
        self._context = copy_context()
        self._inbox: deque[tuple[Header, bytes]] = deque()
        self._reply: Header = None
        self._waiter = self._loop.create_future()
        self._open: dict[int, Callback] = {}
        self._writes: list[ToolCallback] = []
        self._is_cancelled = False
        self._is_batching = False

    async def run(self, message: FromHost) -> Header:
        """Sends the request and gives its reply. If the caller is cancelled, the tools stop before it goes on."""
        line = frame(message)
        with self._connection.listening():
            try:
                self._connection.post(self.id, line, self)
                self._connection.send()
                if self._is_cancelled:  # That notice came before the request, and had no effect.
                    self.cancel()
                await self._waiter
            except asyncio.CancelledError:
                if self._reply is None:
                    self._waiter = self._loop.create_future()
                    self.cancel()
                    await self._waiter
                raise
            finally:
                self._connection.forget(self.id)
                for callback in list(self._open.values()):
                    self._abort(callback)
        return self._reply

    def cancel(self) -> None:
        self._is_cancelled = True
        self._connection.send(frame({"type": "cancel", "id": self.id}))

    def writes(self) -> list[CallSummary]:
        """What the host knows of its own tools' writes, for when `ptc` can no longer say."""
        return [CallSummary(write.call.id, write.tool.name, write.status) for write in self._writes]

    def put(self, header: Header, body: bytes) -> None:
        self._inbox.append((header, body))

    def wake(self) -> None:
        if running_loop() is self._loop:
            self._drain()
            return
        try:
            self._loop.call_soon_threadsafe(self._drain)
        except RuntimeError:  # The caller has closed its loop.
            self._connection.forget(self.id)

    def _drain(self) -> None:
        # Tools that return at once then share one write, which follows the first step of their tasks.
        if not self._is_batching and len(self._inbox) > 1:
            self._is_batching = True
            try:
                self._dispatch()
            finally:
                self._loop.call_soon(self._end_batch)
        else:
            self._dispatch()

    def _end_batch(self) -> None:
        self._is_batching = False
        self._connection.send()

    def _dispatch(self) -> None:
        while self._inbox:
            header, body = self._inbox.popleft()
            kind = header["type"]
            if kind == "call":
                self._call(header, body)
            elif kind in ("policy", "approve", "after"):
                self._start(HookCallback(header, body, self._hooks, self._tools.get(header["call"]["tool"])))
            elif kind == "event":
                self._context.copy().run(self._tell, header["event"])
            elif kind == "abort":
                if callback := self._open.get(header["id"]):
                    self._abort(callback)
            elif "request" not in header:
                self._reply = header
                for callback in list(self._open.values()):
                    self._abort(callback)
                if not self._waiter.done():
                    self._waiter.set_result(None)

    def _call(self, header: Header, arguments: bytes) -> None:
        tool = tools_by_key.get(header["key"])
        if tool is None:  # It has been removed since the run began.
            self._send(header["id"], not_started(header["id"]))
            return
        callback = ToolCallback(self._connection, header, arguments, tool, self._hooks.context)
        if tool.is_write:
            self._writes.append(callback)
        self._start(callback)

    def _tell(self, event: Any) -> None:
        try:
            if self._hooks.on_event and isawaitable(told := self._hooks.on_event(event)):
                _tasks.add(task := asyncio.ensure_future(told))
                task.add_done_callback(_tasks.discard)
        except Exception:
            logger.exception("the event listener failed")

    def _start(self, callback: Callback) -> None:
        self._open[callback.id] = callback
        if callback.is_async:
            self._context.run(self._spawn, callback, None)
            return
        context = self._context.copy()
        try:
            _threads.submit(lambda: context.run(self._serve_in_thread, callback))
        except RuntimeError as error:  # The process can start no more threads.
            self._fail(callback, ToolError(str(error), code="ABORTED_BEFORE_DISPATCH"))

    def _spawn(self, callback: Callback, started: Awaitable[Any] | None) -> None:
        callback.task = self._loop.create_task(self._serve(callback, started))
        _tasks.add(callback.task)

    async def _serve(self, callback: Callback, started: Awaitable[Any] | None) -> None:
        try:
            if callback.is_aborted and started is None:
                self._send(callback.id, not_started(callback.id))
            else:
                self._send(callback.id, callback.returned(await (started or callback.invoke())))
        except BaseException as error:
            self._fail(callback, error)
            if isinstance(error, KeyboardInterrupt | GeneratorExit):
                raise
        finally:
            _tasks.discard(callback.task)
            callback.task = None

    def _serve_in_thread(self, callback: Callback) -> None:
        try:
            if callback.is_aborted:
                self._send(callback.id, not_started(callback.id))
            elif isawaitable(value := callback.invoke()):
                # A lambda or a decorator hid an async function.
                self._loop.call_soon_threadsafe(self._spawn, callback, value)
            else:
                self._send(callback.id, callback.returned(value))
        except BaseException as error:
            self._fail(callback, error)

    def _fail(self, callback: Callback, error: BaseException) -> None:
        try:
            line = callback.raised(error)
        except Exception as unwritable:
            line = callback.raised(ToolError(f"{type(error).__name__} could not be reported: {unwritable}"))
        self._send(callback.id, line)

    def _send(self, callback: int, line: bytes) -> None:
        self._open.pop(callback, None)
        if self._connection.callbacks.pop(callback, None) is not None:
            self._connection.outbox.append(line)
            if not self._is_batching:
                self._connection.send()

    def _abort(self, callback: Callback) -> None:
        if callback.is_aborted:
            return
        callback.abort()
        if callback.task is not None:
            # A task that is cancelled before its first step never runs, and so could not reply.
            with suppress(RuntimeError):  # The loop is closed.
                self._loop.call_soon(callback.task.cancel)
