// The application's tools, as programs call them.

import { asSchema, type FlexibleSchema, getToolTimeoutMs, type ToolExecutionOptions, type ToolSet } from "ai";
import { messageOf } from "../errors.js";
import type { Decision } from "../hooks.js";
import type { JsonSchema } from "../schema.js";
import type { Call, Tools } from "../tool.js";
import type { CallRequest } from "../values.js";
import { approvalOf, type Circumstances, contextOf, inputOf, own, type Settings, type ToolCall } from "./settings.js";

/** The context of one program's calls. */
export interface Program extends Circumstances, Pick<ToolExecutionOptions<unknown>, "experimental_sandbox"> {
  settings: Settings;
  /** The SDK's id for the whole generation. */
  callId: string;
  /** By call id, so that a tool gets the very input that was approved. */
  inputs: Map<string, unknown>;
}

async function jsonSchemaOf(schema: FlexibleSchema): Promise<JsonSchema> {
  return (await asSchema(schema).jsonSchema) as JsonSchema;
}

/** The SDK closes every object of a schema, but does not hold a tool's result to that. */
function opened(schema: JsonSchema): JsonSchema {
  return JSON.parse(JSON.stringify(schema), (key, value) =>
    key === "additionalProperties" && !value ? undefined : value,
  );
}

export async function define(
  name: string,
  tool: ToolSet[string],
  isReadOnly: boolean,
  settings: Settings,
  now: Circumstances & Pick<Program, "experimental_sandbox">,
): Promise<Tools[string]> {
  const { description = "", inputSchema, outputSchema } = tool;
  const options = { context: own(now.toolsContext, name), experimental_sandbox: now.experimental_sandbox };
  return {
    description: typeof description === "function" ? description(options as never) : description,
    input: await jsonSchemaOf(inputSchema),
    // The SDK allows a result's schema that JSON Schema cannot express.
    output: outputSchema && (await jsonSchemaOf(outputSchema).then(opened, () => undefined)),
    // The SDK lets a model's calls overlap too.
    access: isReadOnly ? "read_only" : "parallel",
    timeoutMs: getToolTimeoutMs(settings.timeout, name),
    execute: (given: unknown, call: Call<Program>) => execute(name, tool, given, call),
  };
}

async function execute(toolName: string, tool: ToolSet[string], given: unknown, call: Call<Program>): Promise<unknown> {
  const { settings, callId, messages, inputs, experimental_sandbox } = call.context;
  const input = inputs.has(call.id) ? inputs.get(call.id) : await inputOf(settings, toolName, given);
  inputs.delete(call.id);
  const context = await contextOf(settings, toolName, call.context);
  const options = { toolCallId: call.id, messages, abortSignal: call.signal, context, experimental_sandbox };
  await tool.onInputStart?.(options);
  await tool.onInputAvailable?.({ ...options, input });

  const toolCall: ToolCall = { type: "tool-call", toolCallId: call.id, toolName, input };
  const event = { callId, toolCall, messages, toolContext: context };
  await notify(() => settings.onToolExecutionStart?.(event));
  const started = performance.now();
  const end = (outcome: { type: "tool-result"; output: unknown } | { type: "tool-error"; error: unknown }) => {
    const toolExecutionMs = performance.now() - started;
    return notify(() =>
      settings.onToolExecutionEnd?.({ ...event, toolOutput: { ...toolCall, ...outcome }, toolExecutionMs }),
    );
  };
  try {
    let output = await tool.execute?.(input as never, options);
    // A tool that streams gives its result last.
    if (output?.[Symbol.asyncIterator]) {
      const parts = output;
      output = undefined;
      for await (const part of parts) output = part;
    }
    await end({ type: "tool-result", output });
    return output;
  } catch (error) {
    await end({ type: "tool-error", error });
    throw error;
  }
}

/** As in the SDK, a listener that throws changes nothing. */
async function notify(listener: () => unknown): Promise<void> {
  await new Promise((resolve) => resolve(listener())).catch(() => {});
}

/** Decides about a program's call as the SDK would about the model's. */
export async function policy({
  id,
  parentId,
  tool,
  arguments: given,
  context,
}: CallRequest<Program>): Promise<Decision> {
  if (parentId === undefined) return "allow";
  let input;
  try {
    input = await inputOf(context.settings, tool, given);
  } catch (error) {
    return { deny: messageOf(error) };
  }
  context.inputs.set(id, input);
  const status = await approvalOf(
    context.settings,
    { type: "tool-call", toolCallId: id, toolName: tool, input },
    context,
  );
  const { type = "not-applicable", reason } = typeof status === "object" ? status : { type: status };
  if (type === "not-applicable" || type === "approved") return "allow";
  if (type === "user-approval") return reason === undefined ? "ask" : { ask: reason };
  return { deny: reason ?? "the application does not allow it" };
}
