"""The host's code for one callback, and the reply that each way of ending gives."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from . import _protocol as wire
from ._connection import Connection, Header, frame
from ._errors import ToolError, Wait
from ._hooks import Hooks, Outcome, read_request
from ._json import dump, load
from ._tool import Call, Tool, is_async
from ._values import Allow, Ask, Deny, Later, Result, read_error, read_images, write_error, write_images

logger = logging.getLogger("ptc_host")


class Callback(ABC):
    id: int
    is_async: bool
    is_aborted = False
    task: asyncio.Task[None] | None = None

    @abstractmethod
    def invoke(self) -> Any:
        """Calls the host's function."""

    @abstractmethod
    def returned(self, value: Any) -> bytes:
        """The reply if the function returned this."""

    @abstractmethod
    def raised(self, error: BaseException) -> bytes:
        """The reply if the function raised this."""

    def abort(self) -> None:
        self.is_aborted = True

    def _throw(self, error: ToolError) -> bytes:
        return frame({"type": "throw", "id": self.id, "error": write_error(error)})


class ToolCallback(Callback):
    def __init__(self, connection: Connection, header: Header, arguments: bytes, tool: Tool, context: Any) -> None:
        self.id = header["id"]
        self.is_async = tool.is_async
        self.connection = connection
        self.tool = tool
        self.call = Call(header, context)
        self.status: wire.CallStatus = "not_started"
        self._arguments = arguments

    def invoke(self) -> Any:
        current_callback.set(self)
        self.status = "unknown" if self.tool.is_write else "interrupted"
        arguments, self._arguments = self._arguments, b""
        return self.tool._invoke(arguments, self.call)

    def returned(self, value: Any) -> bytes:
        self.status = "ok"
        try:
            body = self.tool._dump(value)
            if self.call.images:
                return frame({"type": "return", "id": self.id, "images": write_images(self.call.images)}, body)
        except Exception as error:
            return self._throw(ToolError(f"the result cannot be written as JSON: {error}", code="INVALID_OUTPUT"))
        return b'{"type":"return","id":%d}\t%b\n' % (self.id, body)

    def raised(self, error: BaseException) -> bytes:
        if isinstance(error, Wait):
            self.status = "pending"
            return frame({"type": "wait", "id": self.id, "reason": error.reason}, dump(error.state))
        if not isinstance(error, Exception):
            # It was stopped at an arbitrary point, perhaps after its request had gone out.
            message = f"the tool was stopped by {type(error).__name__}"
            return self._throw(ToolError(message, outcome_unknown=self.tool.is_write))
        if not isinstance(error, ToolError):
            logger.info("the tool %s raised an exception", self.tool.name, exc_info=error)
            error = ToolError(f"{type(error).__name__}: {error}".removesuffix(": "))
        if not error.outcome_unknown:
            self.status = "ok" if error.code == "INVALID_OUTPUT" else "error"
        return self._throw(error)

    def abort(self) -> None:
        self.is_aborted = self.call.cancelled = True


# The call that the running code serves, which a sub-agent's request names as its parent.
current_callback: ContextVar[ToolCallback | None] = ContextVar("ptc_host_callback", default=None)


class HookCallback(Callback):
    def __init__(self, header: Header, body: bytes, hooks: Hooks, tool: Tool | None) -> None:
        self.id = header["id"]
        self._header, self._body, self._context = header, body, hooks.context
        self._tool = tool
        self._kind = header["type"]
        hook = {"policy": hooks.policy, "approve": hooks.approver, "after": hooks.after_call}[self._kind]
        assert hook is not None
        self._hook: Callable[..., Any] = hook
        self.is_async = is_async(hook)

    def invoke(self) -> Any:
        header = self._header
        request = read_request(header["call"], self._tool, self._context)
        if self._kind != "after":
            return self._hook(request)
        error = read_error(header["error"]) if "error" in header else None
        return self._hook(request, Outcome(header["status"], load(self._body), error, read_images(header["images"])))

    def returned(self, value: Any) -> bytes:
        match self._kind, value:
            case ("policy" | "approve", True | Allow()) | ("after", None):
                return frame({"type": "allow", "id": self.id})
            case "policy" | "approve", Deny(reason):
                return frame({"type": "deny", "id": self.id, "reason": reason})
            case "policy", False:
                return self.returned(Deny("the policy does not allow it"))
            case "approve", False:
                return self.returned(Deny())
            case "policy", Ask(None):
                return frame({"type": "ask", "id": self.id})
            case "policy", Ask(str(reason)):
                return frame({"type": "ask", "id": self.id, "reason": reason})
            case "approve", Later():
                return frame({"type": "later", "id": self.id})
            case "after", Result(result, None):
                return frame({"type": "return", "id": self.id}, dump(result))
            case "after", Result(result, list(images)):
                return frame({"type": "return", "id": self.id, "images": write_images(images)}, dump(result))
        raise TypeError(f"the {self._kind} hook may not return {value!r}")

    def raised(self, error: BaseException) -> bytes:
        if isinstance(error, ToolError):
            return self._throw(error)
        if isinstance(error, Exception):
            logger.error("the %s hook failed", self._kind, exc_info=error)
        # The exception's text stays in the log, because it may quote what the hook was there to withhold.
        return self._throw(ToolError(f"the host's {self._kind} hook failed with {type(error).__name__}", code="DENIED"))
