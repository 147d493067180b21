// The model of one step: the real one, told about programs, or a stand-in that makes given calls.

import { gateway, type LanguageModel, simulateStreamingMiddleware, wrapLanguageModel } from "ai";
import type { ModelInput } from "../session.js";
import { forModel } from "./history.js";

/** A call for the stand-in to make. `input` is JSON text. */
export interface StandInCall {
  toolCallId: string;
  toolName: string;
  input: string;
}

export function withPrograms(model: LanguageModel, { instructions, tools }: ModelInput): LanguageModel {
  return wrapLanguageModel({
    model: typeof model === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) : model,
    middleware: {
      async transformParams({ params }) {
        // The SDK goes first, where it is covered by any cache marker on the application's own instructions.
        const prompt = [{ role: "system" as const, content: instructions }, ...forModel(params.prompt)];
        const defined = params.tools?.map((tool) => ({ ...tool, ...tools.find(({ name }) => name === tool.name) }));
        return { ...params, prompt, tools: defined };
      },
    },
  });
}

export function standIn(calls: StandInCall[]): LanguageModel {
  return wrapLanguageModel({
    middleware: simulateStreamingMiddleware(),
    model: {
      specificationVersion: "v4",
      provider: "ptc-host",
      modelId: "approvals",
      // The prompt is not read, so none of its files need be downloaded.
      supportedUrls: { "*/*": [/^/] },
      doGenerate: async () => ({
        content: calls.map((call) => ({ type: "tool-call", ...call })),
        finishReason: { unified: "tool-calls", raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      }),
      doStream: () => Promise.reject(new Error("the middleware streams in place of this")),
    },
  });
}
