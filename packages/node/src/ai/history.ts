// What a conversation's messages say about its programs.
//
// The AI SDK asks for approval only of calls that a model made. So when a program is suspended, a stand-in for the
// model makes each pending call, and once they are answered, a `run_code` call that continues the program. The real
// model sees none of these: only its own call, with the final result.

import { createHash } from "node:crypto";
import type { ModelMessage, ToolResultPart } from "ai";
import type { Image } from "../protocol.js";

/** What `run_code` and `tool_help` give. */
export interface ProgramOutput {
  /** The text for the model. */
  text: string;
  failed: boolean;
  images: Image[];
  /** Names the conversation's session. */
  session: string;
  /** Set while the program waits for approvals. */
  batch?: string;
}

/** A program that waits, and the id of the call that said so. */
export interface Waiting {
  toolCallId: string;
  session: string;
  batch: string;
}

/** The shape that the SDK's messages and a provider's prompt have in common. */
interface Message {
  role: string;
  content: string | readonly { type: string; toolCallId?: string }[];
}

export const OWN_TOOLS = ["run_code", "tool_help"];

function id(kind: string, ...parts: unknown[]): string {
  return `ptc_${kind}_${createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 24)}`;
}

/** The id of the stand-in's call for one pending call. A signed approval covers the id, and so only that call. */
export const questionId = (program: Waiting, call: string): string => id("ask", program, call);
export const continuationId = (program: Waiting): string => id("continue", program);
export const isQuestion = (toolCallId: string): boolean => toolCallId.startsWith("ptc_ask_");
export const isStandIn = (toolCallId = ""): boolean => isQuestion(toolCallId) || toolCallId.startsWith("ptc_continue_");

function results(messages: readonly Message[]): ToolResultPart[] {
  const parts = messages.flatMap(({ content }) => (typeof content === "string" ? [] : content));
  return parts.filter((part): part is ToolResultPart => part.type === "tool-result");
}

export function resultsById(messages: readonly Message[]): Map<string, ToolResultPart> {
  return new Map(results(messages).map((part) => [part.toolCallId, part]));
}

function programOutput({ toolName, output }: ToolResultPart): ProgramOutput | undefined {
  const value = Object(OWN_TOOLS.includes(toolName) && output.type === "json" ? output.value : undefined);
  return typeof value.text === "string" && typeof value.session === "string" ? value : undefined;
}

function waiting(part: ToolResultPart): Waiting | undefined {
  const { session, batch } = programOutput(part) ?? {};
  return session && batch ? { toolCallId: part.toolCallId, session, batch } : undefined;
}

export function lastSession(messages: ModelMessage[]): string | undefined {
  return results(messages).map(programOutput).findLast(Boolean)?.session;
}

/** The programs that wait and have not been continued. A new message from the user abandons earlier ones. */
export function waitingPrograms(messages: ModelMessage[]): Waiting[] {
  const recent = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
  const byId = resultsById(recent);
  return results(recent)
    .flatMap((part) => waiting(part) ?? [])
    .filter((program) => !byId.has(continuationId(program)));
}

/** The prompt as the real model sees it. */
export function forModel<M extends Message>(prompt: M[]): M[] {
  const byId = resultsById(prompt);
  const finalOutput = (part: ToolResultPart): unknown => {
    const [program, output] = [waiting(part), programOutput(part)];
    const continued = program && byId.get(continuationId(program));
    if (continued) return finalOutput(continued);
    if (!output) return part.output;
    if (!output.images?.length) return { type: output.failed ? "error-text" : "text", value: output.text };
    const files = output.images.map(({ mimeType, data }) => ({
      type: "file",
      mediaType: mimeType,
      data: { type: "data", data },
    }));
    return { type: "content", value: [{ type: "text", text: output.text }, ...files] };
  };
  return prompt.flatMap((message) => {
    if (typeof message.content === "string" || message.content.length === 0) return message;
    const content = message.content
      .filter((part) => !isStandIn(part.toolCallId))
      .map((part) => (part.type === "tool-result" ? { ...part, output: finalOutput(part as ToolResultPart) } : part));
    return content.length > 0 ? { ...message, content } : [];
  });
}
