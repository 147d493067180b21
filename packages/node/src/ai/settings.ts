// The settings of the AI SDK that concern tools, and its rules for them, which it does not export.

import {
  asSchema,
  type FlexibleSchema,
  type generateText,
  type ModelMessage,
  type ToolApprovalStatus,
  type ToolSet,
} from "ai";
import { ToolError } from "../errors.js";

/** The settings of `generateText`, `streamText` or an agent that `codeMode` reads. */
export type Settings<TOOLS extends ToolSet = ToolSet> = { tools: TOOLS; toolsContext?: unknown } & Pick<
  Parameters<typeof generateText<NoInfer<TOOLS>>>[0],
  | "activeTools"
  | "toolChoice"
  | "toolApproval"
  | "toolCallConcurrency"
  | "prepareStep"
  | "stopWhen"
  | "timeout"
  | "onToolExecutionStart"
  | "onToolExecutionEnd"
  | "experimental_refineToolInput"
>;

/** What the SDK knows when it decides about a call. */
export interface Circumstances {
  messages: ModelMessage[];
  toolsContext: Record<string, unknown>;
  runtimeContext: Record<string, unknown>;
}

export interface ToolCall {
  type: "tool-call";
  toolCallId: string;
  toolName: string;
  input: unknown;
}

export function own<T>(record: Partial<Record<string, T>> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

async function validated(schema: FlexibleSchema | undefined, value: unknown, what: string): Promise<unknown> {
  const result = schema && (await asSchema(schema).validate?.(value));
  if (result?.success === false)
    throw new ToolError(`invalid ${what}: ${result.error.message}`, { code: "INVALID_ARGS" });
  return result ? result.value : value;
}

export async function inputOf(settings: Settings, name: string, given: unknown): Promise<unknown> {
  const input = await validated(own(settings.tools, name)?.inputSchema, given, `arguments for ${name}`);
  const refine = own(settings.experimental_refineToolInput, name);
  return refine ? refine(input) : input;
}

export function contextOf(settings: Settings, name: string, { toolsContext }: Circumstances): Promise<unknown> {
  return validated(own(settings.tools, name)?.contextSchema, own(toolsContext, name), `context for ${name}`);
}

/** `toolApproval` decides if it covers the tool, and otherwise the tool's own `needsApproval`. */
export async function approvalOf(
  settings: Settings,
  toolCall: ToolCall,
  now: Circumstances,
): Promise<ToolApprovalStatus> {
  const { tools, toolApproval } = settings;
  const { toolCallId, toolName, input } = toolCall;
  const { messages, toolsContext, runtimeContext } = now;
  if (typeof toolApproval === "function")
    return toolApproval({ toolCall, tools, toolsContext, runtimeContext, messages });
  const rule = own(toolApproval, toolName);
  if (typeof rule === "function") {
    const toolContext = (await contextOf(settings, toolName, now)) as never;
    return rule(input, { toolCallId, messages, runtimeContext, toolContext });
  }
  if (rule != null) return rule;
  let needs = own(tools, toolName)?.needsApproval;
  if (typeof needs === "function") {
    needs = await needs(input as never, { toolCallId, messages, context: await contextOf(settings, toolName, now) });
  }
  return needs ? "user-approval" : undefined;
}
