import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from ptc_host import Ask, PtcError, Runtime, tool
from ptc_host.pydantic_ai import CodeMode
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessagesTypeAdapter,
    ModelResponse,
    ModelRetry,
    RunContext,
    TextPart,
    Tool,
    ToolApproved,
    ToolCallPart,
    ToolDenied,
    ToolReturnPart,
    UsageLimitExceeded,
    UsageLimits,
    UserError,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls, PrepareTools
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from support import ALL_WRITES, DOT, REFUNDS, Ledger, run_python


class Refund(BaseModel):
    cents: int


def model(offered=None):
    """Runs the user's prompt as a program, and then replies with its output."""

    def reply(messages, info):
        if offered is not None:
            offered.update({tool.name: tool.description for tool in info.function_tools})
        parts = messages[-1].parts
        if results := [part for part in parts if isinstance(part, ToolReturnPart)]:
            return ModelResponse([TextPart(str(results[0].content))])
        return ModelResponse([ToolCallPart("run_code", {"code": parts[-1].content})])

    return FunctionModel(reply)


def shop(folder, storage=None, more=()):
    ledger = Ledger(folder)

    def note(text: str) -> None:
        ledger.write(text)

    async def refund(order: int) -> Refund:
        ledger.write(f"refund {order}")
        return Refund(cents=order * 100)

    return Agent(
        model(),
        tools=[note, Tool(refund, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
        capabilities=[CodeMode(Runtime(storage=storage) if storage else None), *more],
    )


def answer(agent, result, decision):
    (call,) = result.output.approvals
    results = result.output.build_results(approvals={call.tool_call_id: decision})
    return agent.run_sync(message_history=result.all_messages(), deferred_tool_results=results)


def test_inner_calls_keep_context_hooks_and_validation():
    seen, offered = [], {}

    @dataclass
    class Watch(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            seen.append(call.tool_name)
            return args

    def price(ctx: RunContext[int], order: int) -> Refund:
        """What an order cost."""
        return Refund(cents=order * ctx.deps)

    def check(ctx, order):
        if order < 0:
            raise ModelRetry("no such order")

    def chat() -> str: ...

    agent = Agent(
        model(offered),
        deps_type=int,
        tools=[Tool(price, args_validator=check), chat],
        capabilities=[Watch(), CodeMode(direct=["chat"])],
    )
    code = "return [(await tools.price({ order: 2 })).cents, await tools.price({ order: -1 }).catch((e) => e.message)]"
    result = agent.run_sync(code, deps=50)
    assert json.loads(result.output) == [100, "no such order"]
    assert seen == ["run_code", "price"]
    assert offered.keys() == {"run_code", "tool_help", "chat"}
    assert "What an order cost." in offered["run_code"] and "Promise<{cents:int}>" in offered["run_code"]
    assert not any(message.metadata for message in result.all_messages() if isinstance(message, ModelResponse))


def test_a_tool_that_is_hidden_from_the_model_is_hidden_from_programs():
    def drop() -> str:
        return "dropped"

    async def by_role(ctx, tools):
        return tools if ctx.deps == "admin" else []

    agent = Agent(model(), tools=[drop], capabilities=[PrepareTools(by_role), CodeMode()])
    assert agent.run_sync("return tools.drop()", deps="admin").output == "dropped"
    assert "dropped" not in agent.run_sync("return tools.drop()", deps="guest").output


async def test_stored_values_last_for_a_conversation_even_if_its_tools_change():
    agent = Agent(model(), capabilities=[CodeMode()])
    history = (await agent.run("store('n', 1)")).all_messages()
    agent.tool_plain(name="new")(lambda: 2)
    same, other = await asyncio.gather(
        agent.run("return load('n') + await tools.new()", message_history=history), agent.run("return load('n') ?? 0")
    )
    assert same.output == "3" and other.output.startswith("0")


def test_an_exception_fails_one_call_but_a_usage_limit_ends_the_run():
    calls = []

    def fail():
        calls.append(1)
        raise KeyError("order")

    agent = Agent(model(), tools=[fail, Tool(lambda: calls.append(1), name="count")], capabilities=[CodeMode()])
    assert agent.run_sync("return tools.fail().catch((e) => e.message)").output == "KeyError: 'order'"
    with pytest.raises(UsageLimitExceeded):
        agent.run_sync("for (;;) await tools.count().catch(() => {})", usage_limits=UsageLimits(tool_calls_limit=4))
    assert len(calls) == 1 + 3


def test_images_reach_the_model():
    agent = Agent(
        model(),
        tools=[Tool(lambda: BinaryContent(DOT, media_type="image/gif"), name="draw")],
        capabilities=[CodeMode()],
    )
    assert "image/gif" in agent.run_sync("await tools.draw()").all_messages_json().decode()


def approve_in_this_process(folder, storage):
    saved = Path(folder, "history.json")
    history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes())
    asked = next(message for message in reversed(history) if isinstance(message, ModelResponse))
    results = DeferredToolResults(approvals={asked.tool_calls[0].tool_call_id: True})
    result = shop(folder, storage).run_sync(message_history=history, deferred_tool_results=results)
    saved.write_bytes(result.all_messages_json())
    print(result.output if isinstance(result.output, str) else result.output.approvals[0].args)


@pytest.mark.parametrize("has_storage", [False, True])
def test_other_processes_continue_after_each_approval(tmp_path, has_storage):
    storage = str(tmp_path / "state.db") if has_storage else ""
    result = shop(tmp_path, storage).run_sync(REFUNDS)
    assert [(call.tool_name, call.args) for call in result.output.approvals] == [("refund", {"order": 1})]
    assert Ledger(tmp_path).lines == ["before"]
    (tmp_path / "history.json").write_bytes(result.all_messages_json())
    source = "import test_pydantic_ai as t; t.approve_in_this_process(*sys.argv[1:])"
    assert [run_python(source, tmp_path, storage) for _ in range(2)] == ["{'order': 2}", "300"]
    if has_storage:
        with pytest.raises(PtcError):
            answer(shop(tmp_path, storage), result, True)
    assert Ledger(tmp_path).lines == ALL_WRITES


def test_after_a_denial_the_model_learns_what_was_written(tmp_path):
    agent = shop(tmp_path)
    output = answer(agent, agent.run_sync(REFUNDS), ToolDenied("too much")).output
    assert "too much" in output and "note" in output
    assert Ledger(tmp_path).lines == ["before"]


def test_an_approval_can_change_the_arguments(tmp_path):
    agent = shop(tmp_path)
    paused = answer(agent, agent.run_sync(REFUNDS), ToolApproved(override_args={"order": 7}))
    assert answer(agent, paused, True).output == "900"


def test_a_history_that_has_lost_the_program_repeats_nothing(tmp_path):
    agent = shop(tmp_path)
    result = agent.run_sync(REFUNDS)
    for message in result.all_messages():
        message.metadata = None
    with pytest.raises(UserError, match="missing from the message history"):
        answer(agent, result, True)
    assert Ledger(tmp_path).lines == ["before"]


def test_a_handler_approves_without_a_pause(tmp_path):
    handler = HandleDeferredToolCalls(lambda ctx, requests: requests.build_results(approve_all=True))
    assert shop(tmp_path, more=[handler]).run_sync(REFUNDS).output == "300"
    assert Ledger(tmp_path).lines == ALL_WRITES


def test_overlapping_calls_are_approved_one_by_one():
    def peek(ctx: RunContext, n: int) -> int:
        if not ctx.tool_call_approved:
            raise ApprovalRequired({"why": n})
        return n

    agent = Agent(
        model(), tools=[peek], output_type=[str, DeferredToolRequests], capabilities=[CodeMode(read_only="peek")]
    )
    result = agent.run_sync("return Promise.all([1, 2, 3].map((n) => tools.peek({ n }).catch(() => 0)))")
    while not isinstance(result.output, str):
        (call,) = result.output.approvals
        assert result.output.metadata[call.tool_call_id]["why"] == call.args["n"]
        result = answer(agent, result, call.args["n"] != 2)
    assert json.loads(result.output) == [1, 0, 3]


def test_the_policy_of_the_runtime_asks_through_the_framework():
    runtime = Runtime([tool(lambda: "paid", name="pay")], policy=lambda call: call.tool != "pay" or Ask())
    agent = Agent(model(), output_type=[str, DeferredToolRequests], capabilities=[CodeMode(runtime)])
    result = agent.run_sync("return tools.pay()")
    assert result.output.approvals[0].tool_name == "pay"
    assert answer(agent, result, True).output == "paid"


def test_a_tool_runs_a_sub_agent():
    mode = CodeMode(Runtime(limits={"runs": 1}))
    inner = Agent(model(), tools=[Tool(lambda: 21, name="half")], capabilities=[mode])

    async def delegate(ctx: RunContext) -> int:
        return int((await inner.run("return tools.half()", conversation_id=ctx.conversation_id)).output)

    assert (
        Agent(model(), tools=[delegate], capabilities=[mode]).run_sync("return 2 * await tools.delegate()").output
        == "42"
    )


async def test_a_streamed_run_pauses_and_takes_a_denial(tmp_path):
    async def stream(messages, info):
        (part,) = model().function(messages, info).parts
        yield part.content if isinstance(part, TextPart) else {0: DeltaToolCall(part.tool_name, json.dumps(part.args))}

    agent, streaming = shop(tmp_path), FunctionModel(stream_function=stream)
    async with agent.run_stream(REFUNDS, model=streaming) as run:
        requests = await run.get_output()
    (call,) = requests.approvals
    assert requests.metadata[call.tool_call_id] == {"tool_name": "refund", "args": {"order": 1}}
    results = requests.build_results(approvals={call.tool_call_id: ToolDenied("too much")})
    async with agent.run_stream(
        model=streaming, message_history=run.all_messages(), deferred_tool_results=results
    ) as run:
        output = await run.get_output()
    assert "too much" in output and "note" in output
