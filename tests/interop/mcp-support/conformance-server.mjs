// A stdio server with the tools, resources and prompts that the conformance suite calls.
import { setTimeout as sleep } from "node:timers/promises";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const text = { type: "text", text: "Some text." };
const data = btoa("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01IEND");
const image = { type: "image", mimeType: "image/png", data };
const resource = { type: "resource", resource: { uri: "test://note", mimeType: "text/plain", text: "A note." } };

const HANDLERS = {
  test_simple_text: () => ({ content: [text] }),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }] }),
  test_embedded_resource: () => ({ content: [resource] }),
  test_multiple_content_types: () => ({ content: [text, image, resource] }),
  test_error_handling: () => ({ content: [text], isError: true }),
  json_schema_2020_12_tool: () => ({ content: [text] }),
  async test_tool_with_progress({ _meta: { progressToken }, sendNotification }) {
    for (const progress of [0, 50, 100]) {
      await sendNotification({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
      await sleep(100);
    }
    return { content: [text] };
  },
};

const inputSchema = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: { address: { type: "object" } },
  properties: { address: { $ref: "#/$defs/address" } },
  additionalProperties: false,
};

const server = new Server(
  { name: "conformance", version: "1" },
  { capabilities: { tools: {}, resources: {}, prompts: {} } },
);
server.setRequestHandler(types.ListToolsRequestSchema, () => ({
  tools: Object.keys(HANDLERS).map((name) => ({ name, description: "For a scenario.", inputSchema })),
}));
server.setRequestHandler(types.CallToolRequestSchema, ({ params }, extra) => HANDLERS[params.name](extra));
server.setRequestHandler(types.ListResourcesRequestSchema, () => ({
  resources: [{ uri: "test://static-text", name: "text", description: "For a scenario." }],
}));
server.setRequestHandler(types.ReadResourceRequestSchema, ({ params: { uri } }) => ({
  contents: [
    uri.endsWith("binary") ? { uri, mimeType: "image/png", blob: data } : { uri, mimeType: "text/plain", text: uri },
  ],
}));
server.setRequestHandler(types.ListPromptsRequestSchema, () => ({
  prompts: [{ name: "test_simple_prompt", description: "For a scenario." }],
}));
server.setRequestHandler(types.GetPromptRequestSchema, ({ params }) => ({
  messages: [{ type: "text", text: JSON.stringify(params) }, image, resource].map((content) => ({
    role: "user",
    content,
  })),
}));
await server.connect(new StdioServerTransport());
