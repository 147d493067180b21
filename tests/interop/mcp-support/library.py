"""Usage: library.py NAME. A stdio server with resources and a prompt, but no tools. Each text names the server."""

import sys

from mcp.server import MCPServer

name = sys.argv[1]
server = MCPServer(name)


@server.resource("notes://index")
def index() -> str:
    return f"the index of {name}"


@server.resource(f"notes://{name}/{{page}}")
def read_page(page: str) -> str:
    return f"page {page} of {name}"


@server.prompt()
def greet(person: str) -> str:
    return f"{name} greets {person}"


server.run()
