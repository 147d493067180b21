// The scenarios of @modelcontextprotocol/conformance for what the gateway offers and uses: tools, resources, prompts
// and OAuth, over HTTP. Of OAuth, ptc lacks signed assertions, DPoP and enterprise-managed authorization.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";

import { beside, listen, saveConfig, serveHttp } from "./mcp-support/support.mjs";

const PREFIX = "mcp__c__";

const LOGINS = `metadata-default metadata-var1 metadata-var2 metadata-var3 metadata-issuer-mismatch resource-mismatch
  basic-cimd pre-registration client-credentials-basic authorization-server-migration
  scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
  token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none
  2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback
  offline-access-scope offline-access-not-supported
  iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized`.split(/\s+/);

async function passes(...args) {
  const suite = beside("../node_modules/.bin/conformance");
  const command = ["--import", beside("glob-hook.mjs"), suite, ...args];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command).catch((error) => error);
  assert.match(stdout + stderr, /Passed: ([1-9]\d*)\/\1, 0 failed/);
}

/** The suite knows tools and prompts by fixed names. This passes everything on, but adds and removes prefixes. */
function renaming(gateway) {
  return createServer(async (incoming, outgoing) => {
    const sent = await text(incoming);
    const body = sent.replace(/"name":"(?=test_)/, `$&${sent.includes("prompts/get") ? "c__" : PREFIX}`);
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
  scenarios.get(gateway).push(...["list", "read-text", "read-binary", "templates-read"].map((it) => `resources-${it}`));
  const prompts = ["list", "get-simple", "get-with-args", "get-embedded-resource", "get-with-image"];
  scenarios.get(renamed).push(...prompts.map((it) => `prompts-${it}`));
  for (const [url, names] of scenarios) {
    for (const name of names) await t.test(name, () => passes("server", "--url", url.href, "--scenario", name));
  }
});

test("as a client", async (t) => {
  const command = `${process.execPath} ${beside("conformance-client.mjs")}`;
  for (const name of ["initialize", "tools_call", "sse-retry", ...LOGINS.map((name) => `auth/${name}`)]) {
    await t.test(name, () => passes("client", "--command", command, "--scenario", name));
  }
});
