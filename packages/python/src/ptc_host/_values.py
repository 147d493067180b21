"""The values that pass between a host and `ptc`, and their forms in the protocol."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from . import _protocol as wire
from ._errors import ToolError
from ._json import dump, load


@dataclass(frozen=True)
class Image:
    """An image for the model."""

    mime_type: str
    data: bytes = field(repr=False)

    @property
    def base64(self) -> str:
        """The data as model APIs take it."""
        return base64.b64encode(self.data).decode()


def read_images(images: list[wire.Image]) -> list[Image]:
    return [Image(image["mimeType"], base64.b64decode(image["data"])) for image in images]


def write_images(images: list[Image]) -> list[wire.Image]:
    return [{"mimeType": image.mime_type, "data": image.base64} for image in images]


def read_error(error: wire.Failure) -> ToolError:
    return ToolError(
        error["message"],
        code=error.get("code") or "TOOL_ERROR",
        data=load(error.get("data")),
        outcome_unknown=error.get("outcomeUnknown", False),
    )


def write_error(error: ToolError) -> wire.Failure:
    failure: wire.Failure = {"message": str(error.message), "code": error.code, "outcomeUnknown": error.outcome_unknown}
    if error.data is not None:
        failure["data"] = to_json(error.data, by_alias=True, inf_nan_mode="strings", fallback=repr).decode()
    return failure


@dataclass(frozen=True)
class Allow:
    """From a policy or an approver, or as an answer: the call may run."""


@dataclass(frozen=True)
class Deny:
    """From a policy or an approver, or as an answer: the call may not run. The model reads the reason."""

    reason: str = "the user refused"


@dataclass(frozen=True)
class Ask:
    """From a policy: the call needs approval. With no approver it is denied."""

    reason: str | None = None


@dataclass(frozen=True)
class Later:
    """From an approver: the call is left pending, and a program that made it is suspended."""


@dataclass(frozen=True)
class Result:
    """As an answer, the result of an external tool. From an after-hook, the result to give in place of the tool's."""

    value: Any
    images: list[Image] | None = None
    """From an after-hook, the images to give in place of the tool's."""


Answer = Allow | Deny | Result | ToolError


def write_answers(answers: Mapping[str, Answer]) -> dict[str, wire.Answer]:
    return {id: _write_answer(answer) for id, answer in answers.items()}


def _write_answer(answer: Answer) -> wire.Answer:
    match answer:
        case Allow():
            return {"type": "approve"}
        case Deny(reason):
            return {"type": "deny", "reason": reason}
        case Result(value):
            return {"type": "result", "value": dump(value).decode()}
        case ToolError():
            return {"type": "error", "error": write_error(answer)}
    raise TypeError(f"an answer is Allow(), Deny(), Result() or ToolError(), not {answer!r}")


def read_answer(answer: wire.Answer) -> Answer:
    if answer["type"] == "approve":
        return Allow()
    if answer["type"] == "deny":
        return Deny(answer["reason"])
    if answer["type"] == "result":
        return Result(load(answer["value"]))
    return read_error(answer["error"])
