// examples/agent against a scripted model, which also asserts that the prompt's prefix never changes.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { example, scratch, writeConfig } from "./agents/examples.mjs";
import { APIS, program, startModel } from "./agents/model.mjs";

const agent = example("agent");
const logOf = (folder) => (existsSync(join(folder, "log")) ? readFileSync(join(folder, "log"), "utf8") : "");
const BUSY = { status: 429, headers: { "retry-after": "0" }, body: "slow down" };

for (const api of APIS) {
  test(`${api}: the loop runs programs, shows progress and totals usage`, async (t) => {
    const steps = [
      program('console.log(await tools.tool_help({ names: ["mcp__t__note"] }))'),
      { text: "Noting.", ...program('console.log(await tools.mcp__t__note({ line: "a" }))') },
      { text: "All done." },
    ];
    const model = await startModel(t, (_, index) => steps[index]);
    const folder = scratch(t);
    const args = ["--api", api, "--config", writeConfig(folder), "--params", '{"temperature":0}', "Note a."];
    const { status, stdout, stderr } = await agent([...model.args, ...args], { MODEL_API_KEY: "sesame\n" });

    assert.deepEqual([status, stdout, logOf(folder)], [0, "All done.\n", "a\n"], stderr);
    assert.match(stderr, /Noting\.\n[^]*→ mcp__t__note\n← mcp__t__note: ok[^]*noted a/);
    assert.match(stderr, /requests: 3; tokens: 300 cached, 60 uncached, 15 output/);
    const { headers, body, history } = model.requests[2];
    assert.equal(headers["x-api-key"] ?? headers.authorization, api === "anthropic" ? "sesame" : "Bearer sesame");
    assert.equal(body.temperature, 0);
    assert.match(JSON.stringify(history.at(-1)), /noted a/);
  });
}

test("failures that may pass are retried with the same request", async (t) => {
  const steps = [BUSY, { ...BUSY, status: 503 }, "hang up", { text: "Hello." }];
  const model = await startModel(t, (_, index) => steps[index]);
  const { status, stdout, stderr } = await agent([...model.args, "Hi."]);
  assert.deepEqual([status, stdout], [0, "Hello.\n"], stderr);
  assert.match(stderr, /HTTP 429.*slow down; retry 1 of 4/);
  assert.deepEqual(new Set(model.requests.map(({ raw }) => raw)), new Set([model.requests[3].raw]));
});

test("each usual form of Retry-After is honoured, and nonsense is not", async (t) => {
  const date = "Sun, 06 Nov 1994 08:49:37 GMT";
  const forms = [
    [{ "retry-after": "1" }, /^1\.0s$/],
    [{ "retry-after": "0.25" }, /^250\.0ms$/],
    [{ "retry-after": "9", "retry-after-ms": "20.5" }, /^20\.5ms$/],
    [{ "retry-after": date.replace("37", "38"), date }, /^1\.0s$/],
    [{ "retry-after": date }, /^0\.0ns$/],
    [{ "retry-after": "-1", "retry-after-ms": "NaN" }, /^[345]\d\d\.\dms$/],
  ];
  for (const [headers, expected] of forms) {
    const model = await startModel(t, (_, index) => (index ? { text: "Hello." } : { ...BUSY, headers }));
    const { status, stderr } = await agent([...model.args, "Hi."]);
    assert.equal(status, 0, stderr);
    assert.match(/retry 1 of 4 in (.*)/.exec(stderr)[1], expected);
  }
});

for (const api of APIS) {
  test(`${api}: a stream that is cut or fails runs nothing, and is asked for again`, async (t) => {
    const note = (line) => program(`await tools.mcp__t__note({ line: "${line}" })`);
    const steps = [
      { ...note("cut"), editEvents: (events) => events.splice(-2) },
      { ...note("failed"), editEvents: (events) => events.splice(-2, 0, { type: "error", message: "overloaded" }) },
      note("whole"),
      { text: "Done." },
    ];
    const model = await startModel(t, (_, index) => steps[index]);
    const folder = scratch(t);
    const args = ["--api", api, "--stream", "--config", writeConfig(folder), "Go."];
    const { stdout, stderr } = await agent([...model.args, ...args]);
    assert.deepEqual([stdout, logOf(folder)], ["Done.\n", "whole\n"], stderr);
    assert.match(stderr, /before the model had finished; retry 1.*\n.*overloaded; retry 2/);
  });

  test(`${api}: a reply with only reasoning is not an answer`, async (t) => {
    const model = await startModel(t, () => ({}));
    const { status, stderr } = await agent([...model.args, "--api", api, "Hi."]);
    assert.equal(status, 1);
    assert.match(stderr, /without an answer/);
  });
}

test("a paused turn is continued", async (t) => {
  const steps = [{ text: "Searching.", edit: (reply) => (reply.stop_reason = "pause_turn") }, { text: "Found." }];
  const model = await startModel(t, (_, index) => steps[index]);
  const { stdout } = await agent([...model.args, "--api", "anthropic", "Find it."]);
  assert.equal(stdout, "Found.\n");
  assert.deepEqual(model.requests[1].history.slice(1), [
    { role: "assistant", content: model.requests[0].reply.content },
  ]);
});

test("retries are bounded", async (t) => {
  const model = await startModel(t, () => BUSY);
  const { status } = await agent([...model.args, "--retries", "2", "Hi."]);
  assert.deepEqual([status, model.requests.length], [1, 3]);
});

test("a refused key is neither retried nor printed", async (t) => {
  const model = await startModel(t, () => ({ status: 401, body: "bad key sesame" }));
  const { status, stderr } = await agent([...model.args, "Hi."], { MODEL_API_KEY: "sesame" });
  assert.deepEqual([status, model.requests.length], [1, 1]);
  assert.match(stderr, /HTTP 401 Unauthorized: bad key \[key\]/);
});

test("a redirect is not followed", async (t) => {
  const other = await startModel(t, () => ({ text: "Hello." }));
  const model = await startModel(t, () => ({ status: 307, headers: { location: `${other.args[1]}/messages` } }));
  const { status } = await agent([...model.args, "--api", "anthropic", "Hi."], { MODEL_API_KEY: "sesame" });
  assert.deepEqual([status, other.requests.length], [1, 0]);
});

test("the step limit and the token limit end a model that never does", async (t) => {
  for (const [option, limit, message] of [
    ["--max-steps", "3", /step limit/],
    ["--max-tokens", "251", /token limit/],
  ]) {
    const model = await startModel(t, () => program("1"));
    const { status, stdout, stderr } = await agent([...model.args, option, limit, "Go."]);
    assert.deepEqual([status, stdout, model.requests.length], [1, "", 3]);
    assert.match(stderr, message);
  }
});

test("Ctrl-C ends the wait for the model", async (t) => {
  const model = await startModel(t, () => new Promise(() => running.child.kill("SIGINT")));
  const running = agent([...model.args, "Hi."]);
  const { status, stderr } = await running;
  assert.equal(status, 130);
  assert.match(stderr, /requests: 0.*\ninterrupted/);
});

test("Ctrl-C cancels the running call and starts no other", async (t) => {
  const model = await startModel(t, () => program('await tools.mcp__t__wait(); tools.mcp__t__note({ line: "a" })'));
  const folder = scratch(t);
  const running = agent([...model.args, "--config", writeConfig(folder), "Wait."]);
  while (!logOf(folder) && running.child.exitCode === null) await sleep(50);
  running.child.kill("SIGINT");
  const { status, stderr } = await running;
  assert.deepEqual([status, logOf(folder), model.requests.length], [130, "waiting\ncancelled\n", 1], stderr);
  assert.match(stderr, /requests: 1; tokens: 100 cached/);
});

test("without a terminal, a call that needs approval is denied", async (t) => {
  const model = await startModel(t, ({ isFirst }) =>
    isFirst ? program('await tools.mcp__t__note({ line: "a" })') : { text: "No." },
  );
  const folder = scratch(t);
  await agent([...model.args, "--config", writeConfig(folder, { tools: { ask: ["*note"] } }), "Note a."]);
  assert.equal(logOf(folder), "");
  assert.match(model.requests[1].history.at(-1).content, /no terminal/);
});

test("a model's text cannot drive the terminal", async (t) => {
  const model = await startModel(t, ({ isFirst }) =>
    isFirst ? program('console.log("\\x1b[2J")') : { text: "\x1b[2J" },
  );
  const { stdout, stderr } = await agent([...model.args, "Hi."]);
  assert.equal(stdout, "\ufffd[2J\n");
  assert.ok(stderr.includes("[2J") && !stderr.includes("\x1b"), stderr);
});
