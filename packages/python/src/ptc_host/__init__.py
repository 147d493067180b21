"""Programmatic tool calling: run a model's TypeScript against your Python functions."""

from ._binary import find_binary
from ._errors import PtcError, ToolError, Wait
from ._function import FunctionTool, tool
from ._hooks import Outcome, Request
from ._protocol import Event
from ._results import (
    Batch,
    CallResult,
    CallSummary,
    ModelInput,
    PendingBatch,
    PendingCall,
    Step,
    StepError,
    Suspended,
    ToolCall,
    ToolDefinition,
)
from ._runtime import Runtime, Scope
from ._session import Session
from ._tool import Call, Tool
from ._values import Allow, Answer, Ask, Deny, Image, Later, Result

__all__ = [
    "Allow",
    "Answer",
    "Ask",
    "Batch",
    "Call",
    "CallResult",
    "CallSummary",
    "Deny",
    "Event",
    "FunctionTool",
    "Image",
    "Later",
    "ModelInput",
    "Outcome",
    "PendingBatch",
    "PendingCall",
    "PtcError",
    "Request",
    "Result",
    "Runtime",
    "Scope",
    "Session",
    "Step",
    "StepError",
    "Suspended",
    "Tool",
    "ToolCall",
    "ToolDefinition",
    "ToolError",
    "Wait",
    "find_binary",
    "tool",
]
