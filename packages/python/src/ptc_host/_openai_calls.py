"""A program's calls of OpenAI Agents' function tools, with the approvals, guardrails and hooks of a model's calls."""

import base64
import copy
import json
import re
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    RunHooks,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailData,
    ToolOutputGuardrailTripwireTriggered,
    ToolOutputImage,
    ToolOutputText,
    ToolTimeoutError,
    function_span,
)
from agents.tool import (
    invoke_function_tool,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval
from openai.types.responses import ResponseFunctionToolCall

from ._bridge import Abort, Spec, needs_approval
from ._errors import ToolError, Wait
from ._function import result_schema, result_type
from ._json import plain
from ._tool import Call
from ._values import Image


def spec(tool: FunctionTool) -> Spec:
    schema = tool.params_json_schema
    optional = {name for name, field in schema.get("properties", {}).items() if "default" in field} | _nullable(tool)
    returned = result_type(getattr(tool, "__wrapped__", None))
    return {
        "name": tool.name,
        "description": tool.description,
        # Strict mode makes every argument required, for the sake of a model's decoder.
        "input_schema": {**schema, "required": [name for name in schema.get("required", []) if name not in optional]},
        "output_schema": tool.output_json_schema
        or (None if returned in (ToolOutputText, ToolOutputImage) else result_schema(returned)),
    }


def _nullable(tool: FunctionTool) -> set[str]:
    """The arguments that may have had None as their default, which strict mode leaves out of the schema."""
    fields = tool.params_json_schema.get("properties", {}) if tool.strict_json_schema else {}
    return {
        name for name, field in fields.items() if "default" not in field and {"type": "null"} in field.get("anyOf", [])
    }


class InnerCalls:
    def __init__(self, tools: list[FunctionTool], hooks: RunHooks[Any] | None) -> None:
        self._tools = {tool.name: (tool, _raising(tool)) for tool in tools}
        self._hooks = hooks

    async def invoke(self, outer: ToolContext[Any], name: str, arguments: Any, call: Call, is_approved: bool) -> Any:
        try:
            return await self._invoke(outer, name, arguments, call, is_approved)
        except (ToolError, Wait):
            raise
        except Exception as error:  # As for a model's call, a tripwire or an unhandled exception ends the run.
            raise Abort from error

    async def _invoke(self, outer: ToolContext[Any], name: str, arguments: Any, call: Call, is_approved: bool) -> Any:
        tool, raising = self._tools[name]
        text = json.dumps(dict.fromkeys(_nullable(tool)) | arguments)
        sent = ResponseFunctionToolCall(type="function_call", call_id=call.id, name=name, arguments=text)
        context = ToolContext.from_agent_context(outer, call.id, sent)
        if not is_approved and await _needs_approval(tool, context):
            raise needs_approval()
        agent: Any = context.agent
        hooks = [each for each in (self._hooks, agent.hooks) if each]
        with function_span(name) as span:
            await _guard_input(tool, context, agent)
            for each in hooks:
                await each.on_tool_start(context, agent, tool)
            result, failure = await _run(tool, raising, context)
            await _guard_output(tool, context, agent, result)
            for each in hooks:
                await each.on_tool_end(context, agent, tool, result)
            if context.run_config and context.run_config.trace_include_sensitive_data:
                span.span_data.input, span.span_data.output = text, result
        if failure:
            raise ToolError(str(result), outcome_unknown=isinstance(failure, ToolTimeoutError))
        return _value(result, call)


def _raising(tool: FunctionTool) -> FunctionTool:
    """The SDK turns a failure into a message, which a program would take for a result. This copy raises instead."""
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)
    raising.timeout_behavior = "raise_exception"
    return raising


async def _needs_approval(tool: FunctionTool, context: ToolContext[Any]) -> bool:
    # A decision of the user's for all calls of the tool is kept by the nested run, so it is not looked up here.
    approval = await evaluate_function_tool_approval(tool, context, context.tool_arguments, context.tool_call_id)
    return approval.outcome != "invoke"


async def _run(tool: FunctionTool, raising: FunctionTool, context: ToolContext[Any]) -> tuple[Any, Exception | None]:
    """The result; or the message that the tool's settings give for its exception, and the exception."""
    try:
        return await invoke_function_tool(
            function_tool=raising, context=context, arguments=context.tool_arguments
        ), None
    except ToolTimeoutError as error:
        if tool.timeout_behavior == "raise_exception":
            raise
        return str(error), error
    except Exception as error:
        message = await maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )
        if message is None:
            raise
        return message, error


async def _guard_input(tool: FunctionTool, context: ToolContext[Any], agent: Agent[Any]) -> None:
    for guardrail in tool.tool_input_guardrails or []:
        verdict = await guardrail.run(ToolInputGuardrailData(context, agent))
        if verdict.behavior["type"] == "raise_exception":
            raise ToolInputGuardrailTripwireTriggered(guardrail, verdict)
        if verdict.behavior["type"] == "reject_content":
            raise ToolError(verdict.behavior["message"], code="DENIED")


async def _guard_output(tool: FunctionTool, context: ToolContext[Any], agent: Agent[Any], result: Any) -> None:
    for guardrail in tool.tool_output_guardrails or []:
        verdict = await guardrail.run(ToolOutputGuardrailData(context, agent, result))
        if verdict.behavior["type"] == "raise_exception":
            raise ToolOutputGuardrailTripwireTriggered(guardrail, verdict)
        if verdict.behavior["type"] == "reject_content":
            raise ToolError(verdict.behavior["message"], code="INVALID_OUTPUT")


def _value(result: Any, call: Call) -> Any:
    if isinstance(result, ToolOutputText):
        return result.text
    if isinstance(result, ToolOutputImage) and (url := re.match(r"data:([^;,]+);base64,(.*)", result.image_url or "")):
        call.images.append(Image(url[1], base64.b64decode(url[2])))
        return "The image is shown to you."
    return plain(result)
