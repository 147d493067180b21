"""Blocking use: each thread runs the async methods on an event loop of its own."""

import asyncio
import os
import selectors
import signal
import threading
import weakref
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class _Loop:
    """An event loop that lasts as long as its thread, so that async tools can keep connections between runs."""

    def __init__(self) -> None:
        # Unlike epoll and kqueue, poll has no state in the kernel that a forked child could disturb.
        self.loop = asyncio.SelectorEventLoop(selectors.PollSelector())
        self.pid = os.getpid()
        weakref.finalize(self, _close, self.loop)


def _close(loop: asyncio.AbstractEventLoop) -> None:
    if not loop.is_running():
        loop.close()


_local = threading.local()


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end. Ctrl-C cancels it, and waits until it has stopped."""
    if running_loop() is not None:
        return _block_inside_loop(coroutine)
    own: _Loop | None = getattr(_local, "own", None)
    if own is None or own.pid != os.getpid() or own.loop.is_closed():
        own = _local.own = _Loop()
    task = own.loop.create_task(coroutine)
    try:
        with _cancelled_by_ctrl_c(task):
            return own.loop.run_until_complete(task)
    except BaseException:
        if task.cancel():
            with suppress(asyncio.CancelledError, Exception):
                own.loop.run_until_complete(task)
        raise


@contextmanager
def _cancelled_by_ctrl_c(task: asyncio.Task[Any]) -> Iterator[None]:
    """Puts off the first KeyboardInterrupt until the task has stopped. Raised at once, it could lose a message."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        task.get_loop().call_soon_threadsafe(task.cancel)

    signal.signal(signal.SIGINT, cancel)
    try:
        yield
    finally:
        if signal.signal(signal.SIGINT, signal.default_int_handler) is not cancel:
            raise KeyboardInterrupt from None


def _block_inside_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """A thread can run only one loop, so in a notebook or an async tool the second loop gets a new thread."""
    own = _Loop()
    task = own.loop.create_task(coroutine)
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(own.loop.run_until_complete, task).result()
        finally:
            own.loop.call_soon_threadsafe(task.cancel)


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The blocking twin of an async method."""

    @wraps(method)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        return block_on(method(*args, **kwargs))

    return twin
