import assert from "node:assert/strict";
import { test } from "node:test";
import { PtcError } from "ptc-host";
import { read, start, temporary, valueOf } from "./support.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const runCode = (code) => [{ id: "call_1", name: "run_code", arguments: { code } }];
const askAboutPay = {
  policy: ({ tool }) => (tool === "pay" ? { ask: "it costs money" } : "allow"),
  approver: () => "later",
};

test("a batch gives one result for each call, with images and events", async (t) => {
  const image = { mimeType: "image/png", data: PIXEL };
  const session = start(t, {
    tools: { plot: read((_, { attach }) => attach({ ...image, data: Buffer.from(PIXEL, "base64") })) },
    mode: "both",
  }).session();
  assert.deepEqual(
    (await session.modelInput()).tools.map(({ name }) => name),
    ["run_code", "tool_help", "plot"],
  );
  const events = [];
  const calls = [
    ...runCode("console.log('hi'); return 1"),
    { id: "b", name: "plot", arguments: "{}" },
    { id: "c", name: "plot", arguments: "{" },
  ];
  const { results } = await session.execute(calls, { onEvent: (event) => events.push(event) });
  assert.deepEqual(
    results.map(({ status }) => status),
    ["ok", "ok", "not_started"],
  );
  assert.deepEqual([results[0].text, results[1].images, results[2].error.code], ["hi\n1", [image], "INVALID_ARGS"]);
  assert.equal(events.find(({ type }) => type === "console").text, "hi");
  assert.equal(events.filter(({ type }) => type === "call_end").length, 3);
});

test("every policy applies, and a hook that fails or forgets to answer denies", async (t) => {
  let calls = 0;
  const runtime = start(t, { tools: { pay: () => ++calls }, policy: (call) => (call.arguments.big ? "ask" : "allow") });
  const output = async (input, hooks) => (await runtime.run(`return await tools.pay(${input})`, hooks)).output;
  assert.match(await output("{ big: true }", { policy: () => "allow" }), /DENIED/);
  assert.match(await output("{}", { policy: () => ({ deny: "not today" }) }), /not today/);
  assert.match(await output("{}", { policy() {} }), /the policy failed: it must return/);
  assert.match(await output("{ big: true }", { approver: () => assert.fail("broken") }), /the approver failed: broken/);
  assert.match(await output("{ big: true }", { approver: () => true }), /the approver failed/);
  assert.equal(calls, 0);
  assert.equal(await output("{ big: true }", { approver: () => "approve" }), "1");
});

test("the after-hook keeps, replaces or withholds a result", async (t) => {
  function after({ arguments: { how } }, { value }) {
    if (how === "mask") return { value: value.replace(/\d/g, "*") };
    if (how === "forget") return value;
    if (how === "throw") throw new Error("broken");
  }
  const runtime = start(t, { tools: { pin: () => "pin 1234" }, after });
  const output = async (how) => (await runtime.run(`return await tools.pin({ how: "${how}" })`)).output;
  assert.deepEqual([await output("keep"), await output("mask")], ["pin 1234", "pin ****"]);
  for (const how of ["forget", "throw"]) {
    assert.match(await output(how), /withheld/);
    assert.doesNotMatch(await output(how), /1234/);
  }
});

test("a session keeps its store and resumes a failed run", async (t) => {
  let paid = 0;
  const runtime = start(t, { tools: { pay: () => ++paid }, modules: { "twice.ts": "export default (n) => 2 * n" } });
  const session = runtime.session();
  await session.importStore({ id: 2n ** 60n });
  await valueOf(session.run("import twice from 'twice'; store('n', twice(2)); store('next', load('id') + 1n)"));
  assert.deepEqual(await session.exportStore(), { id: 2n ** 60n, n: 4, next: 2n ** 60n + 1n });
  assert.equal((await session.check("await tools.pai({})")).error.kind, "preflight");
  await session.run("await tools.pay({}); null.x");
  const step = await session.run("return await tools.pay({})", { resume: true });
  assert.deepEqual([step.value, step.calls[0].reused, paid], [1, true, 1]);
});

test("a session's limits only tighten the runtime's", async (t) => {
  const runtime = start(t, { tools: { a: () => 1 }, limits: { calls: 2 } });
  const make = (calls, limits) =>
    runtime.session({ limits }).run(`for (let i = 0; i < ${calls}; i++) await tools.a({})`);
  assert.equal((await make(2, {})).ok, true);
  assert.equal((await make(2, { calls: 1 })).error.kind, "limit");
  assert.equal((await make(3, { calls: 9 })).error.kind, "limit");
  await assert.rejects(make(1, { cals: 1 }), /did you mean calls/);
});

test("another runtime continues a suspended program from its state alone", async (t) => {
  const made = [];
  const tools = {
    note: () => made.push("note"),
    pay: (_, call) => made.push(call.idempotencyKey),
    ask: { description: "" },
  };
  const program = "await tools.note({}); await tools.pay({ to: 2n ** 60n }); return await tools.ask()";
  const first = (await start(t, { tools, ...askAboutPay }).run(program)).suspended;
  const [{ id, reason, idempotencyKey, arguments: input }] = first.pending;
  assert.deepEqual([reason, input], ["it costs money", { to: 2n ** 60n }]);

  const session = start(t, { tools, ...askAboutPay }).session();
  await assert.rejects(session.continueRun(first.state.replace("note", "nose"), {}), PtcError);
  const second = (await session.continueRun(first.state, { [id]: "approve" })).suspended;
  assert.equal(await valueOf(session.continueRun(second.state, { [second.pending[0].id]: { result: "yes" } })), "yes");
  assert.deepEqual(made, ["note", idempotencyKey]);
});

test("a batch in storage is continued exactly once, although two runtimes race", async (t) => {
  let paid = 0;
  const storage = temporary(t, "ptc.db");
  const open = () => start(t, { tools: { pay: () => ++paid }, storage, ...askAboutPay }).session({ id: "chat-1" });
  const { pending } = await open().execute(runCode("store('n', 5); return await tools.pay({})"));
  assert.deepEqual(await open().pending(), [pending]);

  const go = () => open().continueBatch(pending.id, { [pending.calls[0].id]: "approve" });
  const outcomes = await Promise.allSettled([go(), go()]);
  assert.deepEqual(outcomes.map(({ value }) => value?.results[0].text).sort(), ["1", undefined]);
  assert.equal(paid, 1);

  const session = open();
  await session.importStore({ m: 6 });
  assert.deepEqual(await open().exportStore(), { m: 6, n: 5 });
  await session.delete();
  assert.deepEqual(await open().exportStore(), {});
});

test("a tool can suspend its caller, and gets its state back with the answer", async (t) => {
  function delegate(_, { answered, wait, sessionId }) {
    if (!answered) throw wait("the sub-agent wants to pay", { turn: 3 });
    return { ...answered, sessionId };
  }
  const session = start(t, { tools: { delegate } }).session({ id: "chat-2" });
  const { pending } = await session.execute(runCode("return await tools.delegate({})"));
  assert.equal(pending.calls[0].reason, "the sub-agent wants to pay");
  const { results } = await session.continueBatch(pending.id, { [pending.calls[0].id]: "approve" });
  assert.deepEqual(JSON.parse(results[0].text), { state: { turn: 3 }, answer: "approve", sessionId: "chat-2" });
});

test("an answer with both a result and an error is the one that is not empty", async (t) => {
  const session = start(t, { tools: { ask: { description: "" } } }).session();
  async function answer(given) {
    const { pending } = await session.execute(runCode("return await tools.ask({})"));
    return (await session.continueBatch(pending.id, { [pending.calls[0].id]: given })).results[0].text;
  }
  assert.match(await answer({ result: undefined, error: new Error("offline") }), /offline/);
  assert.equal(await answer({ result: 5, error: null }), "5");
  await assert.rejects(answer({ deny: true }), /an answer is "approve", { deny: reason }/);
});
