// Resources and prompts of real servers, from programs and through the gateway.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { newUser } from "./mcp-support/login.mjs";
import { beside, saveConfig, scratch, serveHttp } from "./mcp-support/support.mjs";

const ABOUT = { name: "interop", version: "1" };
const all = { command: "mcp-server-everything" };
const library = (name) => ({ command: "python", args: [beside("library.py"), name] });
const { ptc } = newUser();

async function connect(t, url, isModern, options) {
  const versionNegotiation = { mode: { pin: "2026-07-28" } };
  const client = isModern ? new v2.Client(ABOUT, { versionNegotiation }) : new Client(ABOUT);
  t.after(() => client.close());
  await client.connect(new (isModern ? v2.StreamableHTTPClientTransport : StreamableHTTPClientTransport)(url, options));
  return client;
}

/** A program waits for the servers that it names. */
const waitFor = (client, servers) =>
  client.callTool({ name: "run_code", arguments: { code: servers.map((it) => `tools.mcp__${it}__x`).join(";") } });

test("a program lists resources, and opens a link that a tool returned", async () => {
  const code = `const { resources } = await tools.mcp__all__list_resources();
    const { content } = await tools["mcp__all__get-resource-links"].raw({ count: 2 });
    const { uri } = content.find((block) => block.uri?.includes("/text/"));
    console.log(resources.some((it) => it.uri.endsWith(".md")), resources.some((it) => it.uri.includes("{")));
    console.log(await tools.mcp__all__read_resource({ uri }));
    console.log(await tools.mcp__all__read_resource({ uri: "demo://none" }).catch((error) => error.message));`;
  const { output } = await ptc("run", "--config", saveConfig({ mcpServers: { all } }), "-e", code);
  assert.match(output, /^true true\nResource 2: This is a plaintext resource.*\n.*demo:\/\/none not found/m);
});

test("a server that declares resources and has none adds nothing to the SDK", async () => {
  const l = { command: "python", args: [beside("ledger.py"), scratch()] };
  const { output } = await ptc("sdk", "--config", saveConfig({ mcpServers: { l } }));
  assert.match(output, /mcp__l__successor/);
  assert.doesNotMatch(output, /resource/);
});

test("the gateway passes on resources and prompts", async (t) => {
  const mcpServers = { all, a: library("a"), b: library("b"), hidden: library("hidden") };
  const url = await serveHttp(t, saveConfig({ mcpServers, tools: { hide: ["mcp__hidden__*"] } }));
  for (const isModern of [false, true]) {
    await t.test(isModern ? "in protocol 2026-07-28" : "in a session", async (t) => {
      const client = await connect(t, url, isModern);
      await waitFor(client, Object.keys(mcpServers));
      const read = async (uri) => (await client.readResource({ uri })).contents[0];

      const uris = (await client.listResources()).resources.map((it) => it.uri);
      const notes = uris.filter((uri) => !uri.startsWith("demo://"));
      assert.deepEqual(notes, ["ptc://a/notes://index", "ptc://b/notes://index"]);
      assert.deepEqual(await read(notes[1]), { uri: notes[1], mimeType: "text/plain", text: "the index of b" });
      assert.match((await read(uris[0])).text, /Everything/);
      await assert.rejects(read("notes://index"), /ptc:\/\/a\/notes:\/\/index or ptc:\/\/b\/notes:\/\/index$/);

      const templates = (await client.listResourceTemplates()).resourceTemplates.map((it) => it.uriTemplate);
      assert.deepEqual(templates.slice(2), ["notes://a/{page}", "notes://b/{page}"]);
      assert.equal((await read("notes://b/7")).text, "page 7 of b");
      assert.ok((await read("demo://resource/dynamic/blob/1")).blob);

      const prompts = (await client.listPrompts()).prompts.map((it) => it.name);
      assert.deepEqual([prompts[0], ...prompts.slice(-2)], ["all__simple-prompt", "a__greet", "b__greet"]);
      const greet = (name) => client.getPrompt({ name, arguments: { person: "Ada" } });
      assert.equal((await greet("b__greet")).messages[0].content.text, "b greets Ada");

      await assert.rejects(greet("hidden__greet"), /unknown prompt/);
      await assert.rejects(read("ptc://hidden/notes://index"), /no server lists such a resource/);
      await assert.rejects(read("notes://hidden/7"), (error) => !error.message.includes("ptc://hidden"));
    });
  }
});

test("a server whose tools are hidden one by one keeps its resources and prompts from clients", async (t) => {
  const config = saveConfig({ mcpServers: { all }, tools: { only: ["mcp__all__*_resource*"] } });
  const client = await connect(t, await serveHttp(t, config));
  await waitFor(client, ["all"]);
  assert.deepEqual([(await client.listResources()).resources, (await client.listPrompts()).prompts], [[], []]);
});

test("each user gets only the resources and prompts of the servers that they see", async (t) => {
  const users = {
    ana: { token: "the-token-of-ana-0123456789" },
    bo: { token: "the-token-of-bo-0123456789", tools: { hide: ["mcp__a__*"] } },
  };
  const url = await serveHttp(t, saveConfig({ mcpServers: { a: library("a") }, users }));
  const seenBy = async ({ token }) => {
    const client = await connect(t, url, false, { requestInit: { headers: { authorization: `Bearer ${token}` } } });
    await waitFor(client, ["a"]);
    const code = `return tools.mcp__a__read_resource({ uri: "notes://index" })`;
    return [
      (await client.listResources()).resources.length,
      (await client.listPrompts()).prompts.length,
      await client.readResource({ uri: "notes://index" }).then(Boolean, () => false),
      !(await client.callTool({ name: "run_code", arguments: { code } })).isError,
    ];
  };
  assert.deepEqual(await seenBy(users.ana), [1, 1, true, true]);
  assert.deepEqual(await seenBy(users.bo), [0, 0, false, false]);
});
