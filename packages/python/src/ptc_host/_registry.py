"""Which tools a session sees."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any

from . import _protocol as wire
from ._connection import Connection, Reply, checked, new_id, present
from ._function import tool
from ._link import Link
from ._tool import Tool

ToolLike = Tool | Callable[..., Any]


def as_list(values: str | Iterable[str]) -> list[str]:
    """A lone string is one value, not one for each of its letters."""
    return [values] if isinstance(values, str) else list(values)


class Registry:
    """A scope's own tools and rules. A change applies from the next request, which raises if `ptc` refuses it."""

    def __init__(self, link: Link, parent: "Registry | None") -> None:
        self._link = link
        self._parent = parent
        self._number = new_id() if parent else 0
        self._tools: dict[str, Tool] = {}
        self._rules: wire.ScopeChange = {}
        # What the connection has been sent. The reply is that to the latest state, or None if there is a newer one.
        self._connection: Connection | None = None
        self._sent: set[str] = set()
        self._reply: Reply | None = None

    def add(self, *tools: ToolLike) -> None:
        """Adds tools, or plain functions as tools. They shadow outer tools of the same names."""
        made = [each if isinstance(each, Tool) else tool(each) for each in tools]
        with self._link.lock:
            merged = dict(self._tools)
            for each in made:
                if each.name in merged:
                    raise ValueError(f"this scope already has a tool named {each.name!r}")
                merged[each.name] = each
            self._tools, self._reply = merged, None

    def remove(self, name: str) -> None:
        """Removes one of this scope's own tools. Raises KeyError if it has none of this name."""
        with self._link.lock:
            rest = dict(self._tools)
            del rest[name]
            self._tools, self._reply = rest, None

    def add_toolset(self, name: str, description: str, instructions: str | None = None) -> None:
        """Describes the group of the tools that have this `toolset`. `tool_help` gives the instructions on request."""
        with self._link.lock:
            toolset: wire.Toolset = present(name=name, description=description, instructions=instructions)
            self._rules["toolsets"] = [*self._rules.get("toolsets", []), toolset]
            self._reply = None

    def hide(self, *patterns: str) -> None:
        """Hides the tools that match these globs. Inner scopes lose them too, but may add their own of those names."""
        with self._link.lock:
            self._rules["hide"] = [*(self._rules.get("hide") or []), *patterns]
            self._reply = None

    def _snapshot(self) -> ChainMap[str, Tool]:
        """The tools of this scope and those around it. A change replaces `_tools`, so it does not show here."""
        return self._parent._snapshot().new_child(self._tools) if self._parent else ChainMap(self._tools)

    def _hidden(self) -> list[str]:
        """The globs that this scope and those around it hide."""
        return [*(self._parent._hidden() if self._parent else []), *(self._rules.get("hide") or [])]

    async def _declare(self, connection: Connection) -> None:
        """Brings the connection up to date. No request goes ahead until the rules are known to be in force."""
        if self._parent:
            await self._parent._declare(connection)
        with self._link.lock:
            if self._connection is not connection:
                self._connection, self._sent, self._reply = connection, set(), None
                if self._parent:
                    new, parent = self._number, self._parent._number
                    connection.ask({"type": "scope", "id": new_id(), "scope": new, "parent": parent, "change": {}})
            if self._reply is None:
                change = self._rules.copy()
                change["remove"] = list(self._sent)
                change["add"] = [each.definition for each in self._tools.values()]
                self._reply = connection.ask({"type": "scope", "id": new_id(), "scope": self._number, "change": change})
                # If the change is refused, the earlier tools are still there to be removed.
                self._sent.update(self._tools)
            reply = self._reply
        checked(await connection.wait(reply))

    def __del__(self) -> None:
        if self._parent and self._connection:
            self._connection.release(self._number, {"type": "release", "scopes": [self._number]})
