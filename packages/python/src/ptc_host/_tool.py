"""A tool, and what it knows about the call that it serves."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from typing_extensions import TypedDict, Unpack

from . import _protocol as wire
from ._connection import Header, new_id
from ._defaults import with_defaults
from ._json import dump, load
from ._values import Answer, Image, read_answer


class Call:
    """The call that a tool is serving. A function gets it through a parameter annotated with this class."""

    __slots__ = ("_header", "cancelled", "context", "images")

    def __init__(self, header: Header, context: Any) -> None:
        self._header = header
        self.context = context
        """The `context` of the session."""
        self.cancelled = False
        """Becomes true when the call should stop. An async tool's task is cancelled as well."""
        self.images: list[Image] = []
        """Append to this to show the model an image along with the result."""

    @property
    def id(self) -> str:
        """The model's id for the call; inside a program, the step's id, a slash and a number."""
        return str(self._header["callId"])

    @property
    def session_id(self) -> str:
        """The id of the session."""
        return str(self._header["sessionId"])

    @property
    def idempotency_key(self) -> str:
        """Unique to the call across sessions, and the same if it is made again after a crash or a wait."""
        return str(self._header["idempotencyKey"])

    @property
    def answer(self) -> Answer | None:
        """The answer that has come since the tool raised `Wait` for this call."""
        answered = self._header.get("answered")
        return read_answer(answered["answer"]) if answered else None

    @property
    def state(self) -> Any:
        """The state with which the tool raised `Wait` for this call."""
        answered = self._header.get("answered")
        return load(answered["state"]) if answered else None


class ToolOptions(TypedDict, total=False):
    """How a tool is scheduled. By default a call waits for all earlier calls, and holds back all later ones."""

    read_only: bool
    """It changes nothing, so its calls overlap and a resumed run may repeat them."""
    parallel: bool
    """It may write, but its calls overlap."""
    timeout: float
    """The seconds after which a call is cancelled."""
    toolset: str
    """The name of the group that it is shown in."""


class Tool:
    """A tool with JSON Schemas. To derive them from a function, use `tool`.

    `function`, sync or async, takes the validated arguments and the `Call`. Without one the tool is external: its
    calls are left pending until the host answers with a `Result`.
    """

    def __init__(
        self,
        name: str,
        description: str,
        input_schema: Mapping[str, Any],
        function: Callable[[Any, Call], Any] | None = None,
        *,
        output_schema: Mapping[str, Any] | None = None,
        **options: Unpack[ToolOptions],
    ) -> None:
        if unknown := options.keys() - ToolOptions.__optional_keys__:
            raise TypeError(f"the tool {name!r} has an unknown option {min(unknown)!r}")
        self.name = name
        self.is_write = not options.get("read_only")
        self.is_async = is_async(function)
        self._function = function
        self.definition: wire.Tool = {
            "name": name,
            "description": description,
            "inputSchema": dict(input_schema),
            "access": "read_only" if not self.is_write else "parallel" if options.get("parallel") else "exclusive",
        }
        if output_schema:
            self.definition["outputSchema"] = dict(output_schema)
        if "timeout" in options:
            self.definition["timeoutMs"] = round(options["timeout"] * 1000)
        if "toolset" in options:
            self.definition["toolset"] = options["toolset"]
        if function is not None:
            self.definition["key"] = key = new_id()
            tools_by_key[key] = self

    def _invoke(self, arguments: bytes, call: Call) -> Any:
        assert self._function is not None
        return self._function(load(arguments), call)

    def _effective(self, arguments: str) -> Any:
        """The arguments that take effect, as JSON values, for whoever decides on the call."""
        schema = self.definition["inputSchema"]
        return with_defaults(load(arguments), schema, schema)

    def _dump(self, result: Any) -> bytes:
        return dump(result)

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"


tools_by_key: WeakValueDictionary[int, Tool] = WeakValueDictionary()


def is_async(function: object) -> bool:
    while isinstance(function, partial):
        function = function.func
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
