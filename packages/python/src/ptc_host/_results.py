"""What sessions take and give. The dataclasses have the fields of the protocol, with JSON text parsed."""

from dataclasses import dataclass, field
from typing import Any

from . import _protocol as wire
from ._errors import ToolError
from ._json import load
from ._values import Image, read_error, read_images


@dataclass(frozen=True)
class ToolDefinition:
    """A tool as a model's API takes it."""

    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True)
class ModelInput:
    """The text for the system prompt, and the tools that the model calls directly."""

    instructions: str
    tools: list[ToolDefinition]


@dataclass(frozen=True)
class ToolCall:
    """A call as the model sent it. `arguments` is JSON text, which may be malformed, or the parsed object."""

    id: str
    name: str
    arguments: str | dict[str, Any]


@dataclass(frozen=True)
class PendingCall:
    """A call that waits for an answer. An approval covers exactly these arguments."""

    id: str
    tool: str
    arguments: Any
    needs: wire.Need
    reason: str | None
    idempotency_key: str


@dataclass(frozen=True)
class PendingBatch:
    """A batch that waits for answers."""

    id: str
    calls: list[PendingCall]


@dataclass(frozen=True)
class Suspended:
    """A program that waits for answers."""

    pending: list[PendingCall]
    state: str = field(repr=False)
    """The program and its results so far. Keep it where only the host can read or write, and continue it once."""


@dataclass(frozen=True)
class CallResult:
    """The result of a model's call."""

    id: str
    tool: str
    status: wire.CallStatus
    text: str
    """What the model is told."""
    value: Any = None
    error: ToolError | None = None
    """Set if the model should be told that the call failed."""
    images: list[Image] = field(default_factory=list)
    suspended: Suspended | None = None


@dataclass(frozen=True)
class Batch:
    """One result for each call of a model's turn, in order. They are final unless `pending` is set."""

    results: list[CallResult]
    pending: PendingBatch | None = None


@dataclass(frozen=True)
class StepError:
    """Why a program failed."""

    kind: wire.ErrorKind
    message: str
    line: int | None = None
    column: int | None = None


@dataclass(slots=True)
class CallSummary:
    """One call of a program."""

    id: str
    tool: str
    status: wire.CallStatus
    reused: bool = False


@dataclass(frozen=True)
class Step:
    """The result of a program. A suspended one is neither `ok` nor failed."""

    ok: bool
    output: str
    """What the model is told: what was printed and returned, and on failure the error and an account of the calls."""
    value: Any = None
    error: StepError | None = None
    calls: list[CallSummary] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    suspended: Suspended | None = None


def read_step(step: wire.Step) -> Step:
    error = step.get("error")
    return Step(
        step["ok"],
        step["output"],
        load(step.get("value")),
        StepError(error["kind"], error["message"], error.get("line"), error.get("column")) if error else None,
        [CallSummary(call["id"], call["tool"], call["status"], call.get("reused", False)) for call in step["calls"]],
        read_images(step["images"]),
        _read_suspended(step.get("suspended")),
    )


def read_result(result: wire.CallResult) -> CallResult:
    error = result.get("error")
    return CallResult(
        result["id"],
        result["tool"],
        result["status"],
        result["text"],
        load(result.get("value")),
        read_error(error) if error else None,
        read_images(result["images"]),
        _read_suspended(result.get("suspended")),
    )


def read_pending_batch(batch: wire.PendingBatch) -> PendingBatch:
    return PendingBatch(batch["id"], _read_pending(batch["calls"]))


def _read_suspended(suspended: wire.Suspended | None) -> Suspended | None:
    return Suspended(_read_pending(suspended["pending"]), suspended["state"]) if suspended else None


def _read_pending(calls: list[wire.PendingCall]) -> list[PendingCall]:
    return [
        PendingCall(c["id"], c["tool"], load(c["arguments"]), c["needs"], c.get("reason"), c["idempotencyKey"])
        for c in calls
    ]
