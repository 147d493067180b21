// The errors that the package throws, and the one that a tool can throw.

import { inspect } from "node:util";
import type { ErrorCode } from "./protocol.js";

/** A request was refused, or the runtime could not start. A program or a call that fails is a result, not an error. */
export class PtcError extends Error {
  override name = "PtcError";
}

/** A call of one of the host's tools that may have changed something. */
export interface Write {
  id: string;
  tool: string;
  idempotencyKey: string;
  /** `unknown` if the tool was still running. */
  status: "ok" | "error" | "unknown";
}

/** The `ptc` process died during a request. The next request starts another. */
export class CrashError extends PtcError {
  override name = "CrashError";

  constructor(
    cause: string,
    /** The request's writes to the host's tools. Those to MCP servers are not listed. */
    readonly writes: Write[],
  ) {
    const named = (status: Write["status"]) => {
      const counts = new Map<string, number>();
      for (const { tool } of writes.filter((it) => it.status === status)) counts.set(tool, (counts.get(tool) ?? 0) + 1);
      return [...counts].map(([tool, count]) => (count > 1 ? `${tool} ×${count}` : tool)).join(", ") || "none";
    };
    super(
      `${cause}. Writes that finished: ${named("ok")}. Writes with outcome unknown: ${named("unknown")}. ` +
        "Any call to an MCP server may also have taken effect.",
    );
  }
}

/** A tool can throw anything. This error says more about the failure. */
export class ToolError extends Error {
  override name = "ToolError";
  /** The default is `TOOL_ERROR`. */
  code?: ErrorCode;
  /** Details for a program, as `ToolCallError.data`. */
  data?: unknown;
  /** Whether the work may have been done all the same, so that a resumed run must not repeat it. */
  outcomeUnknown?: boolean;

  constructor(message: string, options: Pick<ToolError, "code" | "data" | "outcomeUnknown" | "cause"> = {}) {
    super(message, options);
    ({ code: this.code, data: this.data, outcomeUnknown: this.outcomeUnknown } = options);
  }
}

/** The words for anything that was thrown. It never throws itself. */
export function messageOf(thrown: unknown): string {
  try {
    if (typeof thrown === "string") return thrown;
    const { message, name } = Object(thrown);
    return typeof message === "string" ? message || String(name ?? "") : inspect(thrown);
  } catch {
    return "a value that cannot be shown was thrown";
  }
}

/** A misspelt option, such as a policy, would otherwise have no effect. */
export function refuseUnknown(options: object, known: string[]): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) throw new TypeError(`unknown option ${unknown}`);
}
