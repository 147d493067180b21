// The scenarios of @modelcontextprotocol/conformance for what the gateway offers and uses: tools, over HTTP.
// The others need resources, prompts, completion, logging, sampling, a server's own elicitation, or OAuth.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";

import { beside, listen, saveConfig, serveHttp } from "./mcp-support/support.mjs";

const PREFIX = "mcp__c__";

async function passes(...args) {
  const suite = beside("../node_modules/.bin/conformance");
  const command = ["--import", beside("glob-hook.mjs"), suite, ...args];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command).catch((error) => error);
  assert.match(stdout + stderr, /Passed: ([1-9]\d*)\/\1, 0 failed/);
}

/** The suite knows its tools by fixed names. This passes everything on, but adds and removes the gateway's prefix. */
function renaming(gateway) {
  return createServer(async (incoming, outgoing) => {
    const body = (await text(incoming)).replace(/"name":"(?=test_)/, `$&${PREFIX}`);
    const headers = { ...incoming.headers, "content-length": Buffer.byteLength(body) };
    const relay = (response) => {
      outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
      response.setEncoding("utf8").on("data", (chunk) => outgoing.write(chunk.replaceAll(PREFIX, "")));
      response.on("close", () => outgoing.end());
    };
    request(gateway, { method: incoming.method, headers }, relay).end(body);
  });
}

test("as a server", async (t) => {
  const mcpServers = { c: { command: process.execPath, args: [beside("conformance-server.mjs")] } };
  const gateway = await serveHttp(t, saveConfig({ mcpServers, mode: "both" }));
  const renamed = await listen(t, renaming(gateway));
  const calls = ["simple-text", "image", "audio", "embedded-resource", "mixed-content", "error", "with-progress"];
  const scenarios = new Map([
    [gateway, ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]],
    [renamed, [...calls.map((kind) => `tools-call-${kind}`), "json-schema-2020-12"]],
  ]);
  for (const [url, names] of scenarios) {
    for (const name of names) await t.test(name, () => passes("server", "--url", url.href, "--scenario", name));
  }
});

test("as a client", async (t) => {
  const command = `${process.execPath} ${beside("conformance-client.mjs")}`;
  for (const name of ["initialize", "tools_call", "sse-retry"]) {
    await t.test(name, () => passes("client", "--command", command, "--scenario", name));
  }
});
