// An MCP server with names, schemas and results that providers are particular about. Its argument is a folder.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const text = (text) => ({ type: "text", text });
const SAMPLES = { "image/png": "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01IEND", "image/svg+xml": "<svg/>" };
const image = (mimeType) => ({ type: "image", mimeType, data: btoa(SAMPLES[mimeType]) });
const log = (line) => appendFileSync(join(process.argv[2], "log"), `${line}\n`);

const tools = {
  note: {
    schema: { properties: { line: { type: "string" } }, required: ["line"] },
    run: ({ line }) => (log(line), { content: [text(`noted ${line}`)] }),
  },
  wait: {
    run: async (_, signal) => {
      log("waiting");
      await once(signal, "abort");
      log("cancelled");
      return { content: [] };
    },
  },
  [`records.find.${"by_any_field_".repeat(5)}`]: {
    schema: {
      properties: { $filter: { type: "string" }, ids: { type: "array" } },
      oneOf: [{ required: ["$filter"] }, { required: ["ids"] }],
    },
    run: (input) => ({ content: [text(`found ${Object.keys(input)}`)] }),
  },
  draw: { run: () => ({ content: [image("image/png"), image("image/svg+xml")] }) },
  fail: { run: () => ({ content: [text("out of paper"), image("image/png")], isError: true }) },
};

const server = new Server({ name: "t", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: Object.entries(tools).map(([name, { schema }]) => ({ name, inputSchema: { type: "object", ...schema } })),
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
  tools[params.name].run(params.arguments, signal),
);
await server.connect(new StdioServerTransport());
