// ptc-host's Node package, and the code modes that it is compared with, in the form of peers.mjs.
import { createRequire, stripTypeScriptTypes } from "node:module";

const require = createRequire(`${process.env.PEER_CACHE}/node-hosts/package.json`);
const HEAP_MB = 512;
const HEAD = "async function f() {";
/** For a peer that takes only JavaScript. Stripping keeps every position. */
const strip = (source) => stripTypeScriptTypes(`${HEAD}${source}\n}`).slice(HEAD.length, -1);

const object = (properties) => ({ type: "object", properties });
const [integer, string] = [{ type: "integer" }, { type: "string" }];
const ECHO = object({ i: integer, label: string });
const ROW = object({
  id: integer,
  name: string,
  region: string,
  amount: integer,
  tags: { type: "array", items: string },
  active: { type: "boolean" },
});
/** Only ptc validates results. */
const SCHEMAS = {
  echo: { input: ECHO, output: ECHO },
  rows: { input: object({ count: integer }), output: { type: "array", items: ROW } },
  sleep: { input: object({ ms: integer }) },
};

export const nodeHosts = {
  async ptc(tools, limitMs) {
    const { Runtime } = await import("../../packages/node/dist/index.js");
    const define = ([name, execute]) => [name, { description: name, access: "read_only", execute, ...SCHEMAS[name] }];
    const runtime = new Runtime({
      tools: Object.fromEntries(Object.entries(tools).map(define)),
      limits: { timeout: `${limitMs}ms` },
    });
    return async (source) => {
      const step = await runtime.run(source);
      if (!step.ok) throw new Error(step.output);
      return step;
    };
  },

  async "pi-codemode"(tools, limitMs) {
    const { CodemodeSandbox } = require("./pi.mjs");
    const sandbox = new CodemodeSandbox({
      timeoutMs: limitMs,
      memoryLimitBytes: HEAP_MB << 20,
      tools: Object.entries(tools).map(([name, execute]) => ({ name, execute })),
    });
    return async (source) => {
      const result = await sandbox.execute(strip(source));
      if (!result.ok) throw new Error(result.error.message);
      return result;
    };
  },

  async run(tools, limitMs) {
    const { run } = require("./run.mjs");
    const limits = {
      timeoutMs: limitMs,
      memoryLimitBytes: HEAP_MB << 20,
      maxHostFunctionOutputBytes: 64 << 20,
      maxBridgeRequests: 10_000,
      maxInFlightBridgeRequests: 10_000,
    };
    // It prints a program's console on the host's, where the figures go.
    const quiet = "const console = { log() {} };";
    return (source) => run({ source: quiet + source, hostFunctions: { tools }, limits });
  },

  async "utcp-code-mode"(tools, limitMs) {
    const { CodeModeUtcpClient, CommunicationProtocol } = require("./utcp.mjs");
    const template = (name) => ({ call_template_type: "direct-call", callable_name: name });
    const define = (name) => ({ name, inputs: SCHEMAS[name].input, tool_call_template: template(name) });
    const transport = CommunicationProtocol.communicationProtocols["direct-call"];
    await quietly(async () => transport.registerCallable("manual", () => ({ tools: Object.keys(tools).map(define) })));
    // The transport would spread the arguments' values, and `echo` needs their keys.
    transport.callTool = (_client, _name, input, { callable_name }) => tools[callable_name](input);
    const client = await quietly(() =>
      CodeModeUtcpClient.create(undefined, { manual_call_templates: [{ ...template("manual"), name: "tools" }] }),
    );
    return async (source) => {
      const { result, logs } = await quietly(() => client.callToolChain(strip(source), limitMs, HEAP_MB));
      if (result === null) throw new Error(logs.join("\n"));
      return { value: result };
    };
  },
};

/** Keeps a peer's logging out of the figures, and out of its time. */
async function quietly(work) {
  const { log } = console;
  console.log = () => {};
  return work().finally(() => (console.log = log));
}
