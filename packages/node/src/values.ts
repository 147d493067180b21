// The protocol's values as users see them, with JSON text parsed.

import { messageOf, ToolError } from "./errors.js";
import { parse, stringify } from "./json.js";
import type * as wire from "./protocol.js";

type With<Base, Changes> = Omit<Base, keyof Changes> & Changes;

/** Why a call failed. */
export type Failure = With<wire.Failure, { data?: unknown }>;
/** A validated call, as a hook sees it. */
export type CallRequest<Context = unknown> = With<
  wire.CallRequest,
  {
    /** As `execute` gets them, after the schema's defaults and transforms. */
    arguments: Record<string, unknown>;
    context: Context;
    /** Fires when the hook's answer is no longer wanted. */
    signal: AbortSignal;
  }
>;
/** A call that waits for an answer. */
export type PendingCall = With<wire.PendingCall, { arguments: Record<string, unknown>; state?: unknown }>;
/** A batch that waits for answers. */
export type PendingBatch = With<wire.PendingBatch, { calls: PendingCall[] }>;
/** A program that waits for answers. */
export type Suspended = With<wire.Suspended, { pending: PendingCall[] }>;
/** The result of a program. */
export type Step = With<
  wire.Step,
  {
    value?: unknown;
    suspended?: Suspended;
    /** Set if the session is in storage. A suspended program can then be continued only in that session. */
    sessionId?: string;
  }
>;
/** The result of a model's call. */
export type CallResult = With<wire.CallResult, { value?: unknown; error?: Failure; suspended?: Suspended }>;

/** The outcome of a model's calls. */
export interface Batch {
  /** One for each call, in order. */
  results: CallResult[];
  /** Set if calls wait for answers. Give the model the results only once the batch has been continued. */
  pending?: PendingBatch;
}

/** What a pending call was waiting for: a decision, or the outcome of an external tool. */
export type Answer = "approve" | { deny: string } | { result: unknown } | { error: unknown };

function optional<From, To>(value: From | undefined, convert: (value: From) => To): To | undefined {
  return value === undefined ? undefined : convert(value);
}

export function readArguments<T extends { arguments: string }>(call: T) {
  return { ...call, arguments: parse(call.arguments) as Record<string, unknown> };
}

export function readFailure(failure: wire.Failure): Failure {
  return { ...failure, data: optional(failure.data, parse) };
}

function readPendingCall(call: wire.PendingCall): PendingCall {
  return { ...readArguments(call), state: optional(call.state, parse) };
}

export function readPendingBatch(batch: wire.PendingBatch): PendingBatch {
  return { ...batch, calls: batch.calls.map(readPendingCall) };
}

function readSuspended(suspended: wire.Suspended): Suspended {
  return { ...suspended, pending: suspended.pending.map(readPendingCall) };
}

export function readStep({ step }: wire.StepMessage, sessionId: string | undefined): Step {
  return { ...step, sessionId, value: optional(step.value, parse), suspended: optional(step.suspended, readSuspended) };
}

export function readBatch({ results, pending }: wire.ResultsMessage): Batch {
  const read = (result: wire.CallResult): CallResult => ({
    ...result,
    value: optional(result.value, parse),
    error: optional(result.error, readFailure),
    suspended: optional(result.suspended, readSuspended),
  });
  return { results: results.map(read), pending: optional(pending, readPendingBatch) };
}

export function readAnswer(answer: wire.Answer): Answer {
  if (answer.type === "approve") return "approve";
  if (answer.type === "deny") return { deny: answer.reason };
  return answer.type === "result" ? { result: parse(answer.value) } : { error: readFailure(answer.error) };
}

export function writeAnswer(answer: Answer): wire.Answer {
  if (answer === "approve") return { type: "approve" };
  const given = Object(answer);
  if (typeof given.deny === "string") return { type: "deny", reason: given.deny };
  if (given.deny === undefined) {
    // Many libraries give `{ result, error }` with one of the two empty.
    const failed = "result" in given ? given.error != null : "error" in given;
    if (failed) return { type: "error", error: writeFailure(given.error) };
    if ("result" in given) return { type: "result", value: stringify(given.result) };
  }
  throw new TypeError(`an answer is "approve", { deny: reason }, { result } or { error }, not ${messageOf(answer)}`);
}

/** Describes anything that was thrown. It never throws itself. */
export function writeFailure(thrown: unknown): wire.Failure {
  const failure: wire.Failure = { message: messageOf(thrown) };
  try {
    if (thrown instanceof ToolError) {
      Object.assign(failure, { code: thrown.code, outcomeUnknown: thrown.outcomeUnknown });
      failure.data = optional(thrown.data, stringify);
    }
  } catch (error) {
    failure.message += ` (its data was left out: ${messageOf(error)})`;
  }
  return failure;
}

export function mapValues<From, To>(record: Record<string, From>, convert: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}
