// What the host decides: the policy, the approver and the after-hook.

import { messageOf, ToolError } from "./errors.js";
import { parse, stringify } from "./json.js";
import type * as wire from "./protocol.js";
import { type CallRequest, type Failure, readFailure, writeFailure } from "./values.js";

type Awaitable<T> = T | PromiseLike<T>;

/** What a policy decides. A text is a reason: for the model if the call is denied, and otherwise for the approver. */
export type Decision = "allow" | "ask" | { ask: string } | { deny: string };
/** What an approver answers. `later` leaves the call pending. */
export type Approval = "approve" | "later" | { deny: string };

/** What a call gave. */
export interface Outcome {
  status: wire.CallStatus;
  value?: unknown;
  error?: Failure;
  images: wire.Image[];
}

/** Sees each result before a program or the model does. It returns nothing to keep the result, or a replacement. */
export type AfterHook<Context = unknown> = (
  call: CallRequest<Context>,
  outcome: Outcome,
) => Awaitable<void | { value: unknown; images?: wire.Image[] } | { error: unknown }>;

/** Hooks that a runtime, a session or one run can have. A policy or an approver that throws denies the call. */
export interface Hooks<Context = unknown> {
  /** Sees each validated call, `run_code` and `tool_help` included. Every policy applies, and the strictest wins. */
  policy?(call: CallRequest<Context>): Awaitable<Decision>;
  /** Answers when a call needs approval. Only the innermost approver is asked; with none, the call is denied. */
  approver?(call: CallRequest<Context>): Awaitable<Approval>;
  /** Every listener gets every event. */
  onEvent?(event: wire.Event): void;
}

/** A reply to a callback, with its body. */
export type Verdict = [wire.FromHost, string?];

export async function decide(id: number, layers: Hooks[], call: CallRequest): Promise<Verdict> {
  let verdict: wire.FromHost = { type: "allow", id };
  for (const hooks of layers) {
    const decision: Decision = hooks.policy ? await hooks.policy(call) : "allow";
    const { ask, deny } = Object(decision);
    if (typeof deny === "string") return [{ type: "deny", id, reason: deny }];
    if (decision === "ask" || typeof ask === "string") verdict = { type: "ask", id, reason: ask };
    else if (decision !== "allow") throw unfit(decision, '"allow", "ask", { ask } or { deny }');
  }
  return [verdict];
}

export async function approve(id: number, layers: Hooks[], call: CallRequest): Promise<Verdict> {
  const approval = await layers.findLast((hooks) => hooks.approver)?.approver?.(call);
  if (approval === "approve" || approval === "later") return [{ type: approval === "later" ? "later" : "allow", id }];
  if (typeof approval?.deny === "string") return [{ type: "deny", id, reason: approval.deny }];
  throw unfit(approval, '"approve", "later" or { deny }');
}

export async function review(
  { id, status, error, images }: wire.AfterMessage,
  body: string | undefined,
  hook: AfterHook | undefined,
  call: CallRequest,
): Promise<Verdict> {
  try {
    const result = error ? { error: readFailure(error) } : { value: parse(body ?? "null") };
    const replacement = await hook?.(call, { status, images, ...result });
    if (replacement === undefined) return [{ type: "allow", id }];
    const given = Object(replacement);
    if (given.error !== undefined) return [{ type: "throw", id, error: writeFailure(given.error) }];
    if ("value" in given) return [{ type: "return", id, images: given.images }, stringify(given.value)];
    // What it returned may hold the result, so the model is not told what it was.
    throw new TypeError("it must return nothing, { value } or { error }");
  } catch (cause) {
    throw new ToolError(`the result was withheld: the after-hook failed: ${messageOf(cause)}`, { code: "DENIED" });
  }
}

function unfit(value: unknown, expected: string): TypeError {
  return new TypeError(`it must return ${expected}, not ${messageOf(value)}`);
}
