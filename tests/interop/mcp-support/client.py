"""Usage: client.py MODE ROOT (URL | COMMAND...). Uses the gateway through the official client; prints what it saw."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

COMBINED = """
await tools.mcp__files__write_file({ path, content: "written" });
await tools.mcp__memory__create_entities({ entities: [{ name: "a", entityType: "test", observations: [] }] });
store("key", "a value");
return [
  (await tools.mcp__files__read_text_file({ path })).content,
  (await tools.mcp__memory__read_graph()).entities.length,
  await tools.mcp__all__echo({ message: "approved" }),
];
"""
SLOW = 'await tools["mcp__all__trigger-long-running-operation"]({ duration: 0.5, steps: 2 })'


async def main(mode, root, first, *rest):
    reports = []

    async def approve(_context, _params):
        return ElicitResult(action="accept", content={})

    async def note(progress, _total, _message):
        reports.append(progress)

    target = StdioServerParameters(command=first, args=list(rest)) if rest else first
    async with Client(target, mode=mode, elicitation_callback=approve) as client:

        async def run(code, **options):
            return await client.call_tool("run_code", {"code": code}, **options)

        combined = await run(f"const path = {json.dumps(root + '/note.txt')};{COMBINED}")
        await run(SLOW, progress_callback=note)
        seen = {
            "protocol": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "combined": combined.content[0].text,
            "blocks": [block.type for block in (await run('tools["mcp__all__get-tiny-image"]()')).content],
            "failed": (await run("throw new Error('no')")).is_error,
            "progressed": bool(reports),
            "kept": (await run("return load('key') ?? 'nothing'")).content[0].text,
        }
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
