import asyncio
import contextvars
import json
from pathlib import Path

import pytest
from agents import (
    Agent,
    AgentHooks,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunState,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailTripwireTriggered,
    function_tool,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.testing import ScriptedModel, assistant_message, function_call
from ptc_host import Ask, Runtime, tool
from ptc_host.openai_agents import code_mode
from pydantic import BaseModel
from support import ALL_WRITES, REFUNDS, Ledger, run_python


class Refund(BaseModel):
    cents: int


def model(*programs):
    calls = [[function_call("run_code", {"code": code}, call_id=f"call_{n}")] for n, code in enumerate(programs)]
    return ScriptedModel([*calls, [assistant_message("done")]])


def output(result):
    """What the model was told about its last program."""
    assert result.final_output == "done"
    return [item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"][-1]


def shop(folder, *programs, storage=None):
    ledger = Ledger(folder)

    @function_tool
    def note(text: str) -> None:
        ledger.write(text)

    @function_tool(needs_approval=True)
    async def refund(order: int) -> Refund:
        ledger.write(f"refund {order}")
        return Refund(cents=order * 100)

    runtime = Runtime(storage=storage) if storage else None
    return Agent(name="shop", model=model(*programs), tools=code_mode([note, refund], runtime))


async def test_inner_calls_keep_context_hooks_and_guardrails():
    seen = []

    class Watch(AgentHooks):
        async def on_tool_end(self, context, agent, tool, result):
            seen.append(tool.name)

    @tool_input_guardrail
    def positive(data):
        if json.loads(data.context.tool_arguments)["order"] < 0:
            return ToolGuardrailFunctionOutput.reject_content("no such order")
        return ToolGuardrailFunctionOutput.allow()

    @tool_output_guardrail
    def small(data):
        return (
            ToolGuardrailFunctionOutput.reject_content("secret")
            if data.output.cents > 100
            else ToolGuardrailFunctionOutput.allow()
        )

    @function_tool(tool_input_guardrails=[positive], tool_output_guardrails=[small])
    def price(context: RunContextWrapper[int], order: int, times: int = 1, coupon: str | None = None) -> Refund:
        """What an order cost."""
        return Refund(cents=order * times * context.context)

    @function_tool(is_enabled=lambda *_: True)
    def sometimes(): ...

    code = (
        "return Promise.all([2, -1, 3].map((order) => tools.price({ order }).then((r) => r.cents, (e) => e.message)))"
    )
    agent = Agent(name="a", tools=code_mode([price, sometimes]), hooks=Watch())
    scripted = model(code)
    result = await Runner.run(agent, "go", context=50, run_config=RunConfig(model=scripted))
    assert json.loads(output(result)) == [100, "no such order", "secret"]
    assert seen == ["price", "run_code"]
    assert [tool.name for tool in agent.tools] == ["run_code", "tool_help", "sometimes"]
    assert "What an order cost." in agent.tools[0].description and "Promise<{cents:int}>" in agent.tools[0].description


async def test_a_tool_runs_a_sub_agent_in_the_context_of_its_caller():
    user = contextvars.ContextVar("user")
    inner = code_mode([function_tool(lambda: user.get(), name_override="whoami")])

    @function_tool
    async def delegate() -> str:
        return output(await Runner.run(Agent(name="inner", model=model("return tools.whoami()"), tools=inner), "go"))

    user.set("ada")
    agent = Agent(name="outer", model=model("return tools.delegate()"), tools=code_mode([delegate]))
    assert output(await Runner.run(agent, "go")) == "ada"


def test_a_failure_is_never_taken_for_a_result():
    @function_tool(failure_error_function=lambda _, error: f"sorry: {error}")
    def worded() -> str:
        raise ValueError("no stock")

    @function_tool
    def unworded() -> str:
        raise ValueError("a password")

    @function_tool(timeout=0.01)
    async def slow() -> str:
        await asyncio.Event().wait()

    code = "return Promise.all(['worded', 'unworded', 'slow'].map((name) => tools[name]().then(() => 0, (e) => e.message)))"
    agent = Agent(name="a", model=model(code), tools=code_mode([worded, unworded, slow]))
    first, second, third = json.loads(output(Runner.run_sync(agent, "go")))
    assert first == "sorry: no stock" and "password" not in second and "timed out" in third


def test_a_tripwire_ends_the_run():
    @function_tool(
        tool_input_guardrails=[tool_input_guardrail(lambda _: ToolGuardrailFunctionOutput.raise_exception())]
    )
    def drop():
        pytest.fail("it ran")

    agent = Agent(name="a", model=model("for (;;) await tools.drop().catch(() => {})"), tools=code_mode([drop]))
    with pytest.raises(ToolInputGuardrailTripwireTriggered):
        Runner.run_sync(agent, "go")


async def test_stored_values_last_for_a_run_or_a_named_conversation():
    async def run(tools, *programs):
        result = Runner.run_streamed(Agent(name="a", model=model(*programs), tools=tools), "go", context="chat")
        async for _ in result.stream_events():
            pass
        return output(result)

    tools = code_mode([])
    assert await run(tools, "store('n', 1)", "return load('n')") == "1"
    assert (await run(tools, "return load('n') ?? 0")).startswith("0")
    tools = code_mode([], conversation=lambda context: context.context)
    await run(tools, "store('n', 2)")
    assert await run(tools, "return load('n')") == "2"


async def approve_in_this_process(folder, storage):
    saved, agent = Path(folder, "state.json"), shop(folder, storage=storage)
    state = await RunState.from_string(agent, saved.read_text())
    (question,) = state.get_interruptions()
    state.approve(question)
    result = await Runner.run(agent, state)
    saved.write_text(result.to_state().to_string())
    print(result.interruptions[0].arguments if result.interruptions else output(result))


@pytest.mark.parametrize("has_storage", [False, True])
def test_other_processes_continue_after_each_approval(tmp_path, has_storage):
    storage = str(tmp_path / "state.db") if has_storage else ""
    result = Runner.run_sync(shop(tmp_path, REFUNDS, storage=storage), "go")
    assert [(item.name, item.arguments) for item in result.interruptions] == [("refund", '{"order": 1}')]
    assert Ledger(tmp_path).lines == ["before"]
    (tmp_path / "state.json").write_text(result.to_state().to_string())
    source = "import asyncio, test_openai_agents as t; asyncio.run(t.approve_in_this_process(*sys.argv[1:]))"
    assert [run_python(source, tmp_path, storage) for _ in range(2)] == ['{"order": 2}', "300"]
    assert Ledger(tmp_path).lines == ALL_WRITES


async def test_after_a_rejection_the_model_learns_what_was_written(tmp_path):
    agent = shop(tmp_path, REFUNDS)
    state = (await Runner.run(agent, "go")).to_state()
    state.reject(state.get_interruptions()[0], rejection_message="too much")
    told = output(await Runner.run(agent, state))
    assert "too much" in told and "note" in told
    assert Ledger(tmp_path).lines == ["before"]


async def test_always_approve_covers_the_rest_of_the_program(tmp_path):
    agent = shop(tmp_path, "store('n', 1)", REFUNDS, "return load('n')")
    state = (await Runner.run(agent, "go")).to_state()
    state = await RunState.from_string(agent, state.to_string())
    state.approve(state.get_interruptions()[0], always_approve=True)
    assert output(await Runner.run(agent, state)) == "1"
    assert Ledger(tmp_path).lines == ALL_WRITES


async def test_needs_approval_sees_the_arguments():
    async def is_large(context, arguments, call_id):
        return arguments["n"] > 1

    @function_tool(needs_approval=is_large)
    def pay(n: int) -> int:
        return n

    agent = Agent(name="a", model=model("await tools.pay({ n: 1 }); await tools.pay({ n: 2 })"), tools=code_mode([pay]))
    assert [item.arguments for item in (await Runner.run(agent, "go")).interruptions] == ['{"n": 2}']


async def test_the_policy_of_the_runtime_asks_through_the_framework():
    runtime = Runtime([tool(lambda: "paid", name="pay")], policy=lambda call: call.tool != "pay" or Ask())
    agent = Agent(name="a", model=model("return tools.pay()"), tools=code_mode([], runtime))
    state = (await Runner.run(agent, "go")).to_state()
    (question,) = state.get_interruptions()
    assert (question.name, json.loads(question.arguments)) == ("run_code", {"tool": "pay", "arguments": {}})
    state.approve(question)
    assert output(await Runner.run(agent, state)) == "paid"
