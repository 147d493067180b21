// The small examples, run as their comments say.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { scratch } from "./agents/examples.mjs";

const run = (name, args = [], input = "") =>
  execFileSync("cargo", ["run", "--quiet", "--locked", "--example", name, "--", ...args], {
    cwd: join(import.meta.dirname, "../.."),
    encoding: "utf8",
    stdio: "pipe",
    input,
  });

test("a native batch keeps its barrier and its order", () => {
  const [events, ...results] = run("native_batch").split("\n");
  assert.match(events, /^\+a \+b -. -. \+c -c \+d /);
  assert.deepEqual(results.slice(0, 4), ["a: 10", "b: 10", "c: taken", "d: 7"]);
  assert.match(results[4], /Did you mean take/);
  assert.match(results[5], /INVALID_ARGS/);
});

test("the approver decides only what the policy asks", () => {
  assert.match(run("approval", [], "y\n"), /^refunded 20 .*\nrefunded 450 .*\n.*through the bank\n$/);
  assert.match(run("approval", [], "n\n"), /^refunded 20 .*\n.*the user said no\n/);
});

test("a second process answers an approval and repeats nothing", (t) => {
  const file = join(scratch(t), "pending.json");
  const [, id] = /^\(this process ran build\)\nwaiting for approval: deploy\(\{"id":"(\w+)"\}\)\n$/.exec(
    run("approve_later", ["start", file]),
  );
  assert.equal(run("approve_later", ["approve", file]), `(this process ran deploy)\nbuilt ${id}\ndeployed ${id}\n`);
});
