"""Programmatic tool calling for pydantic-ai: `Agent(model, tools=tools, capabilities=[CodeMode()])`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError
from pydantic_ai import (
    AgentRunResult,
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    CallToolsNode,
    DeferredToolRequests,
    ModelMessage,
    ModelResponse,
    ModelRetry,
    RunContext,
    ToolApproved,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    ToolReturn,
    UserContent,
)
from pydantic_ai.capabilities import AbstractCapability, AgentNode, CapabilityOrdering, RawToolArgs, ToolSearch
from pydantic_ai.exceptions import RunCancelled, ToolFailed, UsageLimitExceeded, UserError
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_core import SchemaValidator, core_schema

from ._bridge import OWN_TOOLS, RUN_CODE, Abort, Bridge, Finished, Paused, Program, Spec, needs_approval
from ._errors import ToolError
from ._function import invalid_arguments
from ._json import plain
from ._results import ToolCall
from ._runtime import Scope
from ._tool import Call
from ._values import Allow, Deny, Image

__all__ = ["CodeMode"]

# The key in a `ModelResponse`'s metadata under which its `run_code` calls are kept, by id, until they finish. The
# value is the paused program, or None before the program has started.
SAVED = "ptc_host"
# `ptc` checks the arguments of its own tools, and words its refusals for the model.
ANY_OBJECT = SchemaValidator(core_schema.dict_schema())


class CodeMode(AbstractCapability[Any]):
    """Moves an agent's tools behind `run_code`.

    Args:
        runtime: A runtime or scope, for its settings, hooks and further tools.
        direct: Globs of tools that the model keeps calling itself.
        read_only: Globs of tools that change nothing, besides those that are annotated so.
    """

    def __init__(self, runtime: Scope | None = None, *, direct: Iterable[str] = (), read_only: Iterable[str] = ()):
        self._bridge = Bridge(runtime, direct, read_only)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Every other wrapper must be inside, so that what it hides or guards is hidden or guarded in programs too.
        return CapabilityOrdering(position="outermost", wraps=[ToolSearch])

    @property
    def _moves_tools_behind_its_own(self) -> bool:
        return True

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Toolset(toolset, self._bridge)

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: RawToolArgs
    ) -> RawToolArgs:
        """Marks a new program, to tell an approval of `run_code` itself from that of a program which has been lost."""
        if call.tool_name == RUN_CODE and not ctx.tool_call_approved:
            _save(ctx.messages, {**_saved(ctx.messages), call.tool_call_id: None})
        return args

    async def before_node_run(self, ctx: RunContext[Any], *, node: "AgentNode[Any]") -> "AgentNode[Any]":
        """Passes an answer on to the paused program. Even after a denial it goes on, to report its finished writes."""
        if isinstance(node, CallToolsNode) and node.tool_call_results:
            for id, paused in (node.model_response.metadata or {}).get(SAVED, {}).items():
                answer = node.tool_call_results.get(id)
                if paused and isinstance(answer, ToolApproved | ToolDenied):
                    metadata = node.tool_call_metadata or {}
                    node.tool_call_results[id] = ToolApproved()
                    node.tool_call_metadata = {**metadata, id: {SAVED: (answer, metadata.get(id))}}
        return node

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        """Shows the user the inner call that waits for approval, in place of the `run_code` call that made it."""
        if isinstance(requests := result.output, DeferredToolRequests):
            saved = _saved(result.all_messages())
            for index, call in enumerate(requests.approvals):
                if paused := saved.get(call.tool_call_id):
                    requests.approvals[index] = replace(call, tool_name=paused["tool"], args=paused["arguments"])
                    requests.validated_args[call.tool_call_id] = paused["arguments"]
        return result


@dataclass(kw_only=True)
class _OwnTool(ToolsetTool[Any]):
    inner: dict[str, ToolsetTool[Any]]


@dataclass
class _Toolset(WrapperToolset[Any]):
    bridge: Bridge

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await self.wrapped.get_tools(ctx)
        if taken := tools.keys() & OWN_TOOLS:
            raise UserError(f"CodeMode needs the tool name {min(taken)!r}, which the agent already uses")
        inner = {name: tool for name, tool in tools.items() if self._moves(tool.tool_def)}
        shown = {name: tool for name, tool in tools.items() if name not in inner}
        given = await self.bridge.describe(_specs(inner))
        for own in given.tools:
            description = given.instructions if own.name == RUN_CODE else own.description
            definition = ToolDefinition(
                name=own.name, description=description, parameters_json_schema=own.input_schema, strict=False
            )
            shown[own.name] = _OwnTool(
                toolset=self,
                tool_def=definition,
                max_retries=ctx.max_retries or 1,
                args_validator=ANY_OBJECT,
                inner=inner,
            )
        return shown

    def _moves(self, tool: ToolDefinition) -> bool:
        """Tools that the framework or the provider itself has to see called stay where they are."""
        is_special = tool.tool_kind or tool.defer_loading or tool.unless_native or tool.with_native
        return tool.kind in ("function", "unapproved") and not is_special and not self.bridge.is_direct(tool.name)

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if not isinstance(tool, _OwnTool):
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        id, calls = ctx.tool_call_id or "", _InnerCalls(ctx, self.wrapped, tool.inner)
        program = Program(ctx.conversation_id or ctx.run_id or "", _specs(tool.inner), calls.invoke, calls.memory)
        if name == RUN_CODE and ctx.tool_call_approved and id not in _saved(ctx.messages):
            raise UserError(
                "The paused program is missing from the message history, and running it again could repeat its "
                "writes. Keep the `metadata` of model responses when you save the history."
            )
        if paused := _saved(ctx.messages).get(id):
            calls.memory.update(paused["memory"])
            outcome = await self.bridge.proceed(program, paused, calls.take_answer(ctx.tool_call_metadata))
        else:
            outcome = await self.bridge.start(program, ToolCall(id, name, tool_args))
        others = {other: program for other, program in _saved(ctx.messages).items() if other != id}
        if not isinstance(outcome, Finished):
            _save(ctx.messages, {**others, id: outcome})
            asked = {"tool_name": outcome["tool"], "args": outcome["arguments"]}
            raise ApprovalRequired(metadata={**asked, **(calls.memory.get(outcome["key"]) or {})})
        _save(ctx.messages, others)
        if outcome.is_error:
            raise ToolFailed(outcome.text)
        content = [*calls.content, *(BinaryContent(image.data, media_type=image.mime_type) for image in outcome.images)]
        return ToolReturn(outcome.text, content=content) if content else outcome.text


@dataclass
class _InnerCalls:
    """A program's calls, which take the same path through validation and hooks as a model's."""

    ctx: RunContext[Any]
    toolset: AbstractToolset[Any]
    tools: dict[str, ToolsetTool[Any]]
    # The metadata with which each pending call asked for approval.
    memory: dict[str, Any] = field(default_factory=dict)
    # What tools have addressed to the model, besides their results.
    content: list[UserContent] = field(default_factory=list)
    override_args: dict[str, Any] | None = None
    approval_metadata: Any = None

    def take_answer(self, metadata: Any) -> Allow | Deny:
        # An approval from a handler within the run has not passed `before_node_run`.
        answer, self.approval_metadata = (metadata or {}).get(SAVED, (ToolApproved(), metadata))
        if isinstance(answer, ToolDenied):
            return Deny(answer.message)
        self.override_args = answer.override_args
        return Allow()

    async def invoke(self, name: str, arguments: Any, call: Call, is_approved: bool) -> Any:
        assert self.ctx.tool_manager
        manager = replace(self.ctx.tool_manager, toolset=self.toolset, tools=self.tools)
        if is_approved and self.override_args is not None:
            arguments = self.override_args
        try:
            self._check_usage()
            result = await manager.handle_call(
                ToolCallPart(name, arguments, call.id),
                approved=is_approved,
                metadata=self.approval_metadata if is_approved else None,
                wrap_validation_errors=False,
            )
        except ApprovalRequired as request:
            self.memory[call.idempotency_key] = plain(request.metadata)
            raise needs_approval() from None
        except CallDeferred:
            raise ToolError(f"{name} deferred its result, so the host must name it in `direct`") from None
        except ValidationError as error:
            raise ToolError(invalid_arguments(error).message) from None
        except (ModelRetry, ToolFailed) as error:
            raise ToolError(error.message) from None
        except (RunCancelled, UsageLimitExceeded, UserError) as error:
            raise Abort from error
        if isinstance(result, ToolDenied):
            raise ToolError(result.message, code="DENIED")
        return self._value(result, call)

    def _check_usage(self) -> None:
        if limits := self.ctx.usage_limits:
            # One for this call, and one for `run_code`, which is counted when it ends.
            limits.check_before_tool_call(replace(self.ctx.usage, tool_calls=self.ctx.usage.tool_calls + 2))

    def _value(self, result: Any, call: Call) -> Any:
        if isinstance(result, ToolReturn):
            content: Sequence[UserContent] = (
                [result.content] if isinstance(result.content, str) else result.content or []
            )
            self.content.extend(content)
            result = result.return_value
        if isinstance(result, BinaryContent) and result.is_image:
            call.images.append(Image(result.media_type, result.data))
            return "The image is shown to you."
        return plain(result)


def _specs(tools: dict[str, ToolsetTool[Any]]) -> list[Spec]:
    return [
        {
            "name": name,
            "description": (definition := tool.tool_def).description or "",
            "input_schema": definition.parameters_json_schema,
            "output_schema": definition.return_schema,
            "read_only": bool(
                definition.annotations and definition.annotations.read_only and not definition.sequential
            ),
        }
        for name, tool in tools.items()
    ]


def _last_response(messages: list[ModelMessage]) -> ModelResponse:
    return next(message for message in reversed(messages) if isinstance(message, ModelResponse))


def _saved(messages: list[ModelMessage]) -> dict[str, Paused | None]:
    return dict((_last_response(messages).metadata or {}).get(SAVED, {}))


def _save(messages: list[ModelMessage], programs: dict[str, Paused | None]) -> None:
    response = _last_response(messages)
    others = {key: value for key, value in (response.metadata or {}).items() if key != SAVED}
    response.metadata = {**others, SAVED: programs} if programs else others or None
