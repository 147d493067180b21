// Compiled but not run: the types that users get.
import { generateText, isStepCount, type LanguageModel, type ModelMessage, streamText } from "ai";
import { tool as aiTool, ToolLoopAgent } from "ai";
import { type } from "arktype";
import { type Call, Runtime, tool } from "ptc-host";
import { codeMode } from "ptc-host/ai";
import { z } from "zod";

const input = z.object({ text: z.string(), times: z.number().default(1) });
const tools = {
  repeat: tool({ description: "", input, output: z.string(), execute: ({ text, times }) => text.repeat(times) }),
  half: tool({ description: "", input: type({ n: "number" }), execute: async ({ n }) => n / 2 }),
  plain: tool({ description: "", input: { type: "object" }, execute: (given) => given.anything }),
  whoami: tool({ description: "", execute: (_, call: Call<{ user: string }>) => call.context.user }),
  // @ts-expect-error: there is no such argument
  misspelt: tool({ description: "", input, execute: ({ txet }) => txet }),
  // @ts-expect-error: the result does not fit
  unfit: tool({ description: "", input, output: z.string(), execute: ({ times }) => times }),
};

await using runtime = new Runtime({ tools, policy: (call) => (call.access === "read_only" ? "allow" : "ask") });
using session = runtime.session({ context: { user: "ada" } });
await session.run("", { approver: ({ context }) => (context.user.length > 0 ? "approve" : "later") });

declare const model: LanguageModel;
declare const messages: ModelMessage[];
const refund = aiTool({ inputSchema: z.object({ amount: z.number() }), execute: ({ amount }) => amount });

const result = await generateText(
  codeMode(
    {
      model,
      messages,
      tools: { refund },
      toolApproval: { refund: ({ amount }) => (amount > 10 ? "user-approval" : undefined) },
      stopWhen: isStepCount(10),
      stopSequences: ["END"],
      onStepEnd: (step) => console.log(step.text.length),
    },
    { runtime, readOnly: ["refund"] },
  ),
);
result.text.trim();
streamText(codeMode({ model, tools: { refund }, messages: [{ role: "user", content: [{ type: "text", text: "" }] }] }));
await new ToolLoopAgent(codeMode({ model, tools: { refund }, instructions: "" })).generate({ prompt: "" });
// @ts-expect-error: there is no such tool
codeMode({ model, tools: { refund } }, { readOnly: ["refnud"] });
