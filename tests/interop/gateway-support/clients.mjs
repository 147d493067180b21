// The two generations of the official TypeScript client, behind one interface.
import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const ABOUT = { name: "interop", version: "1" };
const capabilities = { elicitation: { form: {} } };

export const SDKS = {
  "TypeScript 1": {
    create: () => new Client(ABOUT, { capabilities }),
    Stdio: StdioClientTransport,
    Http: StreamableHTTPClientTransport,
    elicitation: ElicitRequestSchema,
    call: (client, params, options) => client.callTool(params, undefined, options),
  },
  "TypeScript 2, protocol 2026-07-28": {
    create: () => new v2.Client(ABOUT, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    Stdio: v2Stdio.StdioClientTransport,
    Http: v2.StreamableHTTPClientTransport,
    elicitation: "elicitation/create",
    call: (client, params, options) => client.callTool(params, options),
  },
};

export const textOf = (result) => result.content.map((block) => block.text).join("\n");

/** The id that a result says to pass as `argument`, if it has one. */
export const idIn = (result, argument) => textOf(result).match(`"${argument}":"(\\w+)"`)?.[1];

/** Calls `run_code` as a model does: it passes on the handle of its session, and waits for a run that goes on. */
export function model(sdk, client) {
  let session;
  const call = async (args, options) => {
    const result = await sdk.call(client, { name: "run_code", arguments: { ...args, session } }, options);
    session ??= idIn(result, "session");
    return result;
  };
  const run = async (args, options) => {
    let result = await call(args, options);
    while (idIn(result, "wait")) result = await call({ wait: idIn(result, "wait") }, options);
    return result;
  };
  return { call, run };
}
