// Executes the host's tools and hooks for one request.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Callback, Connection, Handler, Reply } from "./connection.js";
import { messageOf, ToolError, type Write } from "./errors.js";
import { type AfterHook, approve, decide, type Hooks, review, type Verdict } from "./hooks.js";
import { parse, stringify } from "./json.js";
import type * as wire from "./protocol.js";
import { validate } from "./schema.js";
import type { Call, Tools } from "./tool.js";
import { readAnswer, readArguments, writeFailure } from "./values.js";

export interface NamedTool {
  name: string;
  tool: Tools[string];
}

/** Finds the host's tools that a scope sees. */
export interface ToolFinder {
  findTool(key: number): NamedTool | undefined;
  toolNamed(name: string): Tools[string] | undefined;
}

/** The callback of the tool that is running, by which a sub-agent's run is known as one. */
const serving = new AsyncLocalStorage<Reply>();

class Wait extends Error {
  constructor(
    reason: string,
    readonly state: string,
  ) {
    super(reason);
  }
}

class HostCall implements Call {
  readonly id: string;
  readonly sessionId: string;
  readonly idempotencyKey: string;
  readonly answered: Call["answered"];
  images?: wire.Image[];
  readonly #reply: Reply;

  constructor(
    message: wire.CallMessage,
    reply: Reply,
    readonly context: unknown,
  ) {
    this.id = message.callId;
    this.sessionId = message.sessionId;
    this.idempotencyKey = message.idempotencyKey;
    this.answered = message.answered && {
      state: parse(message.answered.state),
      answer: readAnswer(message.answered.answer),
    };
    this.#reply = reply;
  }

  get signal(): AbortSignal {
    return this.#reply.controller.signal;
  }

  // These two are properties, so that a tool can destructure them.
  readonly attach: Call["attach"] = ({ mimeType, data }) => {
    (this.images ??= []).push({
      mimeType,
      data: typeof data === "string" ? data : Buffer.from(data).toString("base64"),
    });
  };
  readonly wait = (reason: string, state?: unknown): Error => new Wait(reason, stringify(state));
}

export class RequestHandler implements Handler {
  readonly writes: Write[] = [];

  constructor(
    private readonly scope: ToolFinder,
    /** From the runtime's inwards. */
    private readonly layers: Hooks[],
    private readonly after: AfterHook | undefined,
    private readonly context: unknown,
  ) {}

  /** The options that make `ptc` send the callbacks that this request can serve. */
  options(connection: Connection): wire.RunOptions {
    const parent = serving.getStore();
    return {
      policy: this.layers.some((hooks) => hooks.policy) ? ["*"] : undefined,
      approver: this.layers.some((hooks) => hooks.approver),
      events: this.layers.some((hooks) => hooks.onEvent),
      parent: parent?.connection === connection ? parent.id : undefined,
    };
  }

  event(event: wire.Event): void {
    for (const hooks of this.layers) {
      new Promise((resolve) => resolve(hooks.onEvent?.(event))).catch((error) =>
        process.emitWarning(`onEvent failed: ${messageOf(error)}`, "PtcWarning"),
      );
    }
  }

  serve(callback: Callback, body: string | undefined, reply: Reply): void {
    this.#answer(callback, body, reply)
      .then(([message, text]) => reply.send(message, text))
      .catch((error) => reply.send({ type: "throw", id: callback.id, error: writeFailure(error) }));
  }

  async #answer(callback: Callback, body: string | undefined, reply: Reply): Promise<Verdict> {
    if (callback.type === "call") return serving.run(reply, () => this.#execute(callback, body, reply));
    const call = { ...(await this.#withInput(callback.call)), context: this.context, signal: reply.controller.signal };
    if (callback.type === "after") return review(callback, body, this.after, call);
    return (callback.type === "policy" ? decide : approve)(callback.id, this.layers, call);
  }

  /** A hook judges what the tool gets. Otherwise a default or a `trim` would take a call past the policy. */
  async #withInput(request: wire.CallRequest) {
    const call = readArguments(request);
    const tool = this.scope.toolNamed(call.tool);
    if (!tool?.input || !tool.execute) return call;
    // Arguments that the schema refuses are reported when the tool is about to run.
    const input = await validate(tool.input, call.arguments, Error).catch(() => call.arguments);
    return { ...call, arguments: input as typeof call.arguments };
  }

  async #execute(message: wire.CallMessage, body = "{}", reply: Reply): Promise<Verdict> {
    const { name, tool } = this.scope.findTool(message.key) ?? {};
    if (!name || !tool?.execute) throw new ToolError("the tool has been removed", { code: "ABORTED_BEFORE_DISPATCH" });
    const call = new HostCall(message, reply, this.context);
    const invalid = (issues: string) =>
      new ToolError(`invalid arguments for ${name}: ${issues}`, { code: "INVALID_ARGS" });
    const input = tool.input ? await validate(tool.input, parse(body), invalid) : parse(body);

    const write: Write = { id: call.id, tool: name, idempotencyKey: call.idempotencyKey, status: "unknown" };
    if (tool.access !== "read_only") this.writes.push(write);
    let result;
    try {
      result = await tool.execute(input, call);
      write.status = "ok";
    } catch (error) {
      if (!(error instanceof ToolError && error.outcomeUnknown)) write.status = "error";
      if (error instanceof Wait) return [{ type: "wait", id: message.id, reason: error.message }, error.state];
      throw error;
    }
    try {
      if (tool.output) result = await validate(tool.output, result, (issues) => new Error(issues));
      return [{ type: "return", id: message.id, images: call.images }, stringify(result)];
    } catch (error) {
      // This code tells a resumed run that the work was done.
      throw new ToolError(`${name} finished, but its result is invalid: ${messageOf(error)}`, {
        code: "INVALID_OUTPUT",
      });
    }
  }
}
