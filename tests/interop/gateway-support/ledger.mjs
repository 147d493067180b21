// Usage: ledger.mjs FILE. A stdio server whose one write adds a line to FILE, so that a repeated write shows.
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [file] = process.argv.slice(2);
const inputSchema = { type: "object", properties: { entry: { type: "string" } }, required: ["entry"] };

const tools = {
  async append({ entry }) {
    appendFileSync(file, `${entry}\n`);
    // The write has happened, but a gateway that dies now will not know it.
    await sleep(20);
    return "added";
  },
  has: ({ entry }) => String(readFileSync(file, "utf8").split("\n").includes(entry)),
  async until({ entry }) {
    while (tools.has({ entry }) === "false") await sleep(20, null, { ref: false });
    return "there";
  },
};

const methods = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "ledger", version: "1" },
  }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema, annotations: { readOnlyHint: name !== "append" } })),
  }),
  "tools/call": async (params) => ({ content: [{ type: "text", text: await tools[params.name](params.arguments) }] }),
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const reply = methods[method]
    ? { result: await methods[method](params) }
    : { error: { code: -32601, message: "unknown method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
