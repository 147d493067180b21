"""Programmatic tool calling for LangChain: `create_agent(model, tools, middleware=[CodeMode()])`."""

import asyncio
import inspect
import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeGuard

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool

from ._blocking import block_on
from ._bridge import OWN_TOOLS, RUN_CODE, Bridge, Finished, Program
from ._errors import PtcError
from ._langchain_calls import Handler, InnerCalls, can_move, spec
from ._langchain_interrupts import remember
from ._registry import as_list
from ._results import ModelInput, ToolCall
from ._runtime import Scope

__all__ = ["CodeMode"]

# The key in a reply's metadata that lists the tools which the model was offered in programs.
OFFERED = "ptc_host_tools"


class CodeMode(AgentMiddleware[Any, Any, Any]):
    """Moves an agent's tools behind `run_code`. List it last, after the middleware that wraps model calls.

    Args:
        runtime: A runtime or scope, for its settings, hooks and further tools.
        direct: Globs of tools that the model keeps calling itself.
        read_only: Globs of tools that change nothing, besides those with `readOnlyHint` in their metadata.
        followed_by: The names of middleware that may be listed later, because they do not choose among the tools.
    """

    def __init__(
        self,
        runtime: Scope | None = None,
        *,
        direct: Iterable[str] = (),
        read_only: Iterable[str] = (),
        followed_by: Iterable[str] = (),
    ):
        self._followed_by = as_list(followed_by)
        self._bridge = Bridge(runtime, direct, read_only)
        # The tools given to `create_agent`. Those of other middleware stay direct, as their prompts describe them.
        self._names: set[str] = set()

    @property
    def tools(self) -> Sequence[BaseTool]:  # type: ignore[override]
        """The tools that `create_agent` registers. They carry the agent's other middleware.

        LangChain has no way to ask for those. But a program's calls must not get past them, above all not past
        `HumanInTheLoopMiddleware`, which looks only at the model's own calls. So they are read from the caller.
        """
        frame = inspect.currentframe()
        while frame and frame.f_code is not inspect.unwrap(create_agent).__code__:
            frame = frame.f_back
        if frame is None:
            return []
        given = frame.f_locals
        self._check_order(list(given["middleware"]))
        self._names.update(getattr(tool, "name", getattr(tool, "__name__", "")) for tool in given["tools"] or [])
        if taken := self._names.intersection(OWN_TOOLS):
            raise ValueError(f"CodeMode needs the tool name {min(taken)!r}, which the agent already uses")
        return [_OwnTool(name=name, description="", middleware=list(given["middleware"])) for name in OWN_TOOLS]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        moved = self._moved(request)
        given = block_on(self._bridge.describe([spec(tool) for tool in moved]))
        return _record(handler(_offer(request, moved, given)), moved)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        moved = self._moved(request)
        given = await self._bridge.describe([spec(tool) for tool in moved])
        return _record(await handler(_offer(request, moved, given)), moved)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if request.tool_call["name"] not in OWN_TOOLS:
            return self._refusal(request) or handler(request)
        for earlier in self._earlier(request):
            handler = partial(_call_with, earlier.wrap_tool_call, handler)
        return block_on(self._run(request, lambda inner: asyncio.to_thread(handler, inner)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        if request.tool_call["name"] not in OWN_TOOLS:
            return self._refusal(request) or await handler(request)
        for earlier in self._earlier(request):
            handler = partial(_call_with, earlier.awrap_tool_call, handler)
        return await self._run(request, handler)

    def _check_order(self, middleware: list[AgentMiddleware[Any, Any, Any]]) -> None:
        """Later middleware sees only `run_code`, so a tool that it means to withhold would stay in programs."""
        for later in middleware[middleware.index(self) + 1 :]:
            if _wraps(later, "model") and later.name not in self._followed_by:
                raise ValueError(
                    f"List CodeMode after {later.name}, which otherwise cannot keep a tool from programs. "
                    f"If it never chooses among the tools, you can pass CodeMode(followed_by=[{later.name!r}])."
                )

    def _moves(self, tool: object) -> TypeGuard[BaseTool]:
        if not isinstance(tool, BaseTool) or tool.name not in self._names:
            return False
        return can_move(tool) and not self._bridge.is_direct(tool.name)

    def _moved(self, request: ModelRequest[Any]) -> list[BaseTool]:
        return [tool for tool in request.tools if self._moves(tool)]

    def _refusal(self, request: ToolCallRequest) -> ToolMessage | None:
        """LangChain runs any tool that the model names, offered or not. That would go around the runtime's hooks."""
        if not self._moves(request.tool) or (offered := _offered(request)) is None:
            return None
        name, id = request.tool_call["name"], request.tool_call["id"]
        advice = f"Call tools.{name} from a program in {RUN_CODE}." if name in offered else f"No tool is named {name}."
        return ToolMessage(f"Nothing was run. {advice}", name=name, tool_call_id=id, status="error")

    def _earlier(self, request: ToolCallRequest) -> list[AgentMiddleware[Any, Any, Any]]:
        """The middleware that wraps tool calls outside this one, from the inside out. `handler` has the rest."""
        middleware = _middleware(request)
        return [each for each in reversed(middleware[: middleware.index(self)]) if _wraps(each, "tool")]

    async def _run(self, request: ToolCallRequest, handler: Handler) -> ToolMessage:
        name, id = request.tool_call["name"], request.tool_call["id"] or ""
        offered = _offered(request) or []
        registered = {tool.name: tool for tool in request.runtime.tools}
        tools = {name: registered[name] for name in offered if name in registered}
        calls = InnerCalls(request, handler, tools, _middleware(request))
        program = Program(_conversation(request), [spec(tool) for tool in tools.values()], calls.invoke, calls.memory)
        # LangGraph runs this again from the top after each interrupt, so each stretch of the program is remembered.
        outcome = await remember(partial(self._bridge.start, program, ToolCall(id, name, request.tool_call["args"])))
        while not isinstance(outcome, Finished):
            outcome = await remember(partial(self._bridge.proceed, program, outcome, calls.ask(outcome)))
        text = "\n".join([outcome.text, *calls.memory["notes"]])
        images = [{"type": "image", "base64": image.base64, "mime_type": image.mime_type} for image in outcome.images]
        content: Any = [{"type": "text", "text": text}, *images] if images else text
        return ToolMessage(content, name=name, tool_call_id=id, status="error" if outcome.is_error else "success")


class _OwnTool(BaseTool):
    middleware: list[Any] = []  # noqa: RUF012 (pydantic copies it)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        raise PtcError(f"{self.name} works only through the CodeMode middleware")


def _middleware(request: ToolCallRequest) -> list[AgentMiddleware[Any, Any, Any]]:
    for tool in request.runtime.tools:
        if isinstance(tool, _OwnTool):
            return tool.middleware
    raise PtcError("CodeMode must be listed in the `middleware` of `create_agent`")


def _wraps(middleware: AgentMiddleware[Any, Any, Any], kind: str) -> bool:
    hooks = f"wrap_{kind}_call", f"awrap_{kind}_call"
    return any(getattr(type(middleware), hook) is not getattr(AgentMiddleware, hook) for hook in hooks)


def _call_with(wrapper: Callable[..., Any], handler: Callable[..., Any], request: ToolCallRequest) -> Any:
    return wrapper(request, handler)


def _offer(request: ModelRequest[Any], moved: list[BaseTool], given: ModelInput) -> ModelRequest[Any]:
    own = [
        _OwnTool(
            name=tool.name,
            description=given.instructions if tool.name == RUN_CODE else tool.description,
            args_schema=tool.input_schema,
        )
        for tool in given.tools
    ]
    gone = {*OWN_TOOLS, *(tool.name for tool in moved)}
    return request.override(tools=[*own, *(tool for tool in request.tools if getattr(tool, "name", None) not in gone)])


def _record(response: ModelResponse[Any], moved: list[BaseTool]) -> ModelResponse[Any]:
    for message in response.result:
        if isinstance(message, AIMessage) and message.tool_calls:
            message.response_metadata[OFFERED] = [tool.name for tool in moved]
    return response


def _offered(request: ToolCallRequest) -> list[str] | None:
    """The tools that other middleware let the model see for programs. None if the host wrote the call itself."""
    reply = next(message for message in reversed(request.state["messages"]) if isinstance(message, AIMessage))
    return reply.response_metadata.get(OFFERED)


def _conversation(request: ToolCallRequest) -> str:
    """The thread. Without one, stored values last until the user's next message."""
    settings = request.runtime.config.get("configurable", {})
    if (thread := settings.get("thread_id")) is not None:
        graph = settings.get("checkpoint_ns", "").rpartition("|")[0]
        return f"{thread}|{graph}"
    first = None
    for message in reversed(request.state["messages"]):
        if isinstance(message, HumanMessage):
            break
        if isinstance(message, AIMessage) and OFFERED in message.response_metadata:
            first = message
    return first.response_metadata.setdefault("ptc_host_session", str(uuid.uuid4())) if first else str(uuid.uuid4())
