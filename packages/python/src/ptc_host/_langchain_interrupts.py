"""LangGraph's interrupts, for calls that are made from inside one tool call.

LangGraph matches a task's answers to its interrupts by their order, in the task's scratchpad. That cannot work for a
program's calls, which overlap and are not made again on a resume. So each of them gets a scratchpad of its own. This
file is the only one that relies on LangGraph's internals.
"""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import (
    CONFIG_KEY_CHECKPOINT_NS,
    CONFIG_KEY_RESUME_MAP,
    CONFIG_KEY_RESUMING,
    CONFIG_KEY_SCRATCHPAD,
    CONFIG_KEY_SEND,
    RESUME,
)
from langgraph.config import get_config

from ._bridge import Finished, Paused


async def remember(work: Callable[[], Awaitable[Finished | Paused]]) -> Finished | Paused:
    """Does the work, unless it paused in an earlier attempt at this task. The pause is saved among the answers."""
    settings = get_config()["configurable"]
    scratchpad = settings[CONFIG_KEY_SCRATCHPAD]
    index = scratchpad.interrupt_counter()
    outcome: Finished | Paused | None = scratchpad.resume[index] if index < len(scratchpad.resume) else None
    if outcome is None:
        outcome = await work()
        scratchpad.resume[index : index + 1] = [None if isinstance(outcome, Finished) else outcome]
    settings[CONFIG_KEY_SEND]([(RESUME, scratchpad.resume[: index + 1])])
    return outcome


def private_config(key: str, answers: list[tuple[str, Any]]) -> RunnableConfig:
    """The configuration for one inner call, given the answers to its earlier interrupts and the ids of those."""
    config = get_config()
    settings = config["configurable"]
    send = settings[CONFIG_KEY_SEND]
    scratchpad = replace(
        settings[CONFIG_KEY_SCRATCHPAD],
        resume=[answer for _, answer in answers],
        get_null_resume=lambda _consume=False: None,
        interrupt_counter=itertools.count().__next__,
        subgraph_counter=itertools.count().__next__,
    )
    private = {
        CONFIG_KEY_SCRATCHPAD: scratchpad,
        CONFIG_KEY_SEND: lambda writes: send([write for write in writes if write[0] != RESUME]),
        # A graph that the tool runs, such as a sub-agent, then goes on from a checkpoint of its own.
        CONFIG_KEY_CHECKPOINT_NS: f"{settings[CONFIG_KEY_CHECKPOINT_NS]}|call:{key}",
        CONFIG_KEY_RESUMING: bool(answers),
        CONFIG_KEY_RESUME_MAP: dict(answers[-1:]),
    }
    return {**config, "configurable": {**settings, **private}}
