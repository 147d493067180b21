// `ptc` in front of real servers: over HTTP, behind another gateway, and when it is told to stop.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { promisify } from "node:util";

import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer as everything } from "@modelcontextprotocol/server-everything/dist/server/index.js";

import { PTC, beside, listen, saveConfig, scratch } from "./mcp-support/support.mjs";

const run = (config, code, ...flags) => promisify(execFile)(PTC, ["run", "--config", config, "-e", code, ...flags]);
const gateway = (config) => ({ command: PTC, args: ["serve", "--config", config] });

for (const enableJsonResponse of [false, true]) {
  test(`the everything server over HTTP, answering with ${enableJsonResponse ? "JSON" : "events"}`, async (t) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse });
    const { server, cleanup } = everything();
    await server.connect(transport);
    t.after(() => (cleanup(transport.sessionId), server.close()));
    const seen = new Set();
    const endpoint = createServer((request, response) => {
      seen.add(`${request.method} ${request.headers["x-key"]}`);
      transport.handleRequest(request, response);
    });
    const config = saveConfig({ mcpServers: { all: { url: await listen(t, endpoint), headers: { "X-Key": "k" } } } });
    const { stdout } = await run(config, `return tools["mcp__all__get-sum"]({ a: 2, b: 3 })`);
    assert.match(stdout, /is 5/);
    assert.deepEqual([...seen].sort(), ["DELETE k", "GET k", "POST k"]);
  });
}

test("a tool that requires a task", async () => {
  const config = saveConfig({ mcpServers: { all: { command: "mcp-server-everything" } } });
  const { stdout } = await run(config, `return tools["mcp__all__simulate-research-query"]({ topic: "tides" })`);
  assert.match(stdout, /Research Report: tides/);
});

test("an endpoint of the HTTP+SSE transport is named as such", async (t) => {
  const endpoint = createServer((request, response) => {
    if (request.method === "GET") new SSEServerTransport("/message", response).start();
    else response.writeHead(404).end();
  });
  const config = saveConfig({ mcpServers: { old: { url: await listen(t, endpoint) } } });
  const { stdout, stderr } = await run(config, "await tools.mcp__old__x()").catch((it) => it);
  assert.match(stdout + stderr, /old HTTP\+SSE transport.*mcp-remote/);
});

test("a server on the Python SDK", async (t) => {
  const log = join(scratch(), "log");
  const config = saveConfig({ mcpServers: { l: { command: "python", args: [beside("ledger.py"), log] } } });

  await t.test("keeps large integers exact, returns large results, and is restarted", async () => {
    const code = `const { number } = await tools.mcp__l__successor({ number: 2n ** 60n });
      const died = await tools.mcp__l__die().catch((error) => error.code);
      const { amounts } = await tools.mcp__l__entries({ count: 400_000 });
      return [await tools.mcp__l__successor({ number }), died, amounts.at(-1)].map((it) => JSON.stringify(it)).join()`;
    assert.equal((await run(config, code)).stdout, `{"number":${2n ** 60n + 2n}},"TOOL_ERROR",399999\n`);
  });

  await t.test("is told when a program times out", async () => {
    const { stdout } = await run(config, "await tools.mcp__l__wait()", "--json", "--timeout", "2s").catch((it) => it);
    const { error, calls } = JSON.parse(stdout);
    assert.deepEqual([error.kind, calls[0].status, readFileSync(log, "utf8")], ["timeout", "unknown", "cancelled"]);
  });
});

test("a configuration that lists its own gateway starts every other server once", async () => {
  const folder = scratch();
  const starts = join(folder, "starts");
  const memory = { command: "sh", args: ["-c", 'echo started >>"$0"; exec mcp-server-memory', starts] };
  // Behind a wrapper, nothing in the entry shows what it starts.
  const ptc = { command: "sh", args: ["-c", 'exec "$0" serve --config "$1/ptc.json"', PTC, folder] };
  const config = saveConfig({ mcpServers: { memory, ptc } }, folder);
  const { stdout, stderr } = await promisify(execFile)(PTC, ["tools", "--config", config]).catch((it) => it);
  assert.match(stdout, /mcp__memory__read_graph/);
  assert.match(stdout + stderr, /ptc.*lists this gateway itself/);
  assert.equal(readFileSync(starts, "utf8"), "started\n");
});

test("one gateway can stand behind another", async () => {
  const inner = saveConfig({ mcpServers: { all: { command: "mcp-server-everything" } } });
  const code = `return tools.mcp__inner__run_code({ code: "return tools.mcp__all__echo({ message: 'deep' })" })`;
  const { stdout } = await run(saveConfig({ mcpServers: { inner: gateway(inner) } }), code);
  assert.equal(stdout, "Echo: deep\n");
});

for (const end of ["SIGINT", "SIGTERM", "the end of its input"]) {
  test(`the gateway closes its servers on ${end}`, async () => {
    const log = join(scratch(), "log");
    writeFileSync(log, "");
    const memory = { command: "sh", args: ["-c", 'mcp-server-memory; echo closed >"$0"', log] };
    const { command, args } = gateway(saveConfig({ mcpServers: { memory } }));
    const child = spawn(command, args);
    const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const clientInfo = { name: "interop", version: "1" };
    send({ id: 1, method: "initialize", params: { protocolVersion: "2024-11-05", capabilities: {}, clientInfo } });
    const code = "await tools.mcp__memory__read_graph()";
    send({ id: 2, method: "tools/call", params: { name: "run_code", arguments: { code } } });
    for await (const line of createInterface(child.stdout)) if (JSON.parse(line).id === 2) break;

    if (end.startsWith("SIG")) child.kill(end);
    else child.stdin.end();
    await once(child, "exit");
    assert.equal(readFileSync(log, "utf8"), "closed\n");
  });
}
