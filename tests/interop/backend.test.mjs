// The backend example, as several processes on one SQLite file.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { example, scratch } from "./agents/examples.mjs";
import { program, startModel } from "./agents/model.mjs";

const backend = example("backend");
const MANAGER = { "x-user": "m2", "x-role": "manager" };
const REFUND_ALL =
  "for (const o of await tools.orders()) console.log(await tools.refund({ order: o.id, cents: o.cents }))";

test("a refund waits through a restart, and racing approvals pay it once", async (t) => {
  const model = await startModel(t, (_, index) => [program(REFUND_ALL), { text: "Both are refunded." }][index]);
  const storage = join(scratch(t), "support.db");
  const start = async () => {
    const ended = backend(["--storage", storage, "--port", "0", ...model.args]);
    t.after(() => ended.child.kill());
    const [line] = await once(ended.child.stderr, "data");
    const send = async (path, headers, body) => {
      const json = typeof body === "object" && { "content-type": "application/json" };
      const method = body ? "POST" : "GET";
      const options = { method, headers: { ...headers, ...json }, body: json ? JSON.stringify(body) : body };
      const response = await fetch(/http:\S+/.exec(line)[0] + path, options);
      return { status: response.status, body: await response.json().catch(() => null) };
    };
    return { send, kill: async () => (ended.child.kill("SIGKILL"), (await ended).stdout) };
  };

  const first = await start();
  const { waiting } = (await first.send("/conversations/1", { "x-user": "c17" }, "Refund everything.")).body;
  assert.deepEqual(waiting.calls[0].arguments, { order: "c17-oven", cents: 42000 });
  assert.match(await first.kill(), /^refunded 3500 for c17-kettle with key \S+\n$/);

  const [second, third] = [await start(), await start()];
  const verdict = { batch: waiting.id, call: waiting.calls[0].id, answer: "approve" };
  assert.equal((await second.send("/conversations/1", { "x-user": "c17" }, "Well?")).status, 409);
  assert.deepEqual((await third.send("/approvals", MANAGER)).body, [{ conversation: "c17/1", batch: waiting }]);
  assert.equal((await second.send("/approvals/c17/1", { "x-user": "c17" }, verdict)).status, 403);
  assert.equal((await second.send("/approvals/c18/1", MANAGER, verdict)).status, 409);

  const answers = await Promise.all(
    [second, third, second].map((one) => one.send("/approvals/c17/1", MANAGER, verdict)),
  );
  assert.deepEqual(
    answers.filter(({ status }) => status !== 409),
    [{ status: 200, body: { reply: "Both are refunded." } }],
  );
  assert.deepEqual((await third.send("/approvals", MANAGER)).body, []);
  assert.equal(model.requests.at(-1).body.messages.at(-1).content, "refunded 3500 cents\nrefunded 42000 cents");
  const paid = (await second.kill()) + (await third.kill());
  assert.equal(paid, `refunded 42000 for c17-oven with key ${waiting.calls[0].idempotencyKey}\n`);
});
