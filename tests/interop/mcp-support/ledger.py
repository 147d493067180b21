"""A stdio server on the official Python SDK, with exact integers, large results and a call that can be cancelled."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server import MCPServer

server = MCPServer("ledger")


@server.tool()
def successor(number: int) -> dict[str, int]:
    return {"number": number + 1}


@server.tool()
def entries(count: int) -> dict[str, list[int]]:
    return {"amounts": list(range(count))}


@server.tool()
async def wait() -> str:
    try:
        await asyncio.sleep(600)
    finally:
        Path(sys.argv[1]).write_text("cancelled")
    return "waited"


@server.tool()
def die() -> str:
    os._exit(1)


server.run()
