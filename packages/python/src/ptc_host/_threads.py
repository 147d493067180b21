"""The threads that run blocking tools and hooks.

A `ThreadPoolExecutor` would not do: its limit could deadlock sub-agents, a stuck tool would keep the interpreter from
exiting, and it is broken after a fork.
"""

import os
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

IDLE_SECONDS = 60

Job = Callable[[], object]

_idle: list[SimpleQueue[Job]] = []
os.register_at_fork(after_in_child=_idle.clear)


def submit(job: Job) -> None:
    """Runs a job, which must not raise, on an idle thread or a new one."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), name="ptc-tool", daemon=True).start()
    inbox.put(job)


def _work(inbox: SimpleQueue[Job]) -> None:
    while True:
        try:
            inbox.get(timeout=IDLE_SECONDS)()
        except Empty:
            try:
                _idle.remove(inbox)
            except ValueError:
                continue  # `submit` has just taken this thread.
            return
        _idle.append(inbox)
