import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { test } from "node:test";
import { type } from "arktype";
import { Runtime, tool, ToolError } from "ptc-host";
import { z } from "zod";
import { latch, read, start, valueOf, write } from "./support.mjs";

const caught = (call) => `try { await ${call} } catch (e) { return [e.code, e.message, e.data ?? null] }`;

test("schemas reach the SDK, and their defaults, transforms and refinements apply", async (t) => {
  const greet = tool({
    description: "Greets somebody.",
    input: z.object({
      name: z
        .string()
        .trim()
        .refine((name) => name !== "root", "is reserved")
        .describe("Who is greeted."),
      times: z.number().default(2),
    }),
    output: z.object({ text: z.string(), at: z.date() }),
    execute: ({ name, times }) => ({ text: name.repeat(times), at: new Date(0), secret: 1 }),
  });
  const half = tool({ description: "", input: type({ n: "number" }), execute: ({ n }) => n / 2 });
  const runtime = start(t, { tools: { greet, half } });
  assert.match((await runtime.session().modelInput()).instructions, /Who is greeted/);
  assert.deepEqual(
    await valueOf(runtime.run(`return [await tools.greet({ name: " a " }), await tools.half({ n: 3 })]`)),
    [{ text: "aa", at: "1970-01-01T00:00:00.000Z" }, 1.5],
  );
  const [code, message] = await valueOf(runtime.run(caught(`tools.greet({ name: "root" })`)));
  assert.equal(code, "INVALID_ARGS");
  assert.match(message, /name: is reserved/);
  assert.equal((await runtime.run(`await tools.half({ n: "3" })`)).error.kind, "preflight");
});

test("a tool that cannot be described is refused by name", () => {
  const old = { "~standard": { vendor: "old", validate: (value) => ({ value }) } };
  assert.throws(() => new Runtime({ tools: { c: () => 1 } }), /the tool c: a tool is an object/);
  assert.throws(() => new Runtime({ tools: { a: { description: "", input: old } } }), /the tool a: this old schema/);
  assert.throws(
    () => new Runtime({ tools: { b: { description: "", inputSchema: z.object({}) } } }),
    /the tool b: unknown option inputSchema/,
  );
});

test("large integers stay exact in both directions", async (t) => {
  let seen;
  const next = tool({
    description: "",
    input: z.object({ id: z.coerce.bigint(), note: z.string() }),
    output: z.array(z.union([z.bigint(), z.string()])),
    execute: ({ id, note }) => [(seen = id) + 1n, note],
  });
  const note = 'a \\" 12345678901234567890 \\';
  const program = `return await tools.next({ id: 18446744073709551614n, note: ${JSON.stringify(note)} })`;
  const runtime = start(t, { tools: { next } });
  assert.deepEqual(await valueOf(runtime.run(program)), [18446744073709551615n, note]);
  assert.equal(seen, 18446744073709551614n);
  const numbers = "return [9007199254740991, -9007199254740993n, 0.12345678901234568, 1e20]";
  assert.deepEqual(await valueOf(runtime.run(numbers)), [
    9007199254740991,
    -9007199254740993n,
    0.12345678901234568,
    1e20,
  ]);
});

test("whatever a tool throws fails only its call", async (t) => {
  const unreadable = Object.defineProperty({}, "message", { get: () => assert.fail() });
  const thrown = [
    [new RangeError("too far"), /too far/],
    ["words", /words/],
    [undefined, /undefined/],
    [{ status: 404 }, /status: 404/],
    [Symbol("odd"), /odd/],
    [Object.create(null), /null prototype/],
    [unreadable, /cannot be shown/],
    [new Error("half \ud83d"), /half \ufffd/],
    [new ToolError("miscoded", { code: "NO_SUCH_CODE" }), /NO_SUCH_CODE/],
  ];
  const fail = ({ n }) => Promise.reject(thrown[n][0]);
  const detail = () => Promise.reject(new ToolError("sold out", { data: { left: 0 } }));
  const runtime = start(t, { tools: { fail, detail } });
  for (const [n, [, expected]] of thrown.entries()) {
    assert.match((await valueOf(runtime.run(caught(`tools.fail({ n: ${n} })`))))[1], expected);
  }
  assert.deepEqual((await valueOf(runtime.run(caught("tools.detail({})"))))[2], { left: 0 });
});

test("a result that JSON would lose is refused with its path, and the write counts as finished", async (t) => {
  const cycle = {};
  cycle.a = cycle.b = cycle;
  const results = [
    [{ rows: [1, NaN] }, /value\.rows\[1\] is NaN/],
    [{ by: new Map([[1, 2]]) }, /value\.by is an instance of Map/],
    [[Promise.resolve(1)], /value\[0\] is an instance of Promise/],
    [2n ** 64n, /more than 64 bits/],
    [{ file: new ArrayBuffer(1) }, /value\.file is an instance of ArrayBuffer/],
    [/a/, /an instance of RegExp/],
    [(async function* () {})(), /an instance of AsyncGenerator/],
    [cycle, /circular/],
    [() => 1, /value is a function/],
    [{ at: new Date("soon") }, /value\.at is an invalid date/],
  ];
  const runtime = start(t, { tools: { get: ({ n }) => results[n][0], nothing() {} } });
  for (const [n, [, expected]] of results.entries()) {
    const step = await runtime.run(caught(`tools.get({ n: ${n} })`));
    assert.deepEqual([step.value[0], step.calls[0].status], ["INVALID_OUTPUT", "ok"]);
    assert.match(step.value[1], expected);
  }
  assert.equal(await valueOf(runtime.run("return await tools.nothing({})")), null);
});

test("large values and awkward text cross both ways", async (t) => {
  const runtime = start(t, { tools: { echo: (input) => input, half: () => "\udc00" }, limits: { valueBytes: "20MB" } });
  const echo = (times) =>
    `const text = "é🙂\\n\\t\\"\\u2028".repeat(${times}); return (await tools.echo({ text })).text === text`;
  assert.equal(await valueOf(runtime.run(echo(500_000))), true);
  assert.match((await runtime.run(echo(2_000_000))).output, /larger than/);
  assert.deepEqual(await valueOf(runtime.run(`return ["\ud800", await tools.half({})]`)), ["\ufffd", "\ufffd"]);
});

test("many runs at once each keep their async context and their own context", async (t) => {
  const current = new AsyncLocalStorage();
  const who = read(async (_, { context }) => [await Promise.resolve().then(() => current.getStore()), context]);
  const runtime = start(t, { tools: { who }, limits: { runs: 8 } });
  const policy = ({ context }) => (current.getStore() === context ? "allow" : { deny: "another's context" });
  const { signal } = new AbortController();
  const run = (n) =>
    current.run(n, () => valueOf(runtime.run("return await tools.who({})", { context: n, policy, signal })));
  const numbers = Array.from({ length: 1000 }, (_, n) => n);
  assert.deepEqual(
    await Promise.all(numbers.map(run)),
    numbers.map((n) => [n, n]),
  );
});

test("cancelling a run, or a tool's timeout, fires the tool's signal", async (t) => {
  const started = latch();
  async function wait(_, { signal }) {
    started.open();
    if (!signal.aborted) await once(signal, "abort");
    throw signal.reason;
  }
  const runtime = start(t, { tools: { wait, slow: { ...write(wait), timeoutMs: 20 } }, limits: { grace: "60s" } });
  const controller = new AbortController();
  const running = runtime.run("await tools.wait({})", { signal: controller.signal });
  await started;
  controller.abort();
  const step = await running;
  assert.deepEqual([step.error.kind, step.calls[0].status], ["aborted", "interrupted"]);
  assert.deepEqual((await runtime.run("await tools.wait({})", { signal: controller.signal })).calls, []);
  assert.equal((await valueOf(runtime.run(caught("tools.slow({})"))))[0], "TIMEOUT");
});

test("a write that ignores its signal has an unknown outcome, and its late reply does no harm", async (t) => {
  const late = latch();
  const runtime = start(t, { tools: { stuck: { ...write(() => late), timeoutMs: 1 } }, limits: { grace: "10ms" } });
  assert.equal((await runtime.run("await tools.stuck({})")).calls[0].status, "unknown");
  late.open();
  assert.equal(await valueOf(runtime.run("return 1")), 1);
});

test("a tool can run a sub-agent although it holds the only slot", async (t) => {
  const delegate = ({ n }) =>
    valueOf(runtime.run(n > 0 ? `return 1 + await tools.delegate({ n: ${n - 1} })` : "return 0"));
  const runtime = start(t, { tools: { delegate }, limits: { runs: 1 } });
  assert.equal(await delegate({ n: 3 }), 3);
});

test("scopes add, hide, replace and remove tools", async (t) => {
  const runtime = start(t, { tools: { a: () => "outer", secret: () => 1 } });
  const scope = runtime.scope({ tools: { b: read(() => "b") }, hide: ["sec*"] });
  const names = (scope) => valueOf(scope.run("return Object.keys(tools).slice(0, -1)"));
  assert.deepEqual(await names(scope), ["a", "b"]);
  await scope.add({ a: read(() => "inner") });
  await scope.add({ a: read(() => "newer") });
  await scope.remove("b");
  await assert.rejects(scope.add({ a: read(() => "never"), run_code: read(() => 1) }), /reserved/);
  assert.equal(await valueOf(scope.scope().run("return await tools.a({})")), "newer");
  assert.deepEqual([await names(scope), await names(runtime)], [["a"], ["a", "secret"]]);
  await assert.rejects(runtime.scope({ hide: ["["] }).run("return 1"), /glob/);
  assert.throws(() => runtime.scope({ hidden: ["secret"] }), /unknown option hidden/);
});

test("hooks see the arguments that the tool gets", async (t) => {
  const input = z.object({ to: z.string().trim().refine(Boolean), amount: z.number().default(999) });
  const runtime = start(t, { tools: { pay: () => assert.fail("the outer tool ran") } });
  const scope = runtime.scope({ tools: { pay: { description: "", input, execute: () => ["paid"] } } }).scope();
  const policy = ({ arguments: { to, amount } }) => (to === "root" || amount > 100 ? "ask" : "allow");
  const approver = (call) => ({ deny: JSON.stringify(call.arguments) });
  const pay = (given) =>
    valueOf(scope.run(`return await tools.pay(${given}).catch((e) => [e.code, e.message])`, { policy, approver }));
  assert.match((await pay(`{ to: "ada" }`)).join(), /DENIED.*"amount":999/);
  assert.match((await pay(`{ to: " root", amount: 1 }`)).join(), /DENIED.*"to":"root"/);
  assert.equal((await pay(`{ to: " ", amount: 1 }`))[0], "INVALID_ARGS");
  assert.deepEqual(await pay(`{ to: "ada", amount: 1 }`), ["paid"]);
});
