"""Usage: bench_python.py <ptc | ptc-blocking-tools | langchain-quickjs> <workload>. Mirrors bench_monty.py."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from python_host import ROWS, timing

Run = Callable[[], Awaitable[object]]


async def echo(**arguments: Any) -> Any:
    return arguments


async def rows(count: int) -> Any:
    return ROWS[:count]


def ptc(source: str, tools: dict[str, Callable[..., Any]]) -> Run:
    from ptc_host import Runtime, tool

    runtime = Runtime([tool(function, name=name, read_only=True) for name, function in tools.items()])

    async def run() -> object:
        return (await runtime.run(source)).value

    return run


def langchain_quickjs(source: str) -> Run:
    """Drives its interpreter as its middleware does with `mode="call"`, without the cost of an agent around it."""
    from langchain_core.tools import StructuredTool
    from langchain_quickjs._repl import _Registry
    from quickjs_rs import SourceTransform, transform_source

    tools = [StructuredTool(name=f.__name__, coroutine=f, args_schema={"type": "object"}) for f in (echo, rows)]
    registry = _Registry(512 << 20, 30, True, 64 << 20, max_ptc_calls=None, subagents_enabled=False)
    # It takes only JavaScript, so the types are stripped beforehand, outside the timing.
    script = f"JSON.stringify(await (async () => {{\n{source}\n}})())"
    script = transform_source("program.ts", script, flags=SourceTransform.SOURCE_TS | SourceTransform.STRIP_TYPESCRIPT)

    async def run() -> object:
        interpreter = registry.get("bench")
        interpreter.install_tools(tools)
        outcome = await interpreter.eval_async(script, outer_loop=asyncio.get_running_loop())
        registry.reset_repl("bench")
        assert outcome.error_type is None, outcome
        return json.loads(outcome.result)

    return run


PEERS: dict[str, Callable[[str], Run]] = {
    "ptc": lambda source: ptc(source, {"echo": echo, "rows": rows}),
    "ptc-blocking-tools": lambda source: ptc(
        source, {"echo": lambda **arguments: arguments, "rows": lambda count: ROWS[:count]}
    ),
    "langchain-quickjs": langchain_quickjs,
}

peer, workload = sys.argv[1:]
expected = json.loads(Path("workloads/expected.json").read_text())[workload]
result = asyncio.run(timing(PEERS[peer](Path(f"workloads/{workload}.ts").read_text()), expected))
print(json.dumps({"peer": peer, "workload": workload, **result}, separators=(",", ":")), flush=True)
os._exit(0)  # langchain-quickjs leaves a thread running
