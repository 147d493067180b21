"""What the host decides: the policy, the approver and the after-hook."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from . import _protocol as wire
from ._errors import ToolError
from ._json import load
from ._tool import Tool
from ._values import Allow, Ask, Deny, Image, Later, Result


@dataclass(frozen=True)
class Request:
    """A validated call, as a policy, an approver or an after-hook sees it."""

    id: str
    parent_id: str | None
    """The id of the step, if a program made the call."""
    session_id: str
    tool: str
    arguments: Any
    """As JSON values, after the tool's defaults and validators."""
    access: wire.Access
    reused: bool
    """Whether a resumed run will give the call its recorded result instead of executing it."""
    reason: str | None
    """Why the policy asks for approval."""
    queued: int
    """How many calls wait behind this one."""
    context: Any
    """The `context` of the session."""


@dataclass(frozen=True)
class Outcome:
    """What a call gave, as an after-hook sees it."""

    status: wire.CallStatus
    value: Any
    error: ToolError | None
    images: list[Image]


Decision = Allow | Deny | Ask | bool
Approval = Allow | Deny | Later | bool
Policy = Callable[[Request], Decision | Awaitable[Decision]]
Approver = Callable[[Request], Approval | Awaitable[Approval]]
AfterCall = Callable[[Request, Outcome], Result | None | Awaitable[Result | None]]
Listener = Callable[[wire.Event], object]


@dataclass(frozen=True)
class Hooks:
    policy: Policy | None = None
    approver: Approver | None = None
    after_call: AfterCall | None = None
    on_event: Listener | None = None
    context: Any = None


def read_request(call: wire.CallRequest, tool: Tool | None, context: Any) -> Request:
    return Request(
        call["id"],
        call.get("parentId"),
        call["sessionId"],
        call["tool"],
        tool._effective(call["arguments"]) if tool else load(call["arguments"]),
        call["access"],
        call["reused"],
        call.get("reason"),
        call["queued"],
        context,
    )
