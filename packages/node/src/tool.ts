// Tools, and what their functions are given.

import type { Access } from "./protocol.js";
import type { Schema, StandardSchema } from "./schema.js";
import type { Answer } from "./values.js";

/** The call that a tool is serving. */
export interface Call<Context = unknown> {
  /** The model's id for the call; inside a program, the step's id, a slash and a number. */
  readonly id: string;
  readonly sessionId: string;
  /** Unique to the call across sessions, and the same if the call is made again after a crash or a wait. */
  readonly idempotencyKey: string;
  /** The `context` of the run, or else of its session. */
  readonly context: Context;
  /** Fires when the call is cancelled or times out, or `ptc` dies. */
  readonly signal: AbortSignal;
  /** Set if the tool threw `wait(…)` for this call before. */
  readonly answered?: { state: unknown; answer: Answer };
  /** Shows an image to the model along with the result. `data` is its bytes, or their base64. */
  attach(image: { mimeType: string; data: string | Uint8Array }): void;
  /** Throw the result to leave the call pending. Once it is answered, the tool is called again, with `answered`. */
  wait(reason: string, state?: unknown): Error;
}

type Arguments<S> = S extends StandardSchema<unknown, infer Output> ? Output : Record<string, unknown>;
type Result<S> = S extends StandardSchema<infer Input, unknown> ? Input : unknown;

/** Something that a model or a program can call. Its name is its key in `tools`. */
export interface Tool<Input extends Schema = Schema, Output extends Schema = Schema, Context = unknown> {
  description: string;
  /** The arguments, which are an object. Without it, the tool takes none. */
  input?: Input;
  /** The result. With it, the model writes better programs, and a result that does not fit is an error. */
  output?: Output;
  /** The default is `exclusive`: the call overlaps with no other, and a resumed run never repeats it. */
  access?: Access;
  timeoutMs?: number;
  /** The name of the group under which the SDK lists the tool. */
  toolset?: string;
  /** Without it the tool is external: its calls are left pending until they are given results. */
  execute?(input: Arguments<Input>, call: Call<Context>): Result<Output> | PromiseLike<Result<Output>>;
}

/** Tools by name. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- each tool has types of its own
export type Tools = Record<string, Tool<any, any, any>>;

/** Infers the types of `execute` from the schemas. */
export function tool<Input extends Schema, Output extends Schema, Context = unknown>(
  definition: Tool<Input, Output, Context>,
): Tool<Input, Output, Context> {
  return definition;
}
