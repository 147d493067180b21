// Remote servers that compress, run calls as tasks, or refuse tokens, played by a mock on loopback.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";

import { newUser } from "./mcp-support/login.mjs";
import { listen, saveConfig } from "./mcp-support/support.mjs";

const says = (text) => ({ content: [{ type: "text", text }] });
const serverInfo = { name: "mock", version: "1" };
const START_UP = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo }),
  "tools/list": () => ({ tools: [{ name: "x" }] }),
};

const asJson = (response, reply) => response.writeHead(200, { "content-type": "application/json" }).end(reply);

/**
 * Serves `methods`, each of which returns a result, a status, or nothing to leave its request waiting. `intercept` may
 * answer any request first. Resolves to the methods that were asked for, and to a function that calls the tool `x`.
 */
async function mock(t, methods, { send = asJson, intercept, oauth } = {}) {
  const asked = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (intercept?.(request, response, body)) return;
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(body);
    asked.push(method);
    const result = id === undefined ? 202 : { ...START_UP, ...methods }[method](params);
    if (typeof result === "number") response.writeHead(result).end();
    else if (result) send(response, JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const mcpServers = { m: { url: await listen(t, server), oauth } };
  const config = saveConfig({ mcpServers, limits: { valueBytes: "1MiB" } });
  const user = newUser();
  user.env.PTC_LOG = "error";
  const run = (...flags) => user.ptc("run", "--config", config, "-e", "return await tools.mcp__m__x()", ...flags);
  return { asked, user, config, call: async (...flags) => (await run(...flags)).output };
}

for (const type of ["application/json", "text/event-stream"]) {
  const compressing = (coding, compress) => ({
    send(response, reply) {
      const body = compress(type.endsWith("json") ? reply : `data: ${reply}\n\n`);
      response.writeHead(200, { "content-type": type, "content-encoding": coding }).end(body);
    },
  });

  test(`compressed ${type} is decoded up to the size limit, or its coding is named`, async (t) => {
    const answering = async (text, options) => (await mock(t, { "tools/call": () => says(text) }, options)).call();
    assert.equal(await answering("pong", compressing("gzip", gzipSync)), "pong\n");
    assert.equal(await answering("pong", compressing("deflate", deflateSync)), "pong\n");
    assert.match(await answering("pong", compressing("br", brotliCompressSync)), /compressed with br/);
    assert.match(await answering(" ".repeat(17e6), compressing("gzip", gzipSync)), /the reply is longer than/);
  });
}

const task = (status, more) => ({ taskId: "t1", status, pollIntervalMs: 10, ...more });
const requiresTask = () => ({ tools: [{ name: "x", execution: { taskSupport: "required" } }] });

test("a task of protocol 2025-11-25 is cancelled with its call", async (t) => {
  const { asked, call } = await mock(t, {
    "tools/list": requiresTask,
    "tools/call": () => ({ task: task("working") }),
    "tasks/result": () => {},
    "tasks/cancel": () => task("cancelled"),
  });
  assert.equal(JSON.parse(await call("--json", "--timeout", "5s")).calls[0].status, "unknown");
  assert.ok(asked.includes("tasks/cancel"));
});

test("a task of the extension is polled, in the protocol that has it", async (t) => {
  const capabilities = { tools: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
  const ends = [
    [task("completed", { result: says("done") }), "ok", /done/],
    [task("failed", { error: { code: -32603, message: "out of paper" } }), "error", /out of paper/],
    [task("input_required"), "unknown", /input_required/],
    [403, "unknown", /403/],
  ];
  for (const [end, status, message] of ends) {
    const polls = [task("working"), task("working"), end];
    const { call } = await mock(t, {
      initialize: () => ({ protocolVersion: "2025-11-25", capabilities, serverInfo }),
      "server/discover": () => ({
        resultType: "complete",
        supportedVersions: ["2026-07-28"],
        capabilities,
        ttlMs: 0,
        cacheScope: "private",
      }),
      "tools/list": requiresTask,
      "tools/call": ({ _meta }) =>
        _meta["io.modelcontextprotocol/clientCapabilities"]?.extensions ? task("working", { resultType: "task" }) : 400,
      "tasks/get": () => polls.shift(),
      "tasks/cancel": () => ({}),
    });
    const output = await call("--json");
    assert.equal(JSON.parse(output).calls[0].status, status, output);
    assert.match(output, message);
  }
});

/** Options for a mock that is its own authorization server, and gives a new token to each request for one. */
function guarded(metadata) {
  let issued = 0;
  const intercept = (request, response) => {
    const issuer = `http://${request.headers.host}`;
    const endpoints = { authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` };
    if (request.url === "/token") {
      return asJson(response, JSON.stringify({ access_token: `token-${++issued}`, token_type: "Bearer" }));
    }
    if (request.url === "/.well-known/oauth-authorization-server") {
      return asJson(response, JSON.stringify({ issuer, ...endpoints, ...metadata }));
    }
    if (request.url !== "/mcp") return response.writeHead(404).end();
    if (request.headers.authorization !== `Bearer token-${issued}`) {
      return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    }
  };
  return { intercept, oauth: { grantType: "client_credentials", clientId: "id", clientSecret: "secret" } };
}

test("a write is sent again only after status 401, and not for ever", async (t) => {
  for (const [answers, sent, status] of [
    [[401, says("done")], 2, "ok"],
    [[401, 401, 401, says("done")], 3, "not_started"],
    [[403, says("done")], 1, "not_started"],
    [[401, 500, says("done")], 2, "unknown"],
  ]) {
    const { asked, call } = await mock(t, { "tools/call": () => answers.shift() }, guarded());
    const { calls } = JSON.parse(await call("--json"));
    assert.deepEqual([asked.filter((method) => method === "tools/call").length, calls[0].status], [sent, status]);
  }
});

test("a login that cannot begin says why", async (t) => {
  const pinned = { clientId: "id", issuer: "http://127.0.0.1/other" };
  for (const [options, message] of [
    [{}, /does not seem to offer OAuth/],
    [{ ...guarded(), oauth: {} }, /does not register clients itself.*oauth.clientId/],
    [{ ...guarded(), oauth: pinned }, /issuer mismatch/],
    [{ ...guarded({ authorization_endpoint: "file:///page" }), oauth: { clientId: "id" } }, /it is not HTTPS/],
  ]) {
    const intercept = (request, response) => request.url !== "/mcp" && response.writeHead(404).end();
    const { user, config } = await mock(t, {}, { intercept, ...options });
    const { status, output } = await user.ptc("login", "m", "--config", config);
    assert.equal(status, 1);
    assert.match(output, message);
  }
});
