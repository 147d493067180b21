"""The runtime and its scopes."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python
from typing_extensions import Self

from . import _protocol as wire
from ._blocking import blocking
from ._connection import present
from ._hooks import AfterCall, Approver, Hooks, Listener, Policy
from ._link import Link
from ._registry import Registry, ToolLike, as_list
from ._results import Step
from ._session import Session

Path = str | os.PathLike[str]


class Scope(Registry):
    """Its own tools and those of the scope around it, less what it hides. `Runtime` is the outermost one."""

    def __init__(self, link: Link, parent: "Scope | None", hooks: Hooks) -> None:
        super().__init__(link, parent)
        self._hooks = hooks

    def scope(
        self,
        tools: Iterable[ToolLike] = (),
        *,
        hide: Iterable[str] = (),
        only: Iterable[str] | None = None,
        direct: Iterable[str] | None = None,
        mode: wire.Mode | None = None,
    ) -> "Scope":
        """Makes a scope inside this one.

        Args:
            tools: Its own tools.
            hide: Globs of tools to hide.
            only: Globs of the only tools to show.
            direct: Globs of tools that the model may also call without a program.
            mode: Whether the model calls `run_code` ("ptc"), the tools ("native") or both.
        """
        scope = Scope(self._link, self, self._hooks)
        scope._rules = present(
            hide=as_list(hide) or None,
            only=None if only is None else as_list(only),
            direct=None if direct is None else as_list(direct),
            mode=mode,
        )
        scope.add(*tools)
        return scope

    def session(
        self,
        id: str | None = None,
        *,
        context: Any = None,
        limits: Mapping[str, Any] | None = None,
        user: str | None = None,
        approver: Approver | None = None,
        on_event: Listener | None = None,
    ) -> Session:
        """Opens a conversation in this scope.

        Args:
            id: The name under which storage keeps it, so that any process with the same storage can open it.
            context: Any value, which tools and hooks get as `context`.
            limits: Limits that are tighter than the runtime's.
            user: Labels its runs in the history.
            approver: Takes the place of the runtime's.
            on_event: Takes the place of the runtime's.
        """
        hooks = self._hooks
        if approver or on_event or context is not None:
            approver, on_event = approver or hooks.approver, on_event or hooks.on_event
            hooks = replace(hooks, approver=approver, on_event=on_event, context=context)
        limits = dict(limits) if limits else None
        return Session(self, present(id=id, scope=self._number, limits=limits, user=user), hooks)

    async def run(self, code: str, *, on_event: Listener | None = None) -> Step:
        """Runs one program in a session of its own."""
        return await self.session()._run(code, {"oneShot": True}, on_event)

    run_sync = blocking(run)


class Runtime(Scope):
    """The tools, the settings and a `ptc` process. Make one for the application.

    The process starts when it is first needed, and again after a crash or a fork.

    Args:
        tools: Tools, or plain functions.
        config: One or more configuration files.
        mcp_servers: MCP servers by name, as under `mcpServers` in a configuration file.
        storage: The path of a SQLite file or a `postgres://` URL. Without it, sessions are kept in memory.
        limits: As under `limits` in a configuration file, such as `{"timeout": "30s"}`.
        settings: Any other keys of a configuration file.
        modules: The source of modules that programs can import, by file name.
        policy: Decides on each call, `run_code` and `tool_help` included.
        approver: Answers for the calls that need approval.
        after_call: Sees each result before a program or the model does.
        on_event: Is told what happens, on the caller's event loop.
        binary: The `ptc` executable to use in place of the package's own.
    """

    def __init__(
        self,
        tools: Iterable[ToolLike] = (),
        *,
        config: Path | Iterable[Path] = (),
        mcp_servers: Mapping[str, Any] | None = None,
        storage: Path | None = None,
        limits: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        modules: Mapping[str, str] | None = None,
        policy: Policy | None = None,
        approver: Approver | None = None,
        after_call: AfterCall | None = None,
        on_event: Listener | None = None,
        binary: Path | None = None,
    ) -> None:
        named = present(mcpServers=mcp_servers, storage=storage, limits=limits)
        setup: wire.Setup = present(
            config=[os.fspath(path) for path in ([config] if isinstance(config, str | os.PathLike) else config)],
            settings=to_jsonable_python({**(settings or {}), **named}),
            modules=None if modules is None else dict(modules),
            after=after_call is not None,
        )
        link = Link(setup, None if binary is None else os.fspath(binary))
        super().__init__(link, None, Hooks(policy, approver, after_call, on_event))
        self.add(*tools)

    async def start(self) -> list[str]:
        """Starts `ptc` and its MCP servers now, and gives the warnings, which are also logged."""
        connection, started = await self._link.connect()
        await self._declare(connection)
        return list(started["warnings"])

    start_sync = blocking(start)

    def close(self) -> None:
        """Cancels what is under way, and waits for `ptc` and its servers to end. It also happens at exit."""
        self._link.close()

    async def aclose(self) -> None:
        """Like `close`, without blocking the event loop."""
        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        self.start_sync()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
