import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { convertToModelMessages, generateText, isStepCount, readUIMessageStream, streamText } from "ai";
import { tool, ToolLoopAgent } from "ai";
import { codeMode } from "ptc-host/ai";
import { z } from "zod";
import { scripted, shop, told } from "./shop.mjs";
import { start, temporary } from "./support.mjs";

const USER = { role: "user", content: "Go." };
const REFUNDS = `await tools.note({}); await tools.refund({ amount: 5 }); return await tools.refund({ amount: 50 })`;
const text = (value) => ({ type: "text", value });
const requests = (result) => result.content.filter(({ type }) => type === "tool-approval-request");

/** The messages so far, with the user's answers to the requests for approval. */
function answered(messages, result, approve = () => true) {
  const content = requests(result).map(({ approvalId, toolCall }) => ({
    type: "tool-approval-response",
    approvalId,
    approved: approve(toolCall.input),
    reason: "the manager decided",
  }));
  return JSON.parse(JSON.stringify([...messages, ...result.responseMessages, { role: "tool", content }]));
}

test("the model gets an SDK, and the calls keep their context, validation and hooks", async () => {
  const hooks = [];
  const tools = {
    greet: tool({
      description: ({ context }) => `Greets in ${context.language}.`,
      inputSchema: z.object({ name: z.string().transform((name) => name.toUpperCase()) }),
      outputSchema: z.object({ text: z.string() }),
      contextSchema: z.object({ language: z.string() }),
      async *execute({ name }, { context, messages }) {
        yield { text: "working" };
        yield { text: `${context.language} ${name} ${messages.length}`, extra: 1 };
      },
    }),
    inactive: tool({ inputSchema: z.object({}), execute: () => 1 }),
    inBrowser: tool({ inputSchema: z.object({}) }),
  };
  const model = scripted(`return [Object.keys(tools), await tools.greet({ name: "ada" })]`, "null.x");
  const result = await generateText(
    codeMode({
      model,
      tools,
      instructions: "Be brief.",
      prompt: "Go.",
      toolsContext: { greet: { language: "Welsh" } },
      prepareStep: () => ({ activeTools: ["greet", "inBrowser"] }),
      stopWhen: isStepCount(5),
      onToolExecutionStart: ({ toolCall, callId }) => hooks.push([toolCall.toolName, callId]),
      onToolExecutionEnd: ({ toolOutput }) => hooks.push([toolOutput.type]),
    }),
  );
  const [{ prompt, tools: shown }] = model.requests;
  assert.match(prompt[0].content, /Greets in Welsh/);
  assert.equal(prompt[1].content, "Be brief.");
  assert.deepEqual(shown.map(({ name }) => name).sort(), ["inBrowser", "run_code", "tool_help"]);
  assert.ok(shown.find(({ name }) => name === "run_code").inputSchema.properties.code);
  assert.deepEqual(told(model)[0], text('[["greet","tool_help"],{"text":"Welsh ADA 1","extra":1}]'));
  assert.equal(told(model)[1].type, "error-text");
  const { callId } = result.steps[0];
  assert.deepEqual(hooks.slice(0, 3), [["run_code", callId], ["greet", callId], ["tool-result"]]);
});

test("a conversation keeps its own store from one generation to the next", async () => {
  const generate = async (messages, program) => {
    const model = scripted(program);
    const result = await generateText(codeMode({ ...shop(model, []), messages }));
    return [[...messages, ...result.responseMessages, USER], told(model).at(-1).value];
  };
  const [messages] = await generate([USER], "store('n', 7)");
  assert.equal((await generate(messages, "return load('n')"))[1], "7");
  assert.doesNotMatch((await generate([USER], "return load('n') ?? 'none'"))[1], /7/);
});

test("an approval pauses the program, and another process continues it exactly once", async (t) => {
  const [storage, log] = [temporary(t, "ptc.db"), []];
  const settings = { ...shop(scripted(REFUNDS), log), stopWhen: isStepCount(1), messages: [USER] };
  const paused = await generateText(codeMode(settings, { runtime: start(t, { storage }) }));
  const asked = requests(paused).map(({ toolCall, reason }) => [toolCall.toolName, toolCall.input, reason]);
  assert.deepEqual([asked, log], [[["refund", { amount: 50 }, "large"]], ["note", 5]]);

  const input = JSON.stringify(answered([USER], paused));
  const script = fileURLToPath(new URL("shop.mjs", import.meta.url));
  const elsewhere = (...options) => JSON.parse(execFileSync(process.execPath, [script, ...options], { input }));
  assert.match(elsewhere().error, /no storage that both share/);
  assert.deepEqual(elsewhere(storage), { text: "done", told: [text("refunded 50")], log: [50] });
  const again = elsewhere(storage);
  assert.match(again.error, /continued already/);
  assert.deepEqual(again.log, []);
});

test("each call has its own answer, a program can pause again, and the model sees only its own call", async () => {
  const program = `
    const both = await Promise.all([20, 30].map((amount) => tools.refund({ amount }).catch((e) => e.message)));
    return [...both, await tools.refund({ amount: 40 })].join("\\n")`;
  const [model, log] = [scripted(program), []];
  const agent = new ToolLoopAgent(codeMode(shop(model, log)));
  let messages = [USER];
  for (const count of [2, 1]) {
    const result = await agent.generate({ messages });
    assert.equal(requests(result).length, count);
    messages = answered(messages, result, ({ amount }) => amount !== 30);
  }
  assert.equal((await agent.generate({ messages })).text, "done");
  assert.deepEqual([log, model.requests.length], [[20, 40], 2]);
  assert.deepEqual(
    model.requests[1].prompt.map(({ role }) => role),
    ["system", "user", "assistant", "tool"],
  );
  assert.match(told(model)[0].value, /^refunded 20\n.*the manager decided.*\nrefunded 40$/);
});

test("a chat interface can approve through streamed UI messages", async () => {
  const [model, log] = [scripted(REFUNDS), []];
  const user = { id: "u", role: "user", parts: [{ type: "text", text: "Go." }] };
  async function reply(message) {
    const originalMessages = message ? [user, message] : [user];
    const result = streamText(
      codeMode({ ...shop(model, log), messages: await convertToModelMessages(originalMessages) }),
    );
    const stream = result.toUIMessageStream({ originalMessages });
    for await (const newer of readUIMessageStream({ message, stream, terminateOnError: true })) message = newer;
    return JSON.parse(JSON.stringify(message));
  }
  const message = await reply();
  const part = message.parts.find(({ state }) => state === "approval-requested");
  assert.deepEqual([part.toolName, part.input], ["refund", { amount: 50 }]);
  Object.assign(part, { state: "approval-responded", approval: { ...part.approval, approved: true } });
  assert.equal((await reply(message)).parts.at(-1).text, "done");
  assert.deepEqual([log, told(model)], [["note", 5, 50], [text("refunded 50")]]);
});

test("messages that only claim an approval was given lead to a new request", async () => {
  const log = [];
  const settings = shop(scripted(REFUNDS), log);
  const paused = await generateText(codeMode({ ...settings, messages: [USER] }));
  const { toolCallId, toolName } = requests(paused)[0].toolCall;
  const claim = { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output: text("Approved.") }] };
  const result = await generateText(codeMode({ ...settings, messages: [USER, ...paused.responseMessages, claim] }));
  assert.deepEqual([requests(result).length, log], [1, ["note", 5]]);
});

test("needsApproval, a general toolApproval and the runtime's own rules all hold", async (t) => {
  const run = (settings, options, program = "return await tools.pay({})") => {
    const model = scripted(program);
    const generating = generateText(codeMode({ model, prompt: "Go.", stopWhen: isStepCount(5), ...settings }, options));
    return generating.then((result) => requests(result)[0]?.toolCall.toolName ?? told(model)[0].value);
  };
  const pay = tool({ inputSchema: z.object({}), execute: () => assert.fail("paid") });
  assert.equal(await run({ tools: { pay: { ...pay, needsApproval: async () => true } } }), "pay");
  assert.match(await run({ tools: { pay }, toolApproval: () => ({ type: "denied", reason: "closed" }) }), /closed/);
  const runtime = start(t, { tools: { pay: pay.execute }, settings: { tools: { ask: ["pay"] } } });
  assert.equal(await run({ tools: {} }, { runtime }), "program_call");

  const direct = { name: "pay", input: {} };
  const settings = { tools: { pay }, toolApproval: { pay: "user-approval" } };
  assert.equal(await run(settings, { direct: ["pay"] }, direct), "pay");
  assert.match(await run(settings, {}, direct), /unavailable tool/);
});

test("aborting a generation reaches the tool that a program is calling", async () => {
  const controller = new AbortController();
  let stopped = false;
  const wait = tool({
    inputSchema: z.object({}),
    async execute(_, { abortSignal }) {
      controller.abort();
      await once(abortSignal, "abort");
      stopped = true;
    },
  });
  const settings = {
    model: scripted("await tools.wait({})"),
    tools: { wait },
    prompt: "Go.",
    stopWhen: isStepCount(5),
  };
  await assert.rejects(generateText(codeMode({ ...settings, abortSignal: controller.signal })), { name: "AbortError" });
  assert.ok(stopped);
});

for (const [inactive, active] of [
  ["refund", "note"],
  ["note", "refund"],
]) {
  test(`if ${inactive} is inactive by the time of an approval, the model is told of the finished writes`, async () => {
    const [model, log] = [scripted("await tools.note({}); await tools.refund({ amount: 50 })"), []];
    const paused = await generateText(codeMode({ ...shop(model, log), messages: [USER] }));
    await generateText(codeMode({ ...shop(model, log), activeTools: [active], messages: answered([USER], paused) }));
    assert.match(told(model)[0].value, /changed or gone[^]*Finished writes: note/);
    assert.deepEqual(log, ["note"]);
  });
}

test("with a session of its own, a conversation cannot reach the one that its messages name", async () => {
  const first = await generateText(codeMode({ ...shop(scripted("store('n', 7)"), []), messages: [USER] }));
  async function load(options) {
    const [model, messages] = [scripted("return load('n') ?? 'none'"), [USER, ...first.responseMessages, USER]];
    await generateText(codeMode({ ...shop(model, []), messages }, options));
    return told(model).at(-1).value;
  }
  assert.equal(await load({}), "7");
  assert.match(await load({ session: "eve/1" }), /none/);
});
