"""An MCP server for the SQLite file that its argument names. Like many servers, it does not say which tools read."""

import json
import sqlite3
import sys
from contextlib import closing

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("database", log_level="WARNING")


def run(sql, parameters=(), *, may_write=False):
    """The rows of one statement as JSON, or the number of rows that it changed."""
    try:
        with closing(sqlite3.connect(sys.argv[1])) as database, database:
            database.row_factory = sqlite3.Row
            database.execute(f"PRAGMA query_only = {not may_write}")
            rows = [dict(row) for row in database.execute(sql, parameters)]
            return json.dumps({"changed": database.total_changes} if may_write else rows)
    except sqlite3.Error as error:
        raise ToolError(str(error)) from error


@server.tool(structured_output=False)
def list_tables() -> str:
    """List the tables of the SQLite database, as JSON."""
    return run("SELECT name FROM sqlite_schema WHERE type = 'table'")


@server.tool(structured_output=False)
def describe_table(table: str) -> str:
    """List the columns of a table with their types, as JSON."""
    return run("SELECT name, type FROM pragma_table_info(?)", [table])


@server.tool(structured_output=False)
def read_query(sql: str) -> str:
    """Run one SELECT statement, and return its rows as a JSON array of objects."""
    return run(sql)


@server.tool(structured_output=False)
def write_query(sql: str) -> str:
    """Run one statement that changes the database, such as CREATE TABLE, INSERT or UPDATE."""
    return run(sql, may_write=True)


server.run()
