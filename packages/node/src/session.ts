// One conversation with a model.

import { randomUUID } from "node:crypto";
import type { Connection, Handler, Request } from "./connection.js";
import { type Engine, Handle } from "./engine.js";
import { CrashError, refuseUnknown } from "./errors.js";
import { RequestHandler, type ToolFinder } from "./handler.js";
import type { Hooks } from "./hooks.js";
import { parse, stringify } from "./json.js";
import type * as wire from "./protocol.js";
import type { Answer, Batch, PendingBatch, Step } from "./values.js";
import { mapValues, readBatch, readPendingBatch, readStep, writeAnswer } from "./values.js";

/** Keys as under `limits` in a configuration file, such as `{ timeout: "30s", memory: "128MiB" }`. */
export type Limits = Record<string, string | number | boolean>;

/** The settings of a session. */
export interface SessionOptions<Context = unknown> extends Hooks<Context>, Omit<wire.SessionOptions, "scope"> {
  /** They can only tighten the runtime's limits. */
  limits?: Limits;
  /** Any value, such as the user, for tools and hooks to read. */
  context?: Context;
}

/** The settings of one batch or one run. */
export interface RunOptions<Context = unknown>
  extends Hooks<Context>, Pick<wire.RunOptions, "maxParallelCalls" | "resume" | "oneShot"> {
  /** Cancels the work. The result then says what was done. */
  signal?: AbortSignal;
  /** In place of the session's. */
  context?: Context;
}

/** A call as the model sent it. */
export interface ToolCall {
  id: string;
  name: string;
  /** JSON text, which may be malformed, or an object. */
  arguments: unknown;
}

/** All that a model's request needs to say about tools. */
export type ModelInput = Pick<wire.ModelInputMessage, "instructions" | "tools">;

const SHARED_OPTIONS = ["policy", "approver", "onEvent", "context"];

/** The part of a scope that a session needs. */
interface Tools extends ToolFinder {
  numberOn(connection: Connection): Promise<number>;
}

/** One conversation with a model: its stored values, its last program, and what waits for answers. */
export class Session<Context = unknown> implements Disposable {
  readonly #engine: Engine;
  readonly #scope: Tools;
  readonly #options: SessionOptions<Context>;
  #id?: string;
  readonly #handle = new Handle(this, "sessions");

  /** @internal */
  constructor(engine: Engine, scope: Tools, options: SessionOptions<Context>) {
    refuseUnknown(options, [...SHARED_OPTIONS, "id", "limits", "user"]);
    this.#engine = engine;
    this.#scope = scope;
    this.#options = options;
    this.#id = options.id;
  }

  /** The id under which storage keeps the session. If none was given, a runtime with storage sets one on first use. */
  get id(): string | undefined {
    return this.#id;
  }

  /** The instructions for the system prompt, and the tools that the model calls directly. */
  async modelInput(): Promise<ModelInput> {
    const { instructions, tools } = await this.#request<wire.ModelInputMessage>({ type: "describe" });
    return { instructions, tools };
  }

  /** Executes a model's calls, `run_code` and `tool_help` among them. */
  async execute(calls: Iterable<ToolCall>, options: RunOptions<Context> = {}): Promise<Batch> {
    const text = (value: unknown) => (typeof value === "string" ? value : stringify(value ?? {}));
    const sent = Array.from(calls, (call) => ({ id: call.id, name: call.name, arguments: text(call.arguments) }));
    return readBatch(await this.#request({ type: "execute", calls: sent }, options));
  }

  /** Runs a program. If it fails, `output` tells the model how to mend it. */
  async run(code: string, options: RunOptions<Context> = {}): Promise<Step> {
    return readStep(await this.#request({ type: "run", code }, options), this.#id);
  }

  /** Parses a program and checks its calls against the tools, without running it. */
  async check(code: string): Promise<Step> {
    return readStep(await this.#request({ type: "check", code }), this.#id);
  }

  /** Goes on with a batch exactly once, given answers by its pending calls' ids, and gives all its results. */
  async continueBatch(
    batch: string,
    answers: Record<string, Answer>,
    options: RunOptions<Context> = {},
  ): Promise<Batch> {
    const request = { type: "continue_batch", batch, answers: mapValues(answers, writeAnswer) } as const;
    return readBatch(await this.#request(request, options));
  }

  /** Goes on from `step.suspended.state`, given answers by its pending calls' ids. Only storage stops a second use. */
  async continueRun(state: string, answers: Record<string, Answer>, options: RunOptions<Context> = {}): Promise<Step> {
    const request = { type: "continue_run", state, answers: mapValues(answers, writeAnswer) } as const;
    return readStep(await this.#request(request, options), this.#id);
  }

  /** The batches that wait for answers. */
  async pending(): Promise<PendingBatch[]> {
    return (await this.#request<wire.BatchesMessage>({ type: "pending" })).batches.map(readPendingBatch);
  }

  /** The values that programs have saved with `store`. */
  async exportStore(): Promise<Record<string, unknown>> {
    return mapValues((await this.#request<wire.StoreMessage>({ type: "export_store" })).values, parse);
  }

  /** Adds values for programs to `load`. */
  async importStore(values: Record<string, unknown>): Promise<void> {
    await this.#request({ type: "import_store", values: mapValues(values, stringify) });
  }

  /** Deletes all that is kept of the session. */
  async delete(): Promise<void> {
    await this.#request({ type: "delete" });
  }

  /** Frees the session in `ptc` without waiting for the garbage collector. What is in storage stays there. */
  [Symbol.dispose](): void {
    this.#handle.release();
  }

  async #request<Expected extends wire.ToHost>(
    request: Partial<Request>,
    run?: RunOptions<Context>,
  ): Promise<Expected> {
    refuseUnknown(run ?? {}, [...SHARED_OPTIONS, "signal", "maxParallelCalls", "resume", "oneShot"]);
    const connection = await this.#engine.connect(run?.signal);
    const scope = await this.#scope.numberOn(connection);
    // Naming the session here lets it outlive the process.
    if (this.#engine.hasStorage) this.#id ??= randomUUID();
    const [id, { limits, user }] = [this.#id, this.#options];
    const { number: session, defined } = this.#handle.on(connection, (session) =>
      connection.request({ type: "open", session, options: { id, scope, limits, user } }),
    );
    const [handler, options] = run ? this.#serve(connection, run) : [];
    // The request does not wait for the session to open, which saves a round trip.
    const replied = connection.request<Expected>({ ...request, session, options } as Request, handler, run?.signal);
    return replied.catch(async (error) => {
      if (!(error instanceof CrashError)) await defined;
      throw error;
    });
  }

  #serve(connection: Connection, run: RunOptions<Context>): [Handler, wire.RunOptions] {
    const { hooks } = this.#engine;
    const layers = [hooks, this.#options, run] as Hooks[];
    const handler = new RequestHandler(this.#scope, layers, hooks.after, run.context ?? this.#options.context);
    const { maxParallelCalls, resume, oneShot } = run;
    return [handler, { ...handler.options(connection), maxParallelCalls, resume, oneShot }];
  }
}
