// An MCP server with one tool, which gives its process id.
import { createInterface } from "node:readline";

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "local", version: "1" },
    },
    "tools/list": { tools: [{ name: "pid", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: String(process.pid) }] },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
