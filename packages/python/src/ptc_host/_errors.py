"""The exceptions of the package."""

from typing import Any

from ._protocol import ErrorCode


class PtcError(Exception):
    """A request that `ptc` refused or could not answer. A program or a call that fails is a value, not this."""


class ToolError(Exception):
    """A failed call. A tool raises it to choose exactly what the program and the model are told.

    Args:
        message: What the model reads.
        code: `INVALID_OUTPUT` says that the work was done, and `ABORTED_BEFORE_DISPATCH` that nothing was.
        data: Details for the program, as `ToolCallError.data`.
        outcome_unknown: The work may have been done all the same, so a resumed run must not repeat it.
    """

    def __init__(
        self, message: str, *, code: ErrorCode = "TOOL_ERROR", data: Any = None, outcome_unknown: bool = False
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.data = data
        self.outcome_unknown = outcome_unknown


class Wait(Exception):
    """A tool raises this to suspend its caller. It is called again with `Call.answer`, and `state` as `Call.state`."""

    def __init__(self, reason: str, state: Any = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.state = state
