"""One conversation."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python

from . import _protocol as wire
from ._blocking import blocking
from ._callbacks import current_callback
from ._connection import Connection, Header, Reply, checked, new_id
from ._errors import ToolError
from ._exchange import Exchange
from ._hooks import Hooks, Listener
from ._json import dump, load
from ._registry import Registry
from ._results import (
    Batch,
    CallResult,
    CallSummary,
    ModelInput,
    PendingBatch,
    Step,
    StepError,
    ToolCall,
    ToolDefinition,
    read_pending_batch,
    read_result,
    read_step,
)
from ._tool import Tool
from ._values import Answer, write_answers


class Session:
    """One conversation: its stored values, its last program, and what waits for answers.

    Each async method has a blocking twin whose name ends in `_sync`. Any thread or event loop may use a session.
    """

    def __init__(self, registry: Registry, options: wire.SessionOptions, hooks: Hooks) -> None:
        self._opened: tuple[Connection, Reply] | None = None
        self._registry = registry
        self._options = options
        self._hooks = hooks
        self._number = new_id()
        self._exchanges: set[Exchange] = set()
        self._cancellations = 0

    async def model_input(self) -> ModelInput:
        """The instructions for the system prompt, and the tools for the model's API."""
        reply = await self._ask({"type": "describe", "id": new_id(), "session": self._number})
        tools = [ToolDefinition(tool["name"], tool["description"], tool["inputSchema"]) for tool in reply["tools"]]
        return ModelInput(reply["instructions"], tools)

    async def execute(self, calls: Iterable[ToolCall], *, on_event: Listener | None = None) -> Batch:
        """Executes the calls of a model's turn, `run_code` among them."""
        sent: list[wire.ToolCall] = [{"id": call.id, "name": call.name, "arguments": _text(call)} for call in calls]
        reply = await self._exchange(
            lambda id, options: {
                "type": "execute",
                "id": id,
                "session": self._number,
                "calls": sent,
                "options": options,
            },
            on_event,
        )
        if reply["type"] == "lost":
            error = ToolError(_account(reply), code="ABORTED", outcome_unknown=True)
            return Batch([CallResult(call["id"], call["name"], "unknown", error.message, error=error) for call in sent])
        return _read_batch(reply)

    async def run(self, code: str, *, resume: bool = False, on_event: Listener | None = None) -> Step:
        """Runs a program. With `resume`, it reuses the finished calls of the session's last failed run."""
        return await self._run(code, {"resume": resume}, on_event)

    async def _run(self, code: str, extra: wire.RunOptions, on_event: Listener | None) -> Step:
        reply = await self._exchange(
            lambda id, options: {
                "type": "run",
                "id": id,
                "session": self._number,
                "code": code,
                "options": options | extra,
            },
            on_event,
        )
        return _read_step(reply)

    async def check(self, code: str) -> Step:
        """Checks a program's syntax and the calls that it is certain to make, without running it."""
        return _read_step(await self._ask({"type": "check", "id": new_id(), "session": self._number, "code": code}))

    async def pending(self) -> list[PendingBatch]:
        """The batches that wait for answers."""
        reply = await self._ask({"type": "pending", "id": new_id(), "session": self._number})
        _show_effective(reply, self._registry._snapshot())
        return [read_pending_batch(batch) for batch in reply["batches"]]

    async def continue_batch(
        self, batch: str, answers: Mapping[str, Answer], *, on_event: Listener | None = None
    ) -> Batch:
        """Goes on with the batch of this id, exactly once, given answers by its pending calls' ids."""
        written = write_answers(answers)
        reply = await self._exchange(
            lambda id, options: {
                "type": "continue_batch",
                "id": id,
                "session": self._number,
                "batch": batch,
                "answers": written,
                "options": options,
            },
            on_event,
        )
        if reply["type"] == "lost":  # The batch's calls are not known here, so there can be no result for each.
            reply = {**reply, "message": _account(reply)}
        return _read_batch(checked(reply))

    async def continue_run(
        self, state: str, answers: Mapping[str, Answer], *, on_event: Listener | None = None
    ) -> Step:
        """Goes on from a `Suspended.state`, given answers by its pending calls' ids. Any process can."""
        written = write_answers(answers)
        reply = await self._exchange(
            lambda id, options: {
                "type": "continue_run",
                "id": id,
                "session": self._number,
                "state": state,
                "answers": written,
                "options": options,
            },
            on_event,
        )
        return _read_step(reply)

    async def export_store(self) -> dict[str, Any]:
        """What programs have stored."""
        reply = await self._ask({"type": "export_store", "id": new_id(), "session": self._number})
        return {key: load(text) for key, text in reply["values"].items()}

    async def import_store(self, values: Mapping[str, Any]) -> None:
        """Adds values for programs to load."""
        texts = {key: dump(value).decode() for key, value in values.items()}
        await self._ask({"type": "import_store", "id": new_id(), "session": self._number, "values": texts})

    async def delete(self) -> None:
        """Deletes all that storage keeps of the session."""
        await self._ask({"type": "delete", "id": new_id(), "session": self._number})

    def cancel(self) -> None:
        """Cancels the batches and programs under way, from any thread. Each returns with what it had done."""
        self._cancellations += 1
        for exchange in self._exchanges.copy():
            exchange.cancel()

    model_input_sync = blocking(model_input)
    execute_sync = blocking(execute)
    run_sync = blocking(run)
    check_sync = blocking(check)
    pending_sync = blocking(pending)
    continue_batch_sync = blocking(continue_batch)
    continue_run_sync = blocking(continue_run)
    export_store_sync = blocking(export_store)
    import_store_sync = blocking(import_store)
    delete_sync = blocking(delete)

    async def _open(self) -> tuple[Connection, Reply]:
        """Queues `open` if it is needed, so that it goes out with the request. Only a refusal gets a reply."""
        link = self._registry._link
        connection, _ = await link.connect()
        await self._registry._declare(connection)
        with link.lock:
            if self._opened is None or self._opened[0] is not connection:
                id = self._number  # Numbers are unique, so this one can name the request too.
                quiet: wire.FromHost = {
                    "type": "open",
                    "id": id,
                    "session": id,
                    "options": self._options,
                    "quiet": True,
                }
                self._opened = connection, connection.ask(quiet)
            return self._opened

    async def _ask(self, message: wire.FromHost) -> Header:
        connection, refusal = await self._open()
        reply = await connection.wait(connection.ask(message))
        return _checked(reply, refusal)

    async def _exchange(
        self, message: Callable[[int, wire.RunOptions], wire.FromHost], on_event: Listener | None
    ) -> Header:
        cancellations = self._cancellations
        connection, refusal = await self._open()
        hooks = replace(self._hooks, on_event=on_event) if on_event else self._hooks
        options: wire.RunOptions = {}
        if hooks.policy:
            options["policy"] = ["*"]
        if hooks.approver:
            options["approver"] = True
        if hooks.on_event:
            options["events"] = True
        parent = current_callback.get()
        if parent and parent.connection is connection and parent.id in connection.callbacks:
            options["parent"] = parent.id
        tools = self._registry._snapshot()
        exchange = Exchange(connection, hooks, tools)
        self._exchanges.add(exchange)
        if cancellations != self._cancellations:
            exchange.cancel()
        try:
            reply = await exchange.run(message(exchange.id, options))
        finally:
            self._exchanges.discard(exchange)
        if reply["type"] == "lost":
            return {**reply, "writes": exchange.writes()}
        _show_effective(reply, tools)
        return _checked(reply, refusal)

    def __del__(self) -> None:
        if self._opened:
            self._opened[0].release(self._number, {"type": "release", "sessions": [self._number]})


def _checked(reply: Header, refusal: Reply) -> Header:
    """If the session could not be opened, that is the cause of a failure."""
    return checked((refusal.header or reply) if reply["type"] == "failed" else reply)


def _show_effective(reply: Header, tools: Mapping[str, Tool]) -> None:
    """Gives a reply's pending calls the arguments that hooks see."""
    lists = [batch["calls"] for batch in (reply.get("pending"), *reply.get("batches", [])) if batch]
    outcomes = reply.get("step"), *reply.get("results", [])
    lists += [outcome["suspended"]["pending"] for outcome in outcomes if outcome and outcome.get("suspended")]
    for calls in lists:
        for call in calls:
            if tool := tools.get(call["tool"]):
                call["arguments"] = json.dumps(tool._effective(call["arguments"]))


def _text(call: ToolCall) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments, default=to_jsonable_python)


def _read_batch(reply: Header) -> Batch:
    pending = reply.get("pending")
    return Batch([read_result(result) for result in reply["results"]], read_pending_batch(pending) if pending else None)


def _read_step(reply: Header) -> Step:
    if reply["type"] == "lost":
        return Step(False, _account(reply), error=StepError("crashed", reply["message"]), calls=reply["writes"])
    return read_step(reply["step"])


def _account(lost: Header) -> str:
    """What the model is told if `ptc` has died."""
    writes: list[CallSummary] = lost["writes"]
    lines = [f"Error: {lost['message']}."]
    for status, label in (("ok", "Writes that finished"), ("unknown", "Writes with outcome unknown")):
        if counts := Counter(write.tool for write in writes if write.status == status):
            lines.append(f"{label}: {', '.join(f'{tool} ({count})' for tool, count in counts.items())}.")
    lines.append("Calls to MCP servers may have taken effect too. Check before you repeat any write.")
    return "\n".join(lines)
