"""Functions as tools: schemas, values and failures."""

import asyncio
import contextvars
import enum
import functools
import threading
from dataclasses import dataclass
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from ptc_host import Call, Image, PtcError, Tool, ToolError, tool
from pydantic import BaseModel, Field, field_validator
from support import DOT, PATIENCE


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Item:
    colour: Colour
    due: date


class Order(BaseModel):
    order_id: int = Field(alias="orderId")
    placed: datetime
    total: Decimal
    parts: list["Order"] = []


def echo(value):
    return value


def failure(runtime, call):
    step = runtime.run_sync(f"try {{ await {call} }} catch (e) {{ return [e.code, e.message, e.data ?? null] }}")
    assert step.ok, step.output
    return step.value


@pytest.mark.parametrize(
    "docstring",
    [
        "Finds orders.\n\nArgs:\n    customer: Whose orders.\n\nReturns:\n    Newest first.",
        "Finds orders.\n\n:param customer: Whose orders.\n:returns: Newest first.",
        "Finds orders.\n\nParameters\n----------\ncustomer : str\n    Whose orders.\n\nReturns\n-------\nlist\n    Newest first.",
    ],
)
def test_the_sdk_comes_from_annotations_and_the_docstring(make, docstring):
    def orders(customer: str, call: Call, limit: Annotated[int, Field(le=100)] = 20) -> list[Literal["a", "b"]]: ...

    orders.__doc__ = docstring
    sdk = make(orders).session().model_input_sync().instructions
    assert "customer:string // Whose orders." in sdk
    assert "limit?:int // default 20, <=100" in sdk.replace("(", "").replace(")", "")
    assert 'Promise<("a"|"b")[]>' in sdk
    assert "Finds orders." in sdk and "Newest first." in sdk
    assert sdk.count("Whose orders.") == 1
    assert "call:" not in sdk


def test_arguments_and_results_are_converted(make):
    def place(item: Item, at: datetime, tags: set[str], size: tuple[int, int]) -> Order:
        assert (item, tags, size) == (Item(Colour.RED, date(2026, 1, 5)), {"x"}, (1, 2))
        assert at == datetime(2026, 1, 1, tzinfo=timezone.utc)
        return Order(orderId=7, placed=at, total=Decimal("1.10"))

    step = make(place).run_sync(
        "return tools.place({ item: { colour: 'red', due: '2026-01-05' }, at: new Date('2026-01-01'), tags: ['x'], size: [1, 2] })"
    )
    assert step.value == {"orderId": 7, "placed": "2026-01-01T00:00:00Z", "total": "1.10", "parts": []}, step.output


def test_a_result_needs_no_annotation(make):
    def item():
        return {"item": Item(Colour.BLUE, date(2026, 1, 5)), "ids": (n for n in range(2))}

    assert make(item).run_sync("return tools.item()").value == {
        "item": {"colour": "blue", "due": "2026-01-05"},
        "ids": [0, 1],
    }


def test_every_kind_of_callable_works(make):
    class Shop:
        def __init__(self, name):
            self.name = name

        def plain(self, n: int = Field(2, ge=1)) -> str:
            return self.name * n

        @tool(read_only=True)
        async def decorated(self) -> str:
            return self.name

        async def __call__(self, json: int, /, _x: int, *, model_config: int = 1) -> int:
            return json + _x + model_config

    def scoped(user: str, n: int) -> str:
        return f"{user}{n}"

    def anything(**fields):
        return fields

    @functools.wraps(Shop.__call__)
    def hidden(*args, **kwargs):
        return Shop.__call__(*args, **kwargs)

    shop = Shop("s")
    runtime = make(
        shop.plain,
        shop.decorated,
        tool(shop, name="add"),
        tool(functools.partial(hidden, shop), name="hidden"),
        functools.partial(scoped, user="ada"),
        anything,
        Tool("raw", "", {"type": "object"}, lambda arguments, call: arguments["a"]),
    )
    step = runtime.run_sync("""return [await tools.plain(), await tools.decorated(), await tools.add({ json: 1, _x: 2 }),
        await tools.hidden({ json: 2, _x: 2 }), await tools.scoped({ n: 1 }), await tools.anything({ a: 1 }),
        await tools.raw({ a: 9 })]""")
    assert step.value == ["ss", "s", 4, 5, "ada1", {"a": 1}, 9], step.output
    assert not runtime.run_sync("await tools.scoped({ n: 1, user: 'root' })").ok
    assert tool(scoped)("a", 1) == "a1"


def test_a_function_keeps_its_own_defaults(make):
    table, missing = {}, object()

    def save(
        key: str = "a", /, table: dict = table, most: float = float("inf"), other=missing, call: Call | None = None
    ):
        table[key] = (most, other, type(call))

    assert make(save).run_sync("await tools.save()").ok
    assert table == {"a": (float("inf"), missing, Call)}


def test_a_function_that_cannot_be_a_tool_is_refused_by_name():
    def spread(*values: int): ...
    def locked(lock: threading.Event): ...
    def unknown(value: "Missing"): ...  # noqa: F821

    for function in (spread, locked, unknown):
        with pytest.raises(TypeError, match=f"cannot make a tool of {function.__name__}"):
            tool(function)
    with pytest.raises(TypeError, match="has no name"):
        tool(lambda: 1)
    with pytest.raises(TypeError, match="readonly"):
        tool(echo, readonly=True)


def test_large_integers_stay_exact(make):
    def successor(n: int) -> int:
        return n + 1

    step = make(successor).run_sync("const n = await tools.successor({ n: 9007199254740992n }); return [n, typeof n]")
    assert step.value == [2**53 + 1, "bigint"]


def test_text_passes_unchanged(make):
    text = "tab\t newline\n nul\0 \u2028 é 😀"

    def same(value: str) -> bool:
        return value == text

    runtime = make(same, tool(lambda: text, name="give"))
    assert runtime.run_sync("const value = await tools.give(); return [value, await tools.same({ value })]").value == [
        text,
        True,
    ]
    assert runtime.run_sync("return '\ud800'.length").value == 1
    assert runtime.run_sync(r"return '\ud800'").ok


def test_large_values_pass_both_ways(make):
    step = make(echo).run_sync("return (await tools.echo({ value: 'é'.repeat(8e6) })).length")
    assert step.value == 8_000_000


def loop():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize("result", [float("nan"), [float("inf")], "\ud800", object(), loop(), b"\xff"], ids=type)
def test_a_result_that_is_not_json_fails_its_call_and_counts_as_done(make, result):
    runtime = make(tool(lambda: result, name="give"))
    assert failure(runtime, "tools.give()")[0] == "INVALID_OUTPUT"
    assert runtime.run_sync("await tools.give()").calls[0].status == "ok"


class Reading(BaseModel, frozen=True):
    mean: float | None = None
    extra: Any = None


@dataclass
class Sample:
    mean: float | None


NAN = float("nan")
TOO_LARGE = "is an integer of more than 64 bits, which must be given as text"


@pytest.mark.parametrize(
    ("annotation", "result", "fault"),
    [
        (int, 2**64, f"it {TOO_LARGE}"),
        (Any, {"ids": [1, -(2**63) - 1]}, f"ids[1] {TOO_LARGE}"),
        (Reading, Reading(extra=10**30), f"extra {TOO_LARGE}"),
        (Any, {"a": [None, NAN]}, "a[1] is NaN"),
        (list[Reading], [Reading(), Reading(mean=NAN)], "[1].mean is NaN"),
        (Any, {"a": Reading(extra={"b": float("-inf")})}, "a.extra.b is -Infinity"),
        (Any, iter([Reading(mean=NAN)]), "[0].mean is NaN"),
        (set[Reading], {Reading(mean=NAN)}, "[0].mean is NaN"),
        (Sample, Sample(NAN), "mean is NaN"),
    ],
)
def test_a_number_that_would_change_fails_its_call_with_its_path(make, annotation, result, fault):
    def give() -> annotation:
        return result

    step = make(give).run_sync("return tools.give().catch((e) => `${e.code} ${e.message}`)")
    assert step.value.startswith("INVALID_OUTPUT")
    assert step.value.endswith(f"JSON: {fault}")
    assert step.calls[0].status == "ok"


def test_values_that_only_resemble_such_numbers_pass(make):
    class Private(BaseModel):
        hidden: float = Field(NAN, exclude=True)
        shown: None = None

    values = [2**64 - 1, -(2**63), 1e300, f"[{10**30},NaN,Infinity]"]
    runtime = make(tool(lambda: [*values, Private(), {Reading()}], name="give"))
    assert runtime.run_sync("return tools.give()").value == [*values, {"shown": None}, [{"mean": None, "extra": None}]]


def test_a_result_must_fit_its_annotation(make):
    def count() -> int:
        return "many"

    def mean() -> float | None:
        return float("nan")

    runtime = make(count, mean)
    assert failure(runtime, "tools.count()")[0] == "INVALID_OUTPUT"
    assert failure(runtime, "tools.mean()")[0] == "INVALID_OUTPUT"


def test_a_validator_refuses_arguments(make):
    class Even(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def is_even(cls, n):
            if n % 2:
                raise ValueError("it is odd")
            return n

    def take(even: Even):
        pytest.fail("it ran")

    code, message, _ = failure(make(take), "tools.take({ even: { n: 1 } })")
    assert code == "INVALID_ARGS" and "even.n" in message and "it is odd" in message


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (KeyError("order"), ["TOOL_ERROR", "KeyError: 'order'", None]),
        (ValueError("\ud800"), ["TOOL_ERROR", "ValueError: \ufffd", None]),
        (ToolError("sold out", data={"left": 0}), ["TOOL_ERROR", "sold out", {"left": 0}]),
        (SystemExit(3), ["TOOL_ERROR", "the tool was stopped by SystemExit", None]),
        (asyncio.CancelledError(), ["TOOL_ERROR", "the tool was stopped by CancelledError", None]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_exception_fails_one_call(make, is_async, error, expected):
    def fail():
        raise error

    async def fail_later():
        raise error

    runtime = make(tool(fail_later if is_async else fail, name="fail", read_only=True))
    assert failure(runtime, "tools.fail()") == expected
    assert runtime.run_sync("return 1").value == 1


def test_a_tool_knows_its_call_and_shows_images(make):
    def draw(call: Call) -> list[str]:
        call.images.append(Image("image/gif", DOT))
        return [call.context, call.session_id, call.idempotency_key]

    step = make(draw).session("chat", context="ada").run_sync("return [await tools.draw(), await tools.draw()]")
    first, second = step.value
    assert first[:2] == ["ada", "chat"] and first[2] != second[2]
    assert step.images[0] == Image("image/gif", DOT)


async def test_context_variables_reach_tools_and_hooks(make):
    user = contextvars.ContextVar("user")

    def blocking() -> str:
        name = user.get()
        user.set("changed")
        return name

    async def awaiting() -> str:
        return user.get()

    runtime = make(blocking, awaiting, policy=lambda request: user.get() == request.context)

    async def run(name):
        user.set(name)
        return (
            await runtime.session(context=name).run("return [await tools.blocking(), await tools.awaiting()]")
        ).value

    assert await asyncio.gather(run("ada"), run("bob")) == [["ada", "ada"], ["bob", "bob"]]


def test_blocking_reads_overlap(make):
    barrier = threading.Barrier(5, timeout=PATIENCE)
    runtime = make(tool(lambda: barrier.wait(), name="meet", read_only=True))
    step = runtime.run_sync("return (await Promise.all([1, 2, 3, 4, 5].map(() => tools.meet()))).sort()")
    assert step.value == [0, 1, 2, 3, 4]


def test_a_tool_that_ptc_refuses_is_reported_until_it_is_removed(make):
    runtime = make(echo)
    assert runtime.run_sync("return 1").ok
    runtime.add(tool(echo, name="run_code"))
    for _ in range(2):
        with pytest.raises(PtcError, match="reserved"):
            runtime.run_sync("return 1")
    runtime.remove("run_code")
    assert runtime.run_sync("return tools.echo({ value: 2 })").value == 2
    with pytest.raises(ValueError, match="already has"):
        runtime.add(echo)
