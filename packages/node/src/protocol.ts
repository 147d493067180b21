// Generated from src/embed/protocol by `PTC_GENERATE=1 cargo test --test it embed::generated`.

export const VERSION = 1;

/** The first request. Its reply is `started`. */
export interface StartMessage {
  type: "start";
  id: number;
  version: number;
  setup: Setup;
}

/** Changes a scope or, with `parent`, makes one under a new number. Its reply is `done`. */
export interface ScopeMessage {
  type: "scope";
  id: number;
  scope: number;
  parent?: number;
  change: ScopeChange;
}

/** Opens a session under a new number. Its reply is `done`. */
export interface OpenMessage {
  type: "open";
  id: number;
  session: number;
  options: SessionOptions;
  /** Whether to reply only with `failed`, so that a host which sends a run next is woken only once. */
  quiet?: boolean;
}

/** Asks what the model is told. Its reply is `model_input`. */
export interface DescribeMessage {
  type: "describe";
  id: number;
  session: number;
}

/** Executes a model's calls. Its reply is `results`. */
export interface ExecuteMessage {
  type: "execute";
  id: number;
  session: number;
  calls: ToolCall[];
  options: RunOptions;
}

/** Runs a program. Its reply is `step`. */
export interface RunMessage {
  type: "run";
  id: number;
  session: number;
  code: string;
  options: RunOptions;
}

/** Checks a program without running it. Its reply is `step`. */
export interface CheckMessage {
  type: "check";
  id: number;
  session: number;
  code: string;
}

/** Goes on from the `state` of a suspended program, given answers by call id. Its reply is `step`. */
export interface ContinueRunMessage {
  type: "continue_run";
  id: number;
  session: number;
  state: string;
  answers: Record<string, Answer>;
  options: RunOptions;
}

/** Goes on with a pending batch, exactly once, given answers by call id. Its reply is `results`. */
export interface ContinueBatchMessage {
  type: "continue_batch";
  id: number;
  session: number;
  batch: string;
  answers: Record<string, Answer>;
  options: RunOptions;
}

/** Lists a session's pending batches. Its reply is `batches`. */
export interface PendingMessage {
  type: "pending";
  id: number;
  session: number;
}

/** Reads what programs have stored. Its reply is `store`. */
export interface ExportStoreMessage {
  type: "export_store";
  id: number;
  session: number;
}

/** Adds values for programs to load. Its reply is `done`. */
export interface ImportStoreMessage {
  type: "import_store";
  id: number;
  session: number;
  values: Record<string, JsonText>;
}

/** Deletes all that is kept of a session. Its reply is `done`. */
export interface DeleteMessage {
  type: "delete";
  id: number;
  session: number;
}

/** A notice that cancels the request `id`, which still gets its reply. */
export interface CancelMessage {
  type: "cancel";
  id: number;
}

/** A notice that the host has no more use for these numbers. Requests under way are not affected. */
export interface ReleaseMessage {
  type: "release";
  scopes?: number[];
  sessions?: number[];
}

/** Replies to `call` or `after` with the result in the body. */
export interface ReturnMessage {
  type: "return";
  id: number;
  images?: Image[];
}

/** Replies to any callback with a failure. From a hook other than `after`, it denies the call. */
export interface ThrowMessage {
  type: "throw";
  id: number;
  error: Failure;
}

/** Replies to `call` by leaving it pending. The body is a state, which comes back with the answer. */
export interface WaitMessage {
  type: "wait";
  id: number;
  reason: string;
}

/** Replies to `policy` or `approve`: the call may run. Replies to `after`: the result stays as it is. */
export interface AllowMessage {
  type: "allow";
  id: number;
}

/** Replies to `policy` or `approve`: the call may not run. */
export interface DenyMessage {
  type: "deny";
  id: number;
  reason: string;
}

/** Replies to `policy`: the call needs approval. */
export interface AskMessage {
  type: "ask";
  id: number;
  reason?: string;
}

/** Replies to `approve`: the call is left pending. */
export interface LaterMessage {
  type: "later";
  id: number;
}

/** The settings of the runtime. */
export interface Setup {
  /** The paths of configuration files. */
  config?: string[];
  /** Keys of a configuration file, such as `limits`, `storage` or `mcpServers`. They are read after the files. */
  settings?: Record<string, unknown>;
  /** The source of modules that programs can import, by file name, in place of the configured folder. */
  modules?: Record<string, string>;
  /** Whether every result goes to the host's `after` callback. */
  after?: boolean;
}

/** Changes to a scope. If one of them is refused, none is made. */
export interface ScopeChange {
  /** The names of the scope's own tools to remove, before any is added. */
  remove?: string[];
  add?: Tool[];
  toolsets?: Toolset[];
  /** Globs of tools to hide. */
  hide?: string[];
  /** Globs of the only tools to show. */
  only?: string[];
  /** Globs of tools that the model may also call without a program. */
  direct?: string[];
  mode?: Mode;
}

/** One of the host's tools. */
export interface Tool {
  /** Any number by which the host knows the tool. Without one the tool is external: its calls are left pending. */
  key?: number;
  name: string;
  description: string;
  inputSchema: unknown;
  outputSchema?: unknown;
  /** The default is `exclusive`. */
  access?: Access;
  timeoutMs?: number;
  toolset?: string;
}

// prettier-ignore
export type Access = "read_only" | "parallel" | "exclusive";

/** A named group of tools. */
export interface Toolset {
  name: string;
  description: string;
  /** Longer advice, which `tool_help` gives on request. */
  instructions?: string;
}

// prettier-ignore
export type Mode = "native" | "ptc" | "both";

/** The settings of a session. */
export interface SessionOptions {
  /** The id under which storage keeps the session. Without one, it gets a random id. */
  id?: string;
  /** The default is 0, the runtime's own scope. */
  scope?: number;
  /** Keys as under `limits` in a configuration file. They can only tighten the runtime's limits. */
  limits?: Record<string, unknown>;
  /** Labels the session's runs in the history. */
  user?: string;
}

/** A call as the model sent it. */
export interface ToolCall {
  id: string;
  name: string;
  /** JSON text, which may be malformed. */
  arguments: string;
}

/** The settings of one batch or one run. */
export interface RunOptions {
  /** Globs of the tools whose calls go to the host's `policy` callback. `*` includes `run_code` and `tool_help`. */
  policy?: string[];
  /** Whether calls that need approval go to the host's `approve` callback. If not, they are denied. */
  approver?: boolean;
  /** Whether the host gets events. */
  events?: boolean;
  /** The id of the `call` callback that this request is made from, as by a sub-agent. */
  parent?: number;
  maxParallelCalls?: number;
  /** Whether the program reuses the results of the session's last failed run. */
  resume?: boolean;
  /** Whether this is the session's only step, so that the output does not suggest `load` or edits. */
  oneShot?: boolean;
}

/** The call may run. */
export interface ApproveAnswer {
  type: "approve";
}

/** The call may not run. */
export interface DenyAnswer {
  type: "deny";
  reason: string;
}

/** The result of an external tool. */
export interface ResultAnswer {
  type: "result";
  value: JsonText;
}

/** The failure of an external tool. */
export interface ErrorAnswer {
  type: "error";
  error: Failure;
}

/** A string that holds one JSON value. */
// prettier-ignore
export type JsonText = string;

/** Why a call failed. */
export interface Failure {
  /** What the model reads. */
  message: string;
  /** The default is `TOOL_ERROR`. */
  code?: ErrorCode;
  /** Details for a program. */
  data?: JsonText;
  /** Whether the work may have been done all the same. */
  outcomeUnknown?: boolean;
}

// prettier-ignore
export type ErrorCode = "UNKNOWN_TOOL" | "INVALID_ARGS" | "DENIED" | "TOOL_ERROR" | "INVALID_OUTPUT" | "TIMEOUT" | "ABORTED" | "ABORTED_BEFORE_DISPATCH";

/** An image for the model. */
export interface Image {
  mimeType: string;
  /** The bytes, in base64. */
  data: string;
}

/** The runtime is ready, and each MCP server has started or failed. */
export interface StartedMessage {
  type: "started";
  id: number;
  warnings: string[];
  /** Whether sessions are kept in a database, and so outlive the process. */
  storage: boolean;
}

/** The request succeeded. */
export interface DoneMessage {
  type: "done";
  id: number;
}

/** The request failed. A program or a call that fails is not a failed request. */
export interface FailedMessage {
  type: "failed";
  id: number;
  message: string;
}

/** The text for the system prompt, and the tools that the model calls directly. */
export interface ModelInputMessage {
  type: "model_input";
  id: number;
  instructions: string;
  tools: ToolDefinition[];
}

/** One result for each call of the batch, in order. */
export interface ResultsMessage {
  type: "results";
  id: number;
  results: CallResult[];
  /** Set if calls wait for answers. */
  pending?: PendingBatch;
}

/** The result of a program. */
export interface StepMessage {
  type: "step";
  id: number;
  step: Step;
}

/** The batches that wait for answers. */
export interface BatchesMessage {
  type: "batches";
  id: number;
  batches: PendingBatch[];
}

/** The stored values. */
export interface StoreMessage {
  type: "store";
  id: number;
  values: Record<string, JsonText>;
}

/** A callback to execute a tool. The body holds the validated arguments. */
export interface CallMessage {
  type: "call";
  id: number;
  /** The request on whose behalf the call is made. */
  request: number;
  /** The `key` of the tool's definition. */
  key: number;
  callId: string;
  sessionId: string;
  /** Unique to the call across sessions, and the same if the call is made again after a crash or a wait. */
  idempotencyKey: string;
  /** Set if the tool replied `wait` to this call before. */
  answered?: Answered;
}

/** A callback to decide whether a call may run. */
export interface PolicyMessage {
  type: "policy";
  id: number;
  request: number;
  call: CallRequest;
}

/** A callback to approve a call. */
export interface ApproveMessage {
  type: "approve";
  id: number;
  request: number;
  call: CallRequest;
}

/** A callback to review what a call gave. The body holds the result, unless there is an `error`. */
export interface AfterMessage {
  type: "after";
  id: number;
  request: number;
  call: CallRequest;
  status: CallStatus;
  error?: Failure;
  images: Image[];
}

/** A notice that the callback `id` should stop. A tool still has the grace period in which to reply. */
export interface AbortMessage {
  type: "abort";
  id: number;
}

/** A notice of something that happened. A request's events come before its reply. */
export interface EventMessage {
  type: "event";
  request: number;
  event: Event;
}

/** A tool as a model's API takes it. */
export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
}

/** The result of a model's call. */
export interface CallResult {
  id: string;
  tool: string;
  status: CallStatus;
  /** The text for the model. */
  text: string;
  /** Set if the call succeeded. */
  value?: JsonText;
  /** Set if the model should be told that the call failed. */
  error?: Failure;
  images: Image[];
  /** The program of a pending `run_code` call. */
  suspended?: Suspended;
}

// prettier-ignore
export type CallStatus = "ok" | "error" | "not_started" | "interrupted" | "unknown" | "pending";

/** A program that waits for answers. */
export interface Suspended {
  pending: PendingCall[];
  /** Opaque. It holds the program and its results, so keep it where only the host can read or write. */
  state: string;
}

/** A call that waits for an answer. */
export interface PendingCall {
  /** The id under which the host gives the answer. */
  id: string;
  tool: string;
  /** An approval covers exactly these. */
  arguments: JsonText;
  needs: Need;
  reason?: string;
  /** What the tool gave with `wait`, if that is why the call is pending. */
  state?: JsonText;
  idempotencyKey: string;
}

// prettier-ignore
export type Need = "approval" | "result";

/** A batch that waits for answers. */
export interface PendingBatch {
  id: string;
  calls: PendingCall[];
}

/** The result of a program. */
export interface Step {
  /** Whether the program ran to its end. */
  ok: boolean;
  /** The text for the model. */
  output: string;
  /** The returned value, if JSON can carry it. */
  value?: JsonText;
  error?: StepError;
  calls: CallSummary[];
  images: Image[];
  /** Set if the program waits for answers. It is then neither `ok` nor failed. */
  suspended?: Suspended;
}

/** Why a program failed. */
export interface StepError {
  kind: ErrorKind;
  message: string;
  line?: number;
  column?: number;
}

// prettier-ignore
export type ErrorKind = "syntax" | "preflight" | "exception" | "timeout" | "memory" | "limit" | "stalled" | "diverged" | "aborted" | "crashed";

/** One call of a program. */
export interface CallSummary {
  id: string;
  tool: string;
  status: CallStatus;
  /** Whether the result came from an earlier run. */
  reused?: boolean;
}

/** The state with which a tool replied `wait`, and the answer that has come since. */
export interface Answered {
  state: JsonText;
  answer: Answer;
}

/** A validated call, as a hook sees it. */
export interface CallRequest {
  id: string;
  /** The id of the step, if a program made the call. */
  parentId?: string;
  sessionId: string;
  tool: string;
  arguments: JsonText;
  access: Access;
  /** Whether a resumed run will give the call its recorded result instead of executing it. */
  reused: boolean;
  /** Why the policy asks for approval. */
  reason?: string;
  /** How many calls wait behind this one. */
  queued: number;
}

/** A program starts. */
export interface StepStartEvent {
  type: "step_start";
  session: string;
  unixMs: number;
  id: string;
}

/** A program has ended, and so have its calls. */
export interface StepEndEvent {
  type: "step_end";
  session: string;
  unixMs: number;
  id: string;
  ok: boolean;
  suspended: boolean;
  elapsedMs: number;
}

/** A tool starts. */
export interface CallStartEvent {
  type: "call_start";
  session: string;
  unixMs: number;
  id: string;
  parent?: string;
  tool: string;
}

/** A call has its result. */
export interface CallEndEvent {
  type: "call_end";
  session: string;
  unixMs: number;
  id: string;
  parent?: string;
  tool: string;
  status: CallStatus;
  elapsedMs: number;
}

/** A program printed something. */
export interface ConsoleEvent {
  type: "console";
  session: string;
  unixMs: number;
  step: string;
  text: string;
}

/** The host fell behind, and missed events here. */
export interface DroppedEvent {
  type: "dropped";
  count: number;
}

/** A request, a notice, or the reply to a callback. */
// prettier-ignore
export type FromHost = StartMessage | ScopeMessage | OpenMessage | DescribeMessage | ExecuteMessage | RunMessage | CheckMessage | ContinueRunMessage | ContinueBatchMessage | PendingMessage | ExportStoreMessage | ImportStoreMessage | DeleteMessage | CancelMessage | ReleaseMessage | ReturnMessage | ThrowMessage | WaitMessage | AllowMessage | DenyMessage | AskMessage | LaterMessage;

/** What a pending call was waiting for. */
// prettier-ignore
export type Answer = ApproveAnswer | DenyAnswer | ResultAnswer | ErrorAnswer;

/** The reply to a request, a callback, or a notice. */
// prettier-ignore
export type ToHost = StartedMessage | DoneMessage | FailedMessage | ModelInputMessage | ResultsMessage | StepMessage | BatchesMessage | StoreMessage | CallMessage | PolicyMessage | ApproveMessage | AfterMessage | AbortMessage | EventMessage;

/** Something that happened. */
// prettier-ignore
export type Event = StepStartEvent | StepEndEvent | CallStartEvent | CallEndEvent | ConsoleEvent | DroppedEvent;
