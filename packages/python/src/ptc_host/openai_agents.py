"""Programmatic tool calling for OpenAI Agents: `Agent(name, tools=code_mode(tools))`.

The only tool that the SDK can pause in the middle, and save with the run's state, is one that runs a nested agent. So
`run_code` is such a tool. The nested agent's "model" runs the program, and turns each call that waits for approval into
a call of a stand-in with the same name, about which the SDK then asks the user.
"""

import asyncio
import json
import uuid
import weakref
from collections.abc import AsyncIterator, Callable, Iterable
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Tool,
    ToolOutputImage,
    ToolOutputText,
    Usage,
    UserError,
)
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

from ._blocking import block_on
from ._bridge import RUN_CODE, Bridge, Finished, Paused, Program
from ._openai_calls import InnerCalls, spec
from ._results import ToolCall, ToolDefinition
from ._runtime import Scope
from ._values import Allow, Deny

__all__ = ["code_mode"]

# The output of a stand-in that was approved. Any other output is the message of a rejection.
APPROVED = "ptc_host:approved"
# Each approval takes one turn of the nested agent.
MAX_TURNS = 1_000_000


def code_mode(
    tools: Iterable[Tool],
    runtime: Scope | None = None,
    *,
    direct: Iterable[str] = (),
    read_only: Iterable[str] = (),
    conversation: Callable[[RunContextWrapper[Any]], str] | None = None,
    hooks: RunHooks[Any] | None = None,
) -> list[Tool]:
    """Moves function tools behind `run_code`, and gives the tools for an agent.

    Args:
        tools: The agent's tools.
        runtime: A runtime or scope, for its settings, hooks and further tools.
        direct: Globs of tools that the model keeps calling itself.
        read_only: Globs of tools that change nothing.
        conversation: Gives the id under which programs' stored values are kept. By default they last for one run.
        hooks: Run hooks for the programs' calls. The SDK does not show a tool those of the run.
    """
    bridge, tools = Bridge(runtime, direct, read_only), list(tools)
    moved = [
        tool for tool in tools if isinstance(tool, FunctionTool) and _moves(tool) and not bridge.is_direct(tool.name)
    ]
    programs = _Programs(bridge, moved, conversation, hooks)
    given = block_on(bridge.describe(programs.specs))
    own = [programs.tool(definition, given.instructions) for definition in given.tools]
    return [*own, *(tool for tool in tools if not any(tool is other for other in moved))]


def _moves(tool: FunctionTool) -> bool:
    """Tools that come and go, or that the SDK or the provider itself has to see called, stay where they are."""
    is_special = tool._is_agent_tool or tool.defer_loading or tool.qualified_name != tool.name
    return tool.is_enabled is True and not is_special and "direct" in (tool.allowed_callers or ["direct"])


_run_ids: dict[int, str] = {}


def _run_id(context: RunContextWrapper[Any], resumed: str | None = None) -> str:
    """The SDK has no id for a run, but all the contexts of one share their `usage`."""
    key = id(context.usage)
    if key not in _run_ids:
        _run_ids[key] = resumed or str(uuid.uuid4())
        weakref.finalize(context.usage, _run_ids.pop, key)
    return _run_ids[key]


@dataclass
class _Invocation:
    context: ToolContext[Any]
    call: ToolCall
    # The context variables of the outer run, whose trace the program's calls belong to.
    variables: Context = field(default_factory=copy_context)
    finished: Finished | None = None


_invocation: ContextVar[_Invocation] = ContextVar("ptc_host_invocation")


class _Programs(Model):
    """The nested agent's model."""

    def __init__(
        self,
        bridge: Bridge,
        tools: list[FunctionTool],
        conversation: Callable[[RunContextWrapper[Any]], str] | None,
        hooks: RunHooks[Any] | None,
    ) -> None:
        self._bridge = bridge
        self._calls = InnerCalls(tools, hooks)
        self._conversation = conversation
        self._names = [tool.name for tool in tools]
        self.specs = [spec(tool) for tool in tools]

    def tool(self, definition: ToolDefinition, instructions: str) -> FunctionTool:
        # The stand-in `run_code` is for the calls of the runtime's own tools, whose names can change.
        stand_ins: list[Tool] = [_stand_in(name) for name in [*self._names, RUN_CODE]]
        tool = Agent(name=definition.name, model=self, tools=stand_ins).as_tool(
            definition.name,
            instructions if definition.name == RUN_CODE else definition.description,
            run_config=RunConfig(tracing_disabled=True),
            max_turns=MAX_TURNS,
            failure_error_function=None,
        )
        run_nested = tool.on_invoke_tool

        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            invocation = _Invocation(context, ToolCall(context.tool_call_id, definition.name, arguments))
            token = _invocation.set(invocation)
            try:
                await run_nested(context, '{"input": "start"}')
            finally:
                _invocation.reset(token)
            return _output(invocation.finished) if invocation.finished else None

        tool.on_invoke_tool = invoke
        tool.params_json_schema = definition.input_schema
        tool.strict_json_schema = False
        return tool

    async def get_response(self, system_instructions: str | None, input: Any, *_: Any, **__: Any) -> ModelResponse:
        invocation = _invocation.get()
        context = invocation.context

        async def invoke(name: str, arguments: Any, call: Any, is_approved: bool) -> Any:
            return await self._calls.invoke(context, name, arguments, call, is_approved)

        paused = _saved(input)
        run_id = _run_id(context, paused and paused["conversation"])
        program = Program(self._conversation(context) if self._conversation else run_id, self.specs, invoke)
        if paused:
            answer = Allow() if input[-1]["output"] == APPROVED else Deny(str(input[-1]["output"]))
            running = self._bridge.proceed(program, paused, answer)
        else:
            running = self._bridge.start(program, invocation.call)
        outcome = await invocation.variables.run(asyncio.create_task, running)
        if isinstance(outcome, Finished):
            invocation.finished = outcome
            return ModelResponse([_message("finished")], Usage(), None)
        return ModelResponse([_message(json.dumps(outcome)), self._question(outcome)], Usage(), None)

    def _question(self, paused: Paused) -> ResponseFunctionToolCall:
        name, arguments = paused["tool"], paused["arguments"]
        if name not in self._names and name != RUN_CODE:
            name, arguments = RUN_CODE, {"tool": name, "arguments": arguments}
        call_id = f"call_{uuid.uuid4().hex}"
        return ResponseFunctionToolCall(
            type="function_call", call_id=call_id, name=name, arguments=json.dumps(arguments)
        )

    def stream_response(self, *_: Any, **__: Any) -> AsyncIterator[Any]:
        raise UserError("the agent inside run_code is never streamed")


def _saved(items: list[Any]) -> Paused | None:
    """The nested agent's last message is the paused program."""
    messages = [item for item in items if item.get("role") == "assistant"]
    return json.loads(messages[-1]["content"][0]["text"]) if messages else None


def _stand_in(name: str) -> FunctionTool:
    async def approved(*_: object) -> str:
        return APPROVED

    return FunctionTool(name, "", {"type": "object"}, approved, strict_json_schema=False, needs_approval=True)


def _message(text: str) -> ResponseOutputMessage:
    content = ResponseOutputText(type="output_text", text=text, annotations=[])
    id = f"msg_{uuid.uuid4().hex}"
    return ResponseOutputMessage(id=id, type="message", role="assistant", status="completed", content=[content])


def _output(finished: Finished) -> str | list[ToolOutputText | ToolOutputImage]:
    if not finished.images:
        return finished.text
    images = [ToolOutputImage(image_url=f"data:{image.mime_type};base64,{image.base64}") for image in finished.images]
    return [ToolOutputText(text=finished.text), *images]
