"""A program's calls of LangChain tools, through the middleware and approvals of a model's calls."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import wraps
from typing import Any, get_args, get_origin

from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin, tool_call
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp, GraphInterrupt, is_invalid_resume
from langgraph.runtime import get_runtime
from langgraph.types import Command, interrupt

from ._bridge import Abort, Paused, Spec, needs_approval
from ._callbacks import logger
from ._errors import ToolError
from ._function import result_schema, result_type
from ._json import plain
from ._langchain_interrupts import private_config
from ._tool import Call
from ._values import Allow, Deny

Handler = Callable[[ToolCallRequest], Awaitable[Any]]


def _returned(tool: BaseTool) -> Any:
    """The annotation of the tool's result."""
    function = getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run
    return result_type(function) if tool.response_format == "content" else Any


def can_move(tool: BaseTool) -> bool:
    """A tool that steers the graph or changes its state works only as a call of the model's."""
    returned = _returned(tool)
    steers = any((get_origin(each) or each) is Command for each in (returned, *get_args(returned)))
    return not (steers or tool.return_direct)


def spec(tool: BaseTool) -> Spec:
    returned = _returned(tool)
    return {
        "name": tool.name,
        "description": tool.description,
        "input_schema": convert_to_openai_tool(tool)["function"]["parameters"],
        "output_schema": None if returned is ToolMessage else result_schema(returned),
        "read_only": (tool.metadata or {}).get("readOnlyHint") is True,
    }


class InnerCalls:
    def __init__(
        self,
        request: ToolCallRequest,
        handler: Handler,
        tools: dict[str, BaseTool],
        middleware: list[AgentMiddleware[Any, Any, Any]],
    ) -> None:
        self._request = request
        self._handler = handler
        self._tools = tools
        self._reviewers = [each for each in middleware if isinstance(each, HumanInTheLoopMiddleware)]
        # For each call that was interrupted, its question and the answers so far; and notes for the model.
        self.memory: dict[str, Any] = {"questions": {}, "answers": {}, "notes": []}

    def ask(self, paused: Paused) -> Allow | Deny:
        """Interrupts the graph with the pending call's question. After a resume, takes the answer."""
        self.memory.update(paused["memory"])
        key = paused["key"]
        if key not in self.memory["questions"]:
            return _ask_for_runtime(paused)
        question = self.memory["questions"][key]
        answer = interrupt(question["value"], response_schema=question["schema"])
        earlier = self.memory["answers"]
        self.memory["answers"] = {**earlier, key: [*earlier.get(key, []), (question["id"], answer)]}
        return Allow()

    async def invoke(self, name: str, arguments: Any, call: Call, _: bool) -> Any:
        key = call.idempotency_key
        config = private_config(key, self.memory["answers"].get(key, []))
        var_child_runnable_config.set(config)  # Each call is a task with a context of its own.
        tool = _BoundTool(self._tools[name], config)
        runtime = replace(self._request.runtime, tool_call_id=call.id, config=config)
        sent = tool_call(name=name, args=arguments, id=call.id)
        request = self._request.override(tool_call=sent, tool=tool.copy)
        is_reviewed = False
        try:
            request, is_reviewed = self._reviewed(replace(request, runtime=runtime)), True
            message = await self._handler(request)
        except GraphInterrupt as raised:
            first = raised.args[0][0]
            question = {"id": first.id, "value": first.value, "schema": first.response_schema}
            self.memory["questions"] = {**self.memory["questions"], key: question}
            raise needs_approval() from None
        except GraphBubbleUp as error:
            raise Abort from error
        except Exception as error:
            is_bad_answer = is_invalid_resume(error) or not (is_reviewed or isinstance(error, ToolError))
            if not (is_bad_answer and (answers := self.memory["answers"].get(key))):
                raise
            logger.warning("the answer about %s is not valid, so the question is asked again: %r", name, error)
            self.memory["answers"] = {**self.memory["answers"], key: answers[:-1]}
            raise needs_approval() from None
        if not isinstance(message, ToolMessage):
            advice = f"{name} ran, but its update of the graph was not applied: the host must name it in `direct`"
            raise ToolError(advice, code="INVALID_OUTPUT")
        if message.status == "error":
            raise ToolError(message.text)
        return self._value(message, tool)

    def _reviewed(self, request: ToolCallRequest) -> ToolCallRequest:
        """Shows the call to the reviewers as if it were the model's whole reply."""
        for reviewer in self._reviewers:
            reply = AIMessage("", tool_calls=[request.tool_call])
            state = {**request.state, "messages": [*request.state["messages"], reply]}
            update = dict(reviewer.after_model(state, get_runtime()) or {})  # type: ignore[arg-type]
            for answer in update.pop("messages", [])[1:]:
                raise ToolError(answer.text, code="DENIED")
            request = request.override(state={**request.state, **update})
        return request

    def _value(self, message: ToolMessage, tool: "_BoundTool") -> Any:
        if isinstance(message.artifact, dict) and "structured_content" in message.artifact:  # An MCP tool.
            return message.artifact["structured_content"]
        if not isinstance(message.content, str):
            is_text = all(isinstance(block, dict) and block.get("type") == "text" for block in message.content)
            return message.text if is_text else message.content
        # Middleware may have put a note before the result, as when a reviewer has edited the call.
        if tool.text is not None and message.content.endswith(f"\n{tool.text}"):
            self.memory["notes"] = [*self.memory["notes"], message.content]
            return tool.text
        if not tool.gave_json:
            return message.content
        note, _, text = message.content.rpartition("\n")
        try:
            value = json.loads(text)
        except ValueError:
            raise ToolError(
                f"the tool ran, and middleware changed its result to: {message.content}", code="INVALID_OUTPUT"
            ) from None
        if note:
            self.memory["notes"] = [*self.memory["notes"], message.content]
        return value


class _BoundTool:
    """A copy of a tool that runs with one call's configuration, and writes any result but a string as JSON."""

    def __init__(self, tool: BaseTool, config: RunnableConfig) -> None:
        self.gave_json = False
        self.text: str | None = None

        @wraps(tool._run)
        def run(*args: Any, **kwargs: Any) -> Any:
            return self._written(tool._run(*args, **kwargs))

        @wraps(tool._arun)
        async def arun(*args: Any, **kwargs: Any) -> Any:
            return self._written(await tool._arun(*args, **kwargs))

        inner = tool.model_copy(update={"_run": run, "_arun": arun})
        self._has_artifact = tool.response_format != "content"
        self.copy = tool.model_copy(
            update={
                "invoke": lambda input, _config=None, **kwargs: inner.invoke(input, config, **kwargs),
                "ainvoke": lambda input, _config=None, **kwargs: inner.ainvoke(input, config, **kwargs),
            }
        )

    def _written(self, result: Any) -> Any:
        self.text = result if isinstance(result, str) else None
        self.gave_json = not (self._has_artifact or isinstance(result, str | ToolOutputMixin))
        return json.dumps(plain(result), ensure_ascii=False) if self.gave_json else result


def _ask_for_runtime(paused: Paused) -> Allow | Deny:
    """Asks about a call that the runtime's own policy holds back, in the form of `HumanInTheLoopMiddleware`."""
    name = paused["tool"]
    action = {"name": name, "args": paused["arguments"], "description": paused["reason"] or "The tool needs approval"}
    review = {"action_name": name, "allowed_decisions": ["approve", "reject"]}
    (decision,) = interrupt({"action_requests": [action], "review_configs": [review]})["decisions"]
    return Allow() if decision["type"] == "approve" else Deny(decision.get("message") or Deny().reason)
