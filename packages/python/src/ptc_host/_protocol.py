# Generated from src/embed/protocol by `PTC_GENERATE=1 cargo test --test it embed::generated`.
# ruff: noqa
# fmt: off

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from typing_extensions import NotRequired, TypedDict

VERSION = 1

class StartMessage(TypedDict):
    """The first request. Its reply is `started`."""
    type: Literal["start"]
    id: int
    version: int
    setup: Setup

class ScopeMessage(TypedDict):
    """Changes a scope or, with `parent`, makes one under a new number. Its reply is `done`."""
    type: Literal["scope"]
    id: int
    scope: int
    parent: NotRequired[int]
    change: ScopeChange

class OpenMessage(TypedDict):
    """Opens a session under a new number. Its reply is `done`."""
    type: Literal["open"]
    id: int
    session: int
    options: SessionOptions
    # Whether to reply only with `failed`, so that a host which sends a run next is woken only once.
    quiet: NotRequired[bool]

class DescribeMessage(TypedDict):
    """Asks what the model is told. Its reply is `model_input`."""
    type: Literal["describe"]
    id: int
    session: int

class ExecuteMessage(TypedDict):
    """Executes a model's calls. Its reply is `results`."""
    type: Literal["execute"]
    id: int
    session: int
    calls: list[ToolCall]
    options: RunOptions

class RunMessage(TypedDict):
    """Runs a program. Its reply is `step`."""
    type: Literal["run"]
    id: int
    session: int
    code: str
    options: RunOptions

class CheckMessage(TypedDict):
    """Checks a program without running it. Its reply is `step`."""
    type: Literal["check"]
    id: int
    session: int
    code: str

class ContinueRunMessage(TypedDict):
    """Goes on from the `state` of a suspended program, given answers by call id. Its reply is `step`."""
    type: Literal["continue_run"]
    id: int
    session: int
    state: str
    answers: dict[str, Answer]
    options: RunOptions

class ContinueBatchMessage(TypedDict):
    """Goes on with a pending batch, exactly once, given answers by call id. Its reply is `results`."""
    type: Literal["continue_batch"]
    id: int
    session: int
    batch: str
    answers: dict[str, Answer]
    options: RunOptions

class PendingMessage(TypedDict):
    """Lists a session's pending batches. Its reply is `batches`."""
    type: Literal["pending"]
    id: int
    session: int

class ExportStoreMessage(TypedDict):
    """Reads what programs have stored. Its reply is `store`."""
    type: Literal["export_store"]
    id: int
    session: int

class ImportStoreMessage(TypedDict):
    """Adds values for programs to load. Its reply is `done`."""
    type: Literal["import_store"]
    id: int
    session: int
    values: dict[str, JsonText]

class DeleteMessage(TypedDict):
    """Deletes all that is kept of a session. Its reply is `done`."""
    type: Literal["delete"]
    id: int
    session: int

class CancelMessage(TypedDict):
    """A notice that cancels the request `id`, which still gets its reply."""
    type: Literal["cancel"]
    id: int

class ReleaseMessage(TypedDict):
    """A notice that the host has no more use for these numbers. Requests under way are not affected."""
    type: Literal["release"]
    scopes: NotRequired[list[int]]
    sessions: NotRequired[list[int]]

class ReturnMessage(TypedDict):
    """Replies to `call` or `after` with the result in the body."""
    type: Literal["return"]
    id: int
    images: NotRequired[list[Image]]

class ThrowMessage(TypedDict):
    """Replies to any callback with a failure. From a hook other than `after`, it denies the call."""
    type: Literal["throw"]
    id: int
    error: Failure

class WaitMessage(TypedDict):
    """Replies to `call` by leaving it pending. The body is a state, which comes back with the answer."""
    type: Literal["wait"]
    id: int
    reason: str

class AllowMessage(TypedDict):
    """Replies to `policy` or `approve`: the call may run. Replies to `after`: the result stays as it is."""
    type: Literal["allow"]
    id: int

class DenyMessage(TypedDict):
    """Replies to `policy` or `approve`: the call may not run."""
    type: Literal["deny"]
    id: int
    reason: str

class AskMessage(TypedDict):
    """Replies to `policy`: the call needs approval."""
    type: Literal["ask"]
    id: int
    reason: NotRequired[str]

class LaterMessage(TypedDict):
    """Replies to `approve`: the call is left pending."""
    type: Literal["later"]
    id: int

class Setup(TypedDict):
    """The settings of the runtime."""
    # The paths of configuration files.
    config: NotRequired[list[str]]
    # Keys of a configuration file, such as `limits`, `storage` or `mcpServers`. They are read after the files.
    settings: NotRequired[dict[str, Any]]
    # The source of modules that programs can import, by file name, in place of the configured folder.
    modules: NotRequired[dict[str, str]]
    # Whether every result goes to the host's `after` callback.
    after: NotRequired[bool]

class ScopeChange(TypedDict):
    """Changes to a scope. If one of them is refused, none is made."""
    # The names of the scope's own tools to remove, before any is added.
    remove: NotRequired[list[str]]
    add: NotRequired[list[Tool]]
    toolsets: NotRequired[list[Toolset]]
    # Globs of tools to hide.
    hide: NotRequired[list[str]]
    # Globs of the only tools to show.
    only: NotRequired[list[str]]
    # Globs of tools that the model may also call without a program.
    direct: NotRequired[list[str]]
    mode: NotRequired[Mode]

class Tool(TypedDict):
    """One of the host's tools."""
    # Any number by which the host knows the tool. Without one the tool is external: its calls are left pending.
    key: NotRequired[int]
    name: str
    description: str
    inputSchema: Any
    outputSchema: NotRequired[Any]
    # The default is `exclusive`.
    access: NotRequired[Access]
    timeoutMs: NotRequired[int]
    toolset: NotRequired[str]

Access: TypeAlias = Literal["read_only", "parallel", "exclusive"]

class Toolset(TypedDict):
    """A named group of tools."""
    name: str
    description: str
    # Longer advice, which `tool_help` gives on request.
    instructions: NotRequired[str]

Mode: TypeAlias = Literal["native", "ptc", "both"]

class SessionOptions(TypedDict):
    """The settings of a session."""
    # The id under which storage keeps the session. Without one, it gets a random id.
    id: NotRequired[str]
    # The default is 0, the runtime's own scope.
    scope: NotRequired[int]
    # Keys as under `limits` in a configuration file. They can only tighten the runtime's limits.
    limits: NotRequired[dict[str, Any]]
    # Labels the session's runs in the history.
    user: NotRequired[str]

class ToolCall(TypedDict):
    """A call as the model sent it."""
    id: str
    name: str
    # JSON text, which may be malformed.
    arguments: str

class RunOptions(TypedDict):
    """The settings of one batch or one run."""
    # Globs of the tools whose calls go to the host's `policy` callback. `*` includes `run_code` and `tool_help`.
    policy: NotRequired[list[str]]
    # Whether calls that need approval go to the host's `approve` callback. If not, they are denied.
    approver: NotRequired[bool]
    # Whether the host gets events.
    events: NotRequired[bool]
    # The id of the `call` callback that this request is made from, as by a sub-agent.
    parent: NotRequired[int]
    maxParallelCalls: NotRequired[int]
    # Whether the program reuses the results of the session's last failed run.
    resume: NotRequired[bool]
    # Whether this is the session's only step, so that the output does not suggest `load` or edits.
    oneShot: NotRequired[bool]

class ApproveAnswer(TypedDict):
    """The call may run."""
    type: Literal["approve"]

class DenyAnswer(TypedDict):
    """The call may not run."""
    type: Literal["deny"]
    reason: str

class ResultAnswer(TypedDict):
    """The result of an external tool."""
    type: Literal["result"]
    value: JsonText

class ErrorAnswer(TypedDict):
    """The failure of an external tool."""
    type: Literal["error"]
    error: Failure

# A string that holds one JSON value.
JsonText: TypeAlias = str

class Failure(TypedDict):
    """Why a call failed."""
    # What the model reads.
    message: str
    # The default is `TOOL_ERROR`.
    code: NotRequired[ErrorCode]
    # Details for a program.
    data: NotRequired[JsonText]
    # Whether the work may have been done all the same.
    outcomeUnknown: NotRequired[bool]

ErrorCode: TypeAlias = Literal["UNKNOWN_TOOL", "INVALID_ARGS", "DENIED", "TOOL_ERROR", "INVALID_OUTPUT", "TIMEOUT", "ABORTED", "ABORTED_BEFORE_DISPATCH"]

class Image(TypedDict):
    """An image for the model."""
    mimeType: str
    # The bytes, in base64.
    data: str

class StartedMessage(TypedDict):
    """The runtime is ready, and each MCP server has started or failed."""
    type: Literal["started"]
    id: int
    warnings: list[str]
    # Whether sessions are kept in a database, and so outlive the process.
    storage: bool

class DoneMessage(TypedDict):
    """The request succeeded."""
    type: Literal["done"]
    id: int

class FailedMessage(TypedDict):
    """The request failed. A program or a call that fails is not a failed request."""
    type: Literal["failed"]
    id: int
    message: str

class ModelInputMessage(TypedDict):
    """The text for the system prompt, and the tools that the model calls directly."""
    type: Literal["model_input"]
    id: int
    instructions: str
    tools: list[ToolDefinition]

class ResultsMessage(TypedDict):
    """One result for each call of the batch, in order."""
    type: Literal["results"]
    id: int
    results: list[CallResult]
    # Set if calls wait for answers.
    pending: NotRequired[PendingBatch]

class StepMessage(TypedDict):
    """The result of a program."""
    type: Literal["step"]
    id: int
    step: Step

class BatchesMessage(TypedDict):
    """The batches that wait for answers."""
    type: Literal["batches"]
    id: int
    batches: list[PendingBatch]

class StoreMessage(TypedDict):
    """The stored values."""
    type: Literal["store"]
    id: int
    values: dict[str, JsonText]

class CallMessage(TypedDict):
    """A callback to execute a tool. The body holds the validated arguments."""
    type: Literal["call"]
    id: int
    # The request on whose behalf the call is made.
    request: int
    # The `key` of the tool's definition.
    key: int
    callId: str
    sessionId: str
    # Unique to the call across sessions, and the same if the call is made again after a crash or a wait.
    idempotencyKey: str
    # Set if the tool replied `wait` to this call before.
    answered: NotRequired[Answered]

class PolicyMessage(TypedDict):
    """A callback to decide whether a call may run."""
    type: Literal["policy"]
    id: int
    request: int
    call: CallRequest

class ApproveMessage(TypedDict):
    """A callback to approve a call."""
    type: Literal["approve"]
    id: int
    request: int
    call: CallRequest

class AfterMessage(TypedDict):
    """A callback to review what a call gave. The body holds the result, unless there is an `error`."""
    type: Literal["after"]
    id: int
    request: int
    call: CallRequest
    status: CallStatus
    error: NotRequired[Failure]
    images: list[Image]

class AbortMessage(TypedDict):
    """A notice that the callback `id` should stop. A tool still has the grace period in which to reply."""
    type: Literal["abort"]
    id: int

class EventMessage(TypedDict):
    """A notice of something that happened. A request's events come before its reply."""
    type: Literal["event"]
    request: int
    event: Event

class ToolDefinition(TypedDict):
    """A tool as a model's API takes it."""
    name: str
    description: str
    inputSchema: dict[str, Any]

class CallResult(TypedDict):
    """The result of a model's call."""
    id: str
    tool: str
    status: CallStatus
    # The text for the model.
    text: str
    # Set if the call succeeded.
    value: NotRequired[JsonText]
    # Set if the model should be told that the call failed.
    error: NotRequired[Failure]
    images: list[Image]
    # The program of a pending `run_code` call.
    suspended: NotRequired[Suspended]

CallStatus: TypeAlias = Literal["ok", "error", "not_started", "interrupted", "unknown", "pending"]

class Suspended(TypedDict):
    """A program that waits for answers."""
    pending: list[PendingCall]
    # Opaque. It holds the program and its results, so keep it where only the host can read or write.
    state: str

class PendingCall(TypedDict):
    """A call that waits for an answer."""
    # The id under which the host gives the answer.
    id: str
    tool: str
    # An approval covers exactly these.
    arguments: JsonText
    needs: Need
    reason: NotRequired[str]
    # What the tool gave with `wait`, if that is why the call is pending.
    state: NotRequired[JsonText]
    idempotencyKey: str

Need: TypeAlias = Literal["approval", "result"]

class PendingBatch(TypedDict):
    """A batch that waits for answers."""
    id: str
    calls: list[PendingCall]

class Step(TypedDict):
    """The result of a program."""
    # Whether the program ran to its end.
    ok: bool
    # The text for the model.
    output: str
    # The returned value, if JSON can carry it.
    value: NotRequired[JsonText]
    error: NotRequired[StepError]
    calls: list[CallSummary]
    images: list[Image]
    # Set if the program waits for answers. It is then neither `ok` nor failed.
    suspended: NotRequired[Suspended]

class StepError(TypedDict):
    """Why a program failed."""
    kind: ErrorKind
    message: str
    line: NotRequired[int]
    column: NotRequired[int]

ErrorKind: TypeAlias = Literal["syntax", "preflight", "exception", "timeout", "memory", "limit", "stalled", "diverged", "aborted", "crashed"]

class CallSummary(TypedDict):
    """One call of a program."""
    id: str
    tool: str
    status: CallStatus
    # Whether the result came from an earlier run.
    reused: NotRequired[bool]

class Answered(TypedDict):
    """The state with which a tool replied `wait`, and the answer that has come since."""
    state: JsonText
    answer: Answer

class CallRequest(TypedDict):
    """A validated call, as a hook sees it."""
    id: str
    # The id of the step, if a program made the call.
    parentId: NotRequired[str]
    sessionId: str
    tool: str
    arguments: JsonText
    access: Access
    # Whether a resumed run will give the call its recorded result instead of executing it.
    reused: bool
    # Why the policy asks for approval.
    reason: NotRequired[str]
    # How many calls wait behind this one.
    queued: int

class StepStartEvent(TypedDict):
    """A program starts."""
    type: Literal["step_start"]
    session: str
    unixMs: int
    id: str

class StepEndEvent(TypedDict):
    """A program has ended, and so have its calls."""
    type: Literal["step_end"]
    session: str
    unixMs: int
    id: str
    ok: bool
    suspended: bool
    elapsedMs: float

class CallStartEvent(TypedDict):
    """A tool starts."""
    type: Literal["call_start"]
    session: str
    unixMs: int
    id: str
    parent: NotRequired[str]
    tool: str

class CallEndEvent(TypedDict):
    """A call has its result."""
    type: Literal["call_end"]
    session: str
    unixMs: int
    id: str
    parent: NotRequired[str]
    tool: str
    status: CallStatus
    elapsedMs: float

class ConsoleEvent(TypedDict):
    """A program printed something."""
    type: Literal["console"]
    session: str
    unixMs: int
    step: str
    text: str

class DroppedEvent(TypedDict):
    """The host fell behind, and missed events here."""
    type: Literal["dropped"]
    count: int

# A request, a notice, or the reply to a callback.
FromHost: TypeAlias = StartMessage | ScopeMessage | OpenMessage | DescribeMessage | ExecuteMessage | RunMessage | CheckMessage | ContinueRunMessage | ContinueBatchMessage | PendingMessage | ExportStoreMessage | ImportStoreMessage | DeleteMessage | CancelMessage | ReleaseMessage | ReturnMessage | ThrowMessage | WaitMessage | AllowMessage | DenyMessage | AskMessage | LaterMessage

# What a pending call was waiting for.
Answer: TypeAlias = ApproveAnswer | DenyAnswer | ResultAnswer | ErrorAnswer

# The reply to a request, a callback, or a notice.
ToHost: TypeAlias = StartedMessage | DoneMessage | FailedMessage | ModelInputMessage | ResultsMessage | StepMessage | BatchesMessage | StoreMessage | CallMessage | PolicyMessage | ApproveMessage | AfterMessage | AbortMessage | EventMessage

# Something that happened.
Event: TypeAlias = StepStartEvent | StepEndEvent | CallStartEvent | CallEndEvent | ConsoleEvent | DroppedEvent
