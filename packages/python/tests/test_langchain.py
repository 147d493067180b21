import asyncio
import json
import sqlite3
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, wrap_model_call
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.tools import Tool as SimpleTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, interrupt
from ptc_host import Ask, Runtime, Tool
from ptc_host.langchain import CodeMode
from pydantic import BaseModel
from support import ALL_WRITES, REFUNDS, Ledger, run_python

THREAD = {"configurable": {"thread_id": "chat"}}
GO = {"messages": [("user", "go")]}
APPROVE = {"decisions": [{"type": "approve"}]}


class Refund(BaseModel):
    cents: int


class Model(GenericFakeChatModel):
    offered: dict = {}  # noqa: RUF012

    def bind_tools(self, tools, **_):
        self.offered = {tool.name: tool.description for tool in tools}
        return self


def model(*programs):
    """Sends each program in turn. None is a final reply."""
    calls = [
        [{"name": "run_code", "args": {"code": code}, "id": f"call_{n}"}] if code else []
        for n, code in enumerate([*programs, None])
    ]
    return Model(messages=iter([AIMessage("", tool_calls=each) for each in calls]))


def output(state):
    """What the model was told about its last program."""
    assert "__interrupt__" not in state
    return [message for message in state["messages"] if isinstance(message, ToolMessage)][-1].text


def question(state):
    (asked,) = state["__interrupt__"]
    return asked.value


@pytest.fixture(params=["invoke", "ainvoke"])
def invoke(request):
    if request.param == "invoke":
        return lambda agent, *arguments, **options: agent.invoke(*arguments, **options)
    return lambda agent, *arguments, **options: asyncio.run(agent.ainvoke(*arguments, **options))


def shop(folder, *programs, checkpointer=None, storage=None, order=1, mode="batched"):
    ledger = Ledger(folder)

    @tool
    def note(text: str) -> None:
        """Notes."""
        ledger.write(text)

    @tool
    def refund(order: int) -> Refund:
        """Refunds."""
        ledger.write(f"refund {order}")
        return Refund(cents=order * 100)

    reviewer = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    middleware = [reviewer, CodeMode(Runtime(storage=storage) if storage else None)][::order]
    return create_agent(
        model(*programs), [note, refund], middleware=middleware, checkpointer=checkpointer or InMemorySaver()
    )


def test_inner_calls_keep_context_middleware_and_validation(invoke):
    seen = []

    class Before(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            seen.append(f"{self.name} {request.tool_call['name']}")
            return handler(request)

        async def awrap_tool_call(self, request, handler):
            return await self.wrap_tool_call(request, handler)

    class After(Before): ...

    @tool
    def price(order: int, runtime: ToolRuntime[int]) -> Refund:
        """What an order cost."""
        return Refund(cents=order * runtime.context)

    def digits():
        """Text that looks like JSON."""
        return "123"

    def fail():
        """Fails."""
        raise KeyError("order")

    @tool
    def steer() -> Command:
        """Changes the graph's state."""

    scripted = model(
        "return [await tools.price({ order: 2 }), await tools.digits(), await tools.fail().catch((e) => e.message)]"
    )
    agent = create_agent(scripted, [price, digits, fail, steer], middleware=[Before(), CodeMode(), After()])
    assert json.loads(output(invoke(agent, GO, context=50))) == [{"cents": 100}, "123", "KeyError: 'order'"]
    assert seen[:3] == ["Before run_code", "Before price", "After price"]
    assert scripted.offered.keys() == {"run_code", "tool_help", "steer"}
    assert "price(args:{order:int}):Promise<{cents:int}>" in scripted.offered["run_code"]


def test_tools_of_every_class_work(invoke):
    class Counter(BaseTool):
        name: str = "count"
        description: str = "Counts."
        total: int = 0

        def _run(self, by: int) -> Refund:
            self.total += by
            return Refund(cents=self.total)

    @tool(response_format="content_and_artifact")
    def report():
        """Has an artifact."""
        return "summary", object()

    tools = [Counter(), SimpleTool("shout", lambda text: text.upper(), "Shouts."), report]
    code = "await tools.count({ by: 1 }); return [await tools.count({ by: 2 }), await tools.shout({ __arg1: 'a' }), await tools.report()]"
    agent = create_agent(model(code), tools, middleware=[CodeMode()])
    assert json.loads(output(invoke(agent, GO))) == [{"cents": 3}, "A", "summary"]


def test_a_tool_that_is_hidden_from_the_model_is_hidden_from_programs():
    @tool
    def drop() -> str:
        """Drops."""
        return "dropped"

    @wrap_model_call
    def by_role(request, handler):
        return handler(request if request.runtime.context == "admin" else request.override(tools=[]))

    agent = create_agent(
        model("return tools.drop()", None, "return tools.drop()"), [drop], middleware=[by_role, CodeMode()]
    )
    assert output(agent.invoke(GO, context="admin")) == "dropped"
    assert "dropped" not in output(agent.invoke(GO, context="guest"))


def test_middleware_that_could_choose_tools_may_not_come_later():
    @wrap_model_call
    def later(request, handler):
        return handler(request)

    with pytest.raises(ValueError, match="List CodeMode after later"):
        create_agent(model(), middleware=[CodeMode(), later])
    agent = create_agent(model("return 1"), middleware=[CodeMode(followed_by="later"), later])
    assert output(agent.invoke(GO)) == "1"


def test_the_model_cannot_go_around_the_policy_by_calling_a_moved_tool(invoke):
    def drop() -> str:
        """Drops."""
        return "dropped"

    def call(**options):
        replies = iter([AIMessage("", tool_calls=[{"name": "drop", "args": {}, "id": "1"}]), AIMessage("")])
        mode = CodeMode(Runtime(policy=lambda request: request.tool != "drop"), **options)
        return output(invoke(create_agent(Model(messages=replies), [drop], middleware=[mode]), GO))

    assert call() == "Nothing was run. Call tools.drop from a program in run_code."
    assert call(direct="drop") == "dropped"


def test_what_the_runtime_hides_is_hidden_among_the_agents_tools():
    def drop() -> str:
        """Drops."""
        return "dropped"

    runtime, code = Runtime(), "return tools.drop()"
    agent = create_agent(model(code, None, code), [drop], middleware=[CodeMode(runtime.scope())])
    assert output(agent.invoke(GO)) == "dropped"
    runtime.hide("dr*")
    assert 'no tool is named "drop"' in output(agent.invoke(GO))


def test_a_reviewers_note_is_not_part_of_a_text_result(invoke):
    def send(to: str) -> str:
        """Sends."""
        return f"sent\nto {to}"

    scripted = model("return [await tools.send({ to: 'a' })]")
    middleware = [HumanInTheLoopMiddleware({"send": True}), CodeMode()]
    agent = create_agent(scripted, [send], middleware=middleware, checkpointer=InMemorySaver())
    invoke(agent, GO, THREAD)
    edit = {"type": "edit", "edited_action": {"name": "send", "args": {"to": "b"}}}
    value, _, note = output(invoke(agent, Command(resume={"decisions": [edit]}), THREAD)).partition("\n")
    assert json.loads(value) == ["sent\nto b"]
    assert "reviewer" in note


@pytest.mark.parametrize(("number", "fault"), [(float("nan"), "is NaN"), (2**70, "is an integer of more than 64")])
def test_a_number_that_would_change_fails_its_call(number, fault):
    class Row(BaseModel):
        cells: dict

    def row() -> Row:
        """A row."""
        return Row(cells={"n": number})

    agent = create_agent(model("return tools.row()"), [row], middleware=[CodeMode()])
    assert f"cells.n {fault}" in output(agent.invoke(GO))


def test_stored_values_last_for_a_thread_or_else_a_turn(invoke):
    programs = "store('n', 1)", "return load('n')", None, "return load('n') ?? 0"
    agent = create_agent(model(*programs), middleware=[CodeMode()], checkpointer=InMemorySaver())
    assert [output(invoke(agent, GO, THREAD)) for _ in range(2)] == ["1", "1"]
    agent = create_agent(model(*programs), middleware=[CodeMode()])
    assert [output(invoke(agent, GO))[0] for _ in range(2)] == ["1", "0"]


def saver(folder):
    return SqliteSaver(sqlite3.connect(Path(folder, "checkpoints.db"), check_same_thread=False))


def approve_in_this_process(folder, storage):
    state = shop(folder, checkpointer=saver(folder), storage=storage).invoke(Command(resume=APPROVE), THREAD)
    print(question(state)["action_requests"][0]["args"] if "__interrupt__" in state else output(state))


@pytest.mark.parametrize("has_storage", [False, True])
def test_other_processes_continue_after_each_approval(tmp_path, has_storage):
    storage = str(tmp_path / "state.db") if has_storage else ""
    state = shop(tmp_path, REFUNDS, checkpointer=saver(tmp_path), storage=storage).invoke(GO, THREAD)
    assert [(action["name"], action["args"]) for action in question(state)["action_requests"]] == [
        ("refund", {"order": 1})
    ]
    assert Ledger(tmp_path).lines == ["before"]
    source = "import test_langchain as t; t.approve_in_this_process(*sys.argv[1:])"
    assert [run_python(source, tmp_path, storage) for _ in range(2)] == ["{'order': 2}", "300"]
    assert Ledger(tmp_path).lines == ALL_WRITES


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("mode", "answer"), [("batched", APPROVE), ("per_call", {"type": "approve"})])
def test_no_order_or_mode_gets_past_the_reviewer(tmp_path, invoke, order, mode, answer):
    agent = shop(tmp_path, REFUNDS, order=order, mode=mode)
    invoke(agent, GO, THREAD)
    # Going on without an answer only asks again.
    (asked,) = invoke(agent, None, THREAD)["__interrupt__"]
    assert Ledger(tmp_path).lines == ["before"]
    invoke(agent, Command(resume={asked.id: answer}), THREAD)
    assert Ledger(tmp_path).lines == ALL_WRITES[:3]
    assert output(invoke(agent, Command(resume=answer), THREAD)) == "300"
    assert Ledger(tmp_path).lines == ALL_WRITES


def test_after_an_edit_and_a_rejection_the_model_learns_what_was_done(tmp_path):
    agent = shop(tmp_path, REFUNDS)
    agent.invoke(GO, THREAD)
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": {"order": 7}}}
    agent.invoke(Command(resume={"decisions": [edit]}), THREAD)
    told = output(agent.invoke(Command(resume={"decisions": [{"type": "reject", "message": "too much"}]}), THREAD))
    assert "too much" in told and '"order": 7' in told and "note" in told
    assert Ledger(tmp_path).lines == ["before", "refund 7", "between"]


@pytest.mark.parametrize(("mode", "answer"), [("batched", APPROVE), ("per_call", {"type": "approve"})])
def test_after_a_malformed_answer_the_question_is_asked_again(tmp_path, mode, answer):
    agent = shop(tmp_path, REFUNDS, mode=mode)
    first = question(agent.invoke(GO, THREAD))
    assert question(agent.invoke(Command(resume={"type": "yes"}), THREAD)) == first
    assert Ledger(tmp_path).lines == ["before"]
    agent.invoke(Command(resume=answer), THREAD)
    assert Ledger(tmp_path).lines == ALL_WRITES[:3]


def test_overlapping_interrupts_get_their_own_answers(invoke):
    @tool
    def ask(n: int) -> str:
        """Asks twice."""
        return interrupt(f"{n}a") + interrupt(f"{n}b")

    scripted = model("return Promise.all([1, 2].map((n) => tools.ask({ n })))")
    agent = create_agent(scripted, [ask], middleware=[CodeMode(read_only=["ask"])], checkpointer=InMemorySaver())
    state = invoke(agent, GO, THREAD)
    while "__interrupt__" in state:
        state = invoke(agent, Command(resume=question(state).upper()), THREAD)
    assert json.loads(output(state)) == ["1A1B", "2A2B"]


def test_a_sub_agent_pauses_its_parent(tmp_path):
    inner = shop(tmp_path, REFUNDS, checkpointer=True)

    @tool
    def delegate() -> str:
        """Runs a sub-agent."""
        return output(inner.invoke(GO))

    agent = create_agent(
        model("return await tools.delegate() + '!'"), [delegate], middleware=[CodeMode()], checkpointer=InMemorySaver()
    )
    agent.invoke(GO, THREAD)
    agent.invoke(Command(resume=APPROVE), THREAD)
    assert output(agent.invoke(Command(resume=APPROVE), THREAD)) == "300!"
    assert Ledger(tmp_path).lines == ALL_WRITES


def test_the_policy_of_the_runtime_asks_through_the_framework():
    runtime = Runtime([Tool("pay", "", {}, lambda *_: "paid")], policy=lambda call: call.tool != "pay" or Ask())
    agent = create_agent(model("return tools.pay()"), middleware=[CodeMode(runtime)], checkpointer=InMemorySaver())
    assert question(agent.invoke(GO, THREAD))["action_requests"][0]["name"] == "pay"
    assert output(agent.invoke(Command(resume=APPROVE), THREAD)) == "paid"
