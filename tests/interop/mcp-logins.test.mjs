// Logins to a FastMCP server, whose provider replaces both tokens at each renewal.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { newUser } from "./mcp-support/login.mjs";
import { PTC, beside, saveConfig, scratch } from "./mcp-support/support.mjs";

const server = spawn("python", [beside("guarded.py")]);
server.stderr.resume();
after(() => server.kill());
const [url] = await once(createInterface(server.stdout), "line");

const folder = join(scratch(), "a user's files");
mkdirSync(folder);
const config = saveConfig({ mcpServers: { g: { url } } }, folder);

async function control(order = {}) {
  return (await fetch(new URL("/control", url), { method: "POST", body: JSON.stringify(order) })).json();
}

let before;
beforeEach(async () => (before = await control({ life: 3600, hold: false })));

/** What the server has seen in this test. */
async function seen() {
  const { renewals, reuses, notes } = await control();
  return {
    renewals: renewals - before.renewals,
    reuses: reuses - before.reuses,
    notes: notes.slice(before.notes.length).sort(),
  };
}

async function eventually(holds) {
  for (const deadline = Date.now() + 120_000; !(await holds()); await sleep(50)) assert.ok(Date.now() < deadline);
}

const noting = (text) => `await tools.mcp__g__note({ text: "${text}" }); return "noted"`;
const run = (user, code, file = config) => user.ptc("run", "--config", file, "-e", code);

async function loggedIn(browse) {
  const user = newUser();
  const { status, output } = await user.obey((await run(user, noting("refused"))).output, browse);
  assert.equal(status, 0, output);
  assert.match(output, /logged in to g; server ready, 2 tools/);
  return user;
}

/** Starts a gateway for `user`, and resolves to a function that runs a program there. */
async function gateway(t, { env }) {
  const client = new Client({ name: "interop", version: "1" });
  t.after(() => client.close());
  const args = ["serve", "--config", config];
  await client.connect(new StdioClientTransport({ command: PTC, args, env, stderr: "ignore" }));
  return async (code, options) =>
    (await client.callTool({ name: "run_code", arguments: { code } }, undefined, options)).content[0].text;
}

test("a running gateway says what to run, and follows a login and a logout", async (t) => {
  const user = newUser();
  const runCode = await gateway(t, user);
  assert.equal((await user.obey(await runCode(noting("early")))).status, 0);
  await eventually(async () => (await runCode(noting("first"))) === "noted");

  const { tokens } = await control();
  assert.deepEqual(await user.ptc("logout", "g", "-c", config), { status: 0, output: "logged out of g\n" });
  assert.equal((await control()).tokens.length, tokens.length - 2);
  const refusal = await runCode(noting("refused"));
  assert.match(refusal, /a login is needed/);

  await user.obey(refusal);
  assert.equal(await runCode(noting("second")), "noted");
  assert.deepEqual((await seen()).notes, ["first", "second"]);
});

test("the address at which a browser elsewhere ends can be pasted", async () => {
  const user = await loggedIn(async (page, child) => {
    const answer = (await fetch(page, { redirect: "manual" })).headers.get("location");
    assert.equal((await fetch(answer.replace("state=", "state=other"))).status, 404);
    child.stdin.write(`something else\n ${answer}\r\n`);
  });
  assert.equal((await run(user, noting("pasted"))).status, 0);
});

test("a refusal on the login page is reported", async () => {
  const user = newUser();
  const { status, output } = await user.obey((await run(user, noting("refused"))).output, (page) => {
    const { redirect_uri, state } = Object.fromEntries(new URL(page).searchParams);
    return fetch(`${redirect_uri}?error=access_denied&state=${state}`);
  });
  assert.equal(status, 1);
  assert.match(output, /cannot log in to g: the server answered access_denied/);
});

test("tokens are private, stay out of errors and logs, and go to no other entry", async () => {
  const user = await loggedIn();
  const logins = join(user.env.XDG_STATE_HOME, "ptc/logins");
  for (const name of [".", ...readdirSync(logins)]) assert.equal(statSync(join(logins, name)).mode & 0o077, 0, name);

  const { output } = await run(user, "await tools.mcp__g__complain()");
  assert.match(output, /cannot use \[redacted\]/);
  for (const token of (await control()).tokens) assert.ok(!output.includes(token));

  for (const mcpServers of [{ g: { url: `${url}?other` } }, { h: { url } }]) {
    assert.match((await run(user, noting("other"), saveConfig({ mcpServers }))).output, /a login is needed/);
  }
});

test("processes that lose their token together renew it once, and each write runs once", async (t) => {
  const user = await loggedIn();
  const gateways = await Promise.all([0, 1, 2, 3].map(() => gateway(t, user)));
  await Promise.all(gateways.map((runCode) => runCode("return tools.mcp__g__note.name")));
  const notes = [];
  for (const round of [0, 1, 2]) {
    await control({ expire: true, hold: true });
    const texts = gateways.map((_, index) => `${round}.${index}`);
    const results = Promise.all(gateways.map((runCode, index) => runCode(noting(texts[index]))));
    // While the first renewal is held back, the other processes are refused too.
    await eventually(async () => (await seen()).renewals > round);
    await sleep(500);
    await control({ hold: false });
    assert.deepEqual(new Set(await results), new Set(["noted"]));
    notes.push(...texts);
  }
  assert.deepEqual(await seen(), { renewals: 3, reuses: 0, notes });
});

test("a token that is due is renewed before the server sees it expired", async () => {
  // This provider revokes the refresh token when it is shown an expired access token.
  await control({ life: 10 });
  const user = await loggedIn();
  const { renewals } = await seen();
  await control({ life: 3600 });
  await sleep(10_000);
  const runs = await Promise.all(["a", "b", "c"].map((text) => run(user, noting(text))));
  for (const { status, output } of runs) assert.equal(status, 0, output);
  assert.deepEqual(await seen(), { renewals: renewals + 1, reuses: 0, notes: ["a", "b", "c"] });
});

test("a renewal is saved although its call is cancelled, and the call is not sent", async (t) => {
  const user = await loggedIn();
  const runCode = await gateway(t, user);
  await runCode(noting("before"));
  await control({ expire: true, hold: true });
  const cancel = new AbortController();
  const call = runCode(noting("cancelled"), { signal: cancel.signal });
  await eventually(async () => (await seen()).renewals === 1);
  cancel.abort();
  await assert.rejects(call);
  // The gateway reads requests in order, so it has seen the cancellation once it has answered this.
  await runCode("await new Promise((resolve) => setTimeout(resolve, 1000))");
  await control({ hold: false });
  assert.equal((await run(user, noting("later"))).status, 0);
  assert.deepEqual(await seen(), { renewals: 1, reuses: 0, notes: ["before", "later"] });
});

test("a renewal is saved although its process is told to stop", async () => {
  const user = await loggedIn();
  await control({ expire: true, hold: true });
  const { child, ended } = user.start("run", "--config", config, "-e", noting("stopped"));
  await eventually(async () => (await seen()).renewals === 1);
  child.kill("SIGTERM");
  await sleep(1000);
  await control({ hold: false });
  await ended;
  assert.equal((await run(user, noting("later"))).status, 0);
  assert.deepEqual(await seen(), { renewals: 1, reuses: 0, notes: ["later"] });
});

test("a revoked login is tried once, and then asks for a new one", async () => {
  const user = await loggedIn();
  await control({ revoke: true });
  await run(user, noting("refused"));
  const { output } = await run(user, noting("refused"));
  assert.match(output, /the login has expired/);
  await user.obey(output);
  await run(user, noting("again"));
  assert.deepEqual(await seen(), { renewals: 0, reuses: 1, notes: ["again"] });
});
