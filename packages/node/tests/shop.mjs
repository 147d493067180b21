// An application of the AI SDK. As a script, it goes on from the messages on stdin, and prints what happened.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { generateText, isStepCount, simulateStreamingMiddleware, tool, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Runtime } from "ptc-host";
import { codeMode } from "ptc-host/ai";
import { z } from "zod";

/** A model that makes each turn's calls, and then says "done". A string is a program. */
export function scripted(...turns) {
  const mock = new MockLanguageModelV4({
    async doGenerate() {
      const calls = [turns.shift() ?? []].flat().map((call, n) => ({
        type: "tool-call",
        toolCallId: `call_${n}`,
        toolName: call.name ?? "run_code",
        input: JSON.stringify(call.input ?? { code: call }),
      }));
      return {
        content: calls.length > 0 ? calls : [{ type: "text", text: "done" }],
        finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });
  const model = wrapLanguageModel({ model: mock, middleware: simulateStreamingMiddleware() });
  return Object.assign(model, { requests: mock.doGenerateCalls });
}

/** The tool results in the model's last request. */
export function told(model) {
  const messages = model.requests.at(-1).prompt.filter(({ role }) => role === "tool");
  return messages.flatMap(({ content }) => content.map(({ output }) => output));
}

export function shop(model, log) {
  const note = tool({ inputSchema: z.object({}), execute: () => log.push("note") });
  const refund = tool({
    description: "Refunds an order.",
    inputSchema: z.object({ amount: z.number() }),
    execute: ({ amount }) => (log.push(amount), `refunded ${amount}`),
  });
  const toolApproval = {
    refund: ({ amount }) => (amount > 10 ? { type: "user-approval", reason: "large" } : undefined),
  };
  return {
    model,
    tools: { note, refund },
    toolApproval,
    stopWhen: isStepCount(5),
    experimental_toolApprovalSecret: "s",
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [model, log, messages] = [scripted(), [], JSON.parse(readFileSync(0, "utf8"))];
  const runtime = new Runtime({ storage: process.argv[2] });
  const outcome = await generateText(codeMode({ ...shop(model, log), messages }, { runtime })).then(
    ({ text }) => ({ text, told: told(model) }),
    ({ message }) => ({ error: message }),
  );
  console.log(JSON.stringify({ ...outcome, log }));
}
