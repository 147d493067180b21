"""What the three frameworks share: a session for each conversation, and programs that pause for approval.

A paused program is a `Paused`, which the framework keeps in its own saved state. It holds the whole program, unless
the runtime has storage: then it holds only the id of a batch there.
"""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, TypeVar

from typing_extensions import NotRequired, TypedDict

from ._callbacks import current_callback
from ._errors import PtcError, ToolError, Wait
from ._registry import as_list
from ._results import Batch, ModelInput, PendingCall, ToolCall
from ._runtime import Runtime, Scope
from ._session import Session
from ._tool import Call, Tool
from ._values import Allow, Deny, Image, Later

RUN_CODE = "run_code"
OWN_TOOLS = (RUN_CODE, "tool_help")
KEPT_SCOPES = 64
KEPT_CONVERSATIONS = 1024

T = TypeVar("T")


class Spec(TypedDict):
    """One of the framework's tools."""

    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    read_only: NotRequired[bool]


class Paused(TypedDict):
    """A program, and the one of its pending calls that the user is asked about."""

    conversation: str
    batch: NotRequired[str]
    state: NotRequired[str]
    id: str
    key: str
    tool: str
    arguments: Any
    reason: str | None
    memory: dict[str, Any]


@dataclass
class Finished:
    text: str
    is_error: bool
    images: list[Image] = field(default_factory=list)


class Abort(Exception):
    """An inner call raises this, from an exception that must end the framework's run and not just fail the call."""


@dataclass
class Program:
    """The framework's side of one `run_code` or `tool_help` call."""

    conversation: str
    specs: list[Spec]
    invoke: Callable[[str, Any, Call, bool], Awaitable[Any]]
    """Makes an inner call, given its name, its arguments, the call and whether it is approved. It may raise `Wait`."""
    memory: dict[str, Any] = field(default_factory=dict)
    """Whatever the framework wants kept while the program is paused."""


_serve: ContextVar[Callable[[str, Any, Call], Awaitable[Any]]] = ContextVar("ptc_host_serve")


class Bridge:
    def __init__(self, runtime: Scope | None, direct: Iterable[str], read_only: Iterable[str]) -> None:
        self._outer = runtime or Runtime()
        self._direct = as_list(direct)
        self._read_only = as_list(read_only)
        self._lock = threading.Lock()
        self._scopes: OrderedDict[str, Scope] = OrderedDict()
        self._sessions: OrderedDict[str, Session] = OrderedDict()

    def is_direct(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._direct)

    async def describe(self, specs: list[Spec]) -> ModelInput:
        given = await self._scope(specs).session().model_input()
        return ModelInput(given.instructions, [tool for tool in given.tools if tool.name in OWN_TOOLS])

    async def start(self, program: Program, call: ToolCall) -> Finished | Paused:
        # A sub-agent may have its parent's conversation id, but must not wait for its parent's session.
        parent = current_callback.get()
        conversation = program.conversation + (f"/{parent.call.idempotency_key}" if parent else "")
        session = await self._session(conversation, program.specs)
        batch = await _serving(program, session, None, session.execute([call]))
        return _outcome(batch, conversation, program, is_stored="id" in session._options)

    async def proceed(self, program: Program, paused: Paused, answer: Allow | Deny) -> Finished | Paused:
        conversation, answers = paused["conversation"], {paused["id"]: answer}
        session = await self._session(conversation, program.specs)
        approved = paused["key"] if isinstance(answer, Allow) else None
        if "batch" in paused:
            batch = await _serving(program, session, approved, session.continue_batch(paused["batch"], answers))
            return _outcome(batch, conversation, program, is_stored=True)
        step = await _serving(program, session, approved, session.continue_run(paused["state"], answers))
        if step.suspended is None:
            return Finished(step.output, not step.ok, step.images)
        return _paused(step.suspended.pending[0], conversation, program) | {"state": step.suspended.state}

    def _scope(self, specs: list[Spec]) -> Scope:
        # An outer scope's rules do not reach an inner one's own tools, so they are repeated.
        hidden = self._outer._hidden()

        def make() -> Scope:
            return self._outer.scope([self._tool(spec) for spec in specs], hide=hidden, mode="ptc", direct=[])

        key = json.dumps([specs, hidden], default=repr)
        with self._lock:
            return _keep(self._scopes, key, self._scopes.get(key) or make(), KEPT_SCOPES)

    def _tool(self, spec: Spec) -> Tool:
        name = spec["name"]
        return Tool(
            name,
            spec["description"],
            spec["input_schema"],
            partial(_call, name),
            output_schema=spec["output_schema"],
            read_only=spec.get("read_only") or any(fnmatchcase(name, pattern) for pattern in self._read_only),
        )

    async def _session(self, conversation: str, specs: list[Spec]) -> Session:
        scope = self._scope(specs)
        # Calls that the runtime's own policy asks about take the framework's approval flow too.
        approver = scope._hooks.approver or _later
        _, started = await scope._link.connect()
        if started["storage"]:
            return scope.session(hashlib.sha256(conversation.encode()).hexdigest(), approver=approver)
        earlier = self._sessions.get(conversation)
        session = earlier if earlier and earlier._registry is scope else scope.session(approver=approver)
        if earlier and earlier is not session:  # The agent's tools have changed.
            await session.import_store(await earlier.export_store())
        with self._lock:
            return _keep(self._sessions, conversation, session, KEPT_CONVERSATIONS)


async def _call(name: str, arguments: Any, call: Call) -> Any:
    return await _serve.get()(name, arguments, call)


async def _later(_: object) -> Later:
    return Later()


async def _serving(program: Program, session: Session, approved: str | None, request: Awaitable[T]) -> T:
    """Awaits a request, and gives the calls that it makes to the framework."""
    causes: list[BaseException] = []

    async def serve(name: str, arguments: Any, call: Call) -> Any:
        if isinstance(answer := call.answer, Deny):
            raise ToolError(answer.reason, code="DENIED")
        if causes:
            raise ToolError("the agent's run has ended", code="ABORTED_BEFORE_DISPATCH")
        try:
            return await program.invoke(name, arguments, call, call.idempotency_key == approved)
        except Abort as abort:
            causes.append(abort.__cause__ or abort)
            session.cancel()
            raise ToolError("the agent's run has ended", code="ABORTED") from None

    token = _serve.set(serve)
    try:
        reply = await request
    finally:
        _serve.reset(token)
    if causes:
        raise causes[0]
    return reply


def _outcome(batch: Batch, conversation: str, program: Program, *, is_stored: bool) -> Finished | Paused:
    (result,) = batch.results
    if batch.pending is None:
        return Finished(result.text, result.error is not None, result.images)
    paused = _paused(batch.pending.calls[0], conversation, program)
    if result.suspended and not is_stored:
        return paused | {"state": result.suspended.state}
    return paused | {"batch": batch.pending.id}


def _paused(call: PendingCall, conversation: str, program: Program) -> Paused:
    if call.needs != "approval":
        raise PtcError(f"the runtime's tool {call.tool} is external, and an agent framework cannot answer it")
    return {
        "conversation": conversation,
        "id": call.id,
        "key": call.idempotency_key,
        "tool": call.tool,
        "arguments": call.arguments,
        "reason": call.reason,
        "memory": program.memory,
    }


def needs_approval() -> Wait:
    return Wait("the tool needs approval")


def _keep(cache: OrderedDict[str, T], key: str, value: T, limit: int) -> T:
    """Puts a value in a cache that drops what has gone unused the longest."""
    cache[key] = value
    cache.move_to_end(key)
    if len(cache) > limit:
        cache.popitem(last=False)
    return value
