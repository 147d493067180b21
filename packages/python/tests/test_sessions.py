"""Scopes, sessions, hooks, storage and servers."""

import json
import sys
from typing import Annotated

import pytest
from ptc_host import Allow, Ask, Call, Deny, Later, PtcError, Result, Runtime, Tool, ToolCall, ToolError, Wait, tool
from pydantic import AfterValidator, BaseModel, Field
from support import ALL_WRITES, REFUNDS, Ledger, run_python


def double(n: int) -> int:
    return 2 * n


def secret() -> str:
    return "the key is 1234"


def run_code(code, id="call_1"):
    return ToolCall(id, "run_code", {"code": code})


def shop(folder, **options):
    ledger = Ledger(folder)

    def note(text: str) -> None:
        ledger.write(text)

    def refund(order: int) -> dict[str, int]:
        ledger.write(f"refund {order}")
        return {"cents": order * 100}

    def policy(request):
        return Ask("it costs money") if request.tool == "refund" else Allow()

    return Runtime([note, refund], policy=policy, approver=lambda _: Later(), **options)


async def test_a_batch_gives_one_result_for_each_call(make):
    session = make(double).scope(mode="both").session()
    assert {tool.name for tool in (await session.model_input()).tools} == {"run_code", "tool_help", "double"}
    batch = await session.execute(
        [run_code("return tools.double({ n: 2 })"), ToolCall("b", "double", '{"n": 4}'), ToolCall("c", "double", "{")]
    )
    assert [(result.id, result.status) for result in batch.results] == [
        ("call_1", "ok"),
        ("b", "ok"),
        ("c", "not_started"),
    ]
    assert [batch.results[0].text, batch.results[1].value, batch.results[2].error.code] == ["4", 8, "INVALID_ARGS"]


def test_a_failed_program_is_a_value(make):
    session = make(double).session()
    step = session.run_sync("console.log('so far');\nnull.x")
    assert (step.ok, step.error.kind, step.error.line) == (False, "exception", 2)
    assert "so far" in step.output
    assert session.check_sync("await tools.double({ n: 'x' })").error.kind == "preflight"


def test_scopes_add_and_hide(make):
    runtime = make(double, secret)
    outer = runtime.scope([tool(lambda: "mine", name="own")], hide="sec*")
    inner = outer.scope(only=["own", "secret"])

    def visible(scope):
        return {
            name
            for name in ("double", "secret", "own")
            if f"{name}(" in scope.session().model_input_sync().instructions
        }

    assert [visible(each) for each in (runtime, outer, inner)] == [{"double", "secret"}, {"double", "own"}, {"own"}]
    assert not inner.run_sync("return tools.secret()").ok
    runtime.hide("double")
    outer.remove("own")
    assert visible(outer) == set()


def test_nothing_runs_in_a_scope_whose_rules_are_refused(make):
    runtime = make(tool(lambda: pytest.fail("it ran"), name="drop"))
    with pytest.raises(PtcError):
        runtime.scope(hide=["drop", ""] + ["[" * 3, "\\"]).run_sync("await tools.drop()")


def test_the_store_belongs_to_its_session(make):
    runtime = make()
    session = runtime.session()
    session.import_store_sync({"big": 2**60})
    assert session.run_sync("store('next', load('big') + 1n)").ok
    assert session.export_store_sync() == {"big": 2**60, "next": 2**60 + 1}
    assert runtime.session().export_store_sync() == {}


def test_a_resumed_run_repeats_no_write(make):
    writes = []
    session = make(tool(lambda: writes.append(1), name="write")).session()
    assert not session.run_sync("await tools.write(); null.x").ok
    step = session.run_sync("await tools.write(); return 1", resume=True)
    assert (step.value, step.calls[0].reused, writes) == (1, True, [1])


def test_bad_settings_name_their_cause(make, tmp_path):
    with pytest.raises(PtcError, match="timeout"):
        make(limits={"timeuot": "1s"}).run_sync("1")
    with pytest.raises(PtcError, match="missing.yaml"):
        make(config=tmp_path / "missing.yaml").start_sync()
    with pytest.raises(PtcError, match="nowhere"):
        make(binary=tmp_path / "nowhere").start_sync()
    with pytest.raises(PtcError, match="calls"):
        make().session(limits={"cals": 1}).run_sync("1")
    with pytest.raises(PtcError, match="calls"):
        make().session(limits={"cals": 1}).model_input_sync()


def test_a_session_has_tighter_limits(make):
    runtime, code = make(double), "await tools.double({ n: 1 }); await tools.double({ n: 2 })"
    assert runtime.session(limits={"calls": 1}).run_sync(code).error.kind == "limit"
    assert runtime.run_sync(code).ok


def test_programs_import_modules(make):
    runtime = make(modules={"tax.ts": "export const rate: number = 20"})
    assert runtime.run_sync("import { rate } from 'tax'; return rate").value == 20


def test_the_policy_and_the_approver_decide(make):
    asked = []

    def policy(request):
        return {1: True, 2: Deny("two is out"), 3: Ask("three is odd"), 4: Ask(), 5: None}[request.arguments["n"]]

    async def approver(request):
        asked.append(request.reason)
        return request.arguments["n"] == 3

    step = make(double, policy=policy, approver=approver).run_sync("""
        const all = [];
        for (const n of [1, 2, 3, 4, 5, 6]) all.push(await tools.double({ n }).catch((e) => e.code));
        return all""")
    assert step.value == [2, "DENIED", 6, "DENIED", "DENIED", "DENIED"]
    assert asked == ["three is odd", None]


def test_the_after_hook_replaces_or_withholds(make):
    def after(request, outcome):
        if request.tool == "secret":
            return Result(outcome.value.replace("1234", "****"))
        if outcome.value == 2:
            raise ToolError("not for you")
        if outcome.value == 4:
            raise ValueError("it was 4")

    step = make(secret, double, after_call=after).run_sync(
        "return [await tools.secret(), ...await Promise.all([1, 2, 3].map((n) => tools.double({ n }).catch((e) => e.message)))]"
    )
    hidden, refused, failed, kept = step.value
    assert (hidden, refused, kept) == ("the key is ****", "not for you", 6)
    assert "ValueError" in failed and "4" not in failed


def test_events_come_in_order_before_the_result(make):
    events = []
    make(double).run_sync("console.log(await tools.double({ n: 1 }))", on_event=events.append)
    assert [event["type"] for event in events] == ["step_start", "call_start", "call_end", "console", "step_end"]
    assert events[3]["text"] == "2"
    assert make(on_event=lambda _: 1 / 0).run_sync("return 1").value == 1


def test_an_external_tool_is_answered_later(make):
    runtime = make(Tool("ask_user", "Asks.", {"type": "object"}))
    suspended = runtime.run_sync("return `Hello, ${await tools.ask_user({ question: 'Name?' })}`").suspended
    (call,) = suspended.pending
    assert (call.needs, call.arguments) == ("result", {"question": "Name?"})
    assert runtime.session().continue_run_sync(suspended.state, {call.id: Result("Ada")}).value == "Hello, Ada"
    assert "gone" in runtime.session().continue_run_sync(suspended.state, {call.id: ToolError("gone")}).output


def test_hooks_and_pending_calls_see_defaults_and_what_validators_change(make):
    class Payee(BaseModel):
        name: Annotated[str, AfterValidator(str.lower)]
        bank: str = Field(exclude=True)
        tags: list[str] = Field(default_factory=lambda: ["new"])

    def pay(to: Payee, call: Call, amount: int = 999):
        return amount

    seen = []
    runtime = make(
        pay,
        policy=lambda request: request.tool != "pay" or seen.append(request.arguments) or Ask(),
        approver=lambda request: seen.append(request.arguments) or Later(),
    )
    session, code = runtime.scope().session(), "await tools.pay({ to: { name: 'EVE', bank: 'b' } })"
    batch = session.execute_sync([run_code(code)])
    calls = batch.pending.calls + batch.results[0].suspended.pending + session.pending_sync()[0].calls
    calls += runtime.run_sync(code).suspended.pending
    expected = {"to": {"name": "eve", "bank": "b", "tags": ["new"]}, "amount": 999}
    assert seen + [call.arguments for call in calls] == [expected] * 8


def test_a_policy_sees_the_defaults_of_a_json_schema(make):
    class Line(BaseModel):
        cents: int = 999

    class Order(BaseModel):
        lines: list[Line] | None
        rush: bool = True

    seen = []
    order = Tool("order", "", Order.model_json_schema(), lambda arguments, _: arguments)
    runtime = make(order, policy=lambda request: seen.append(request.arguments) or True)
    assert runtime.run_sync("await tools.order({ lines: [{}, { cents: 1 }] })").ok
    assert seen[-1] == {"lines": [{"cents": 999}, {"cents": 1}], "rush": True}


def test_a_tool_suspends_its_caller(make):
    def delegate(call: Call):
        if call.answer is None:
            raise Wait("the sub-agent wants to pay", state={"step": 3})
        return [call.answer == Allow(), call.state]

    session = make(delegate).session()
    pending = session.execute_sync([run_code("return tools.delegate()")]).pending
    assert pending.calls[0].reason == "the sub-agent wants to pay"
    (result,) = session.continue_batch_sync(pending.id, {pending.calls[0].id: Allow()}).results
    assert json.loads(result.text) == [True, {"step": 3}]


def test_another_process_continues_a_stored_batch_exactly_once(tmp_path):
    with shop(tmp_path, storage=tmp_path / "state.db") as runtime:
        session = runtime.session("chat")
        session.run_sync("store('kept', 1)")
        pending = session.execute_sync([run_code(REFUNDS)]).pending
        assert [(call.tool, call.reason) for call in pending.calls] == [("refund", "it costs money")]
        printed = run_python(
            """
            from test_sessions import Allow, shop
            session = shop(sys.argv[1], storage=sys.argv[1] + "/state.db").session("chat")
            while pending := session.pending_sync():
                batch = session.continue_batch_sync(pending[0].id, {call.id: Allow() for call in pending[0].calls})
            print(batch.results[0].text, session.export_store_sync())
            """,
            tmp_path,
        )
        assert printed == "300 {'kept': 1}"
        with pytest.raises(PtcError):
            session.continue_batch_sync(pending.id, {pending.calls[0].id: Allow()})
        session.delete_sync()
        assert session.export_store_sync() == {}
    assert Ledger(tmp_path).lines == ALL_WRITES


SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("sums", log_level="ERROR")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

server.run()
"""


def test_programs_call_mcp_servers_beside_functions(make, tmp_path):
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"sums": {"command": sys.executable, "args": ["-c", SERVER]}}}))
    runtime = make(double, config=config, mcp_servers={"absent": {"command": str(tmp_path / "absent")}})
    assert any("absent" in warning for warning in runtime.start_sync())
    step = runtime.run_sync("return tools.mcp__sums__add({ a: 1, b: await tools.double({ n: 2 }) })")
    assert step.value in (5, {"result": 5}), step.output
