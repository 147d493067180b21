// The JSON that goes to and comes from each provider, against the types of the provider's own SDK.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { example, scratch, writeConfig } from "./agents/examples.mjs";
import { APIS, program, startModel } from "./agents/model.mjs";

const PACKAGES = join(import.meta.dirname, "agents");
execFileSync("npm", ["ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd: PACKAGES });
const agent = example("agent");
const load = createRequire(join(PACKAGES, "package.json"));
const [{ OpenAI }, { Anthropic }] = [load("openai"), load("@anthropic-ai/sdk")];

// The script's replies are checked too, or the parser could agree with a format that no provider speaks.
const TYPES = {
  chat: {
    imports: 'import type OpenAI from "openai";',
    request: "OpenAI.ChatCompletionCreateParamsNonStreaming",
    reply: "OpenAI.ChatCompletion",
  },
  responses: {
    imports: 'import type OpenAI from "openai";',
    request: "OpenAI.Responses.ResponseCreateParamsNonStreaming",
    reply: "Partial<OpenAI.Responses.Response>",
  },
  anthropic: {
    imports: 'import type Anthropic from "@anthropic-ai/sdk";',
    request: "Anthropic.MessageCreateParamsNonStreaming",
    reply: 'Pick<Anthropic.Message, "content" | "stop_reason"> & { usage: Partial<Anthropic.Usage> }',
  },
};

function typeErrors(t, source) {
  const folder = scratch(t);
  symlinkSync(join(PACKAGES, "node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "wire.mts"), source);
  const options = ["--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext", "--target", "esnext"];
  const { error, stdout, stderr } = spawnSync("tsc", [...options, "wire.mts"], { cwd: folder, encoding: "utf8" });
  assert.ifError(error);
  return stdout + stderr;
}

for (const api of APIS) {
  test(`${api}: a conversation with odd tools, images and errors has the SDK's types`, async (t) => {
    const model = await startModel(t, ({ body }, index) => {
      const tools = body.tools.map((tool) => tool.function ?? tool);
      const find = tools.find((tool) => tool.name.includes("by_any_field"));
      const [filter] = Object.keys((find.parameters ?? find.input_schema).properties);
      const calls = [
        [find.name, { [filter]: "x" }],
        ["mcp__t__draw", {}],
        ["mcp__t__fail", {}],
      ];
      return [{ text: "Looking.", calls }, program("await tools.mcp__t__draw(); throw 1"), { text: "Done." }][index];
    });
    const config = writeConfig(scratch(t), { mode: "both" });
    const { status, stderr } = await agent([...model.args, "--api", api, "--config", config, "Go."]);
    assert.equal(status, 0, stderr);

    const { body, raw } = model.requests[2];
    for (const tool of body.tools) assert.match((tool.function ?? tool).name, /^[\w-]{1,64}$/);
    for (const part of ["found $filter", "out of paper", "image/png", "not PNG"]) assert.ok(raw.includes(part), part);

    const { imports, request, reply } = TYPES[api];
    const source = [
      imports,
      ...model.requests.map(({ raw }) => `(${raw}) satisfies ${request};`),
      ...model.requests.map((it) => `(${JSON.stringify(it.reply)}) satisfies ${reply};`),
      "// @ts-expect-error: the types are not `any`",
      `(${raw.replace('"role":"user"', '"role":"visitor"')}) satisfies ${request};`,
    ];
    assert.equal(typeErrors(t, source.join("\n")), "");
  });
}

// Each asks for a stream, and gives the body that the SDK assembles from it.
const ASSEMBLERS = {
  chat: (baseURL, body) => new OpenAI({ baseURL, apiKey: "none" }).chat.completions.stream(body).finalChatCompletion(),
  responses: (baseURL, body) => new OpenAI({ baseURL, apiKey: "none" }).responses.stream(body).finalResponse(),
  anthropic: (baseURL, body) =>
    new Anthropic({ baseURL: baseURL.replace("/v1", ""), apiKey: "none" }).messages.stream(body).finalMessage(),
};
// The SDKs add these fields for their own parsing helpers.
const withoutHelpers = (key, value) => (["parsed", "parsed_arguments"].includes(key) ? undefined : value);

for (const api of APIS) {
  test(`${api}: a stream gives the history, calls and usage of the body that the SDK assembles`, async (t) => {
    const citation = { type: "char_location", cited_text: "é", document_index: 0, document_title: null };
    const search = { type: "server_tool_use", id: "search", name: "web_search", input: { query: "é" } };
    const edit = ({ content }) => {
      if (!content) return;
      content[1].citations = [1, 2].map((end) => ({ ...citation, start_char_index: 0, end_char_index: end }));
      content.splice(1, 0, { type: "redacted_thinking", data: "opaque" }, search);
    };
    const calls = [...program('console.log("é😀\\n", 6 * 7)').calls, ["tool_help", {}]];
    const script = ({ isFirst }) => (isFirst ? { text: "Olá,\nworld.", calls, edit } : { text: "Done." });
    const converse = async (model, ...args) => {
      const { stdout, stderr } = await agent([...model.args, "--api", api, ...args, "Go."]);
      assert.equal(stdout, "Done.\n", stderr);
      return { history: model.requests[1].history, totals: /requests: .*/.exec(stderr)[0] };
    };
    const streaming = await startModel(t, script);
    const ours = await converse(streaming, "--stream");

    const forSdk = await startModel(t, script);
    const assembled = await ASSEMBLERS[api](forSdk.args[1], streaming.requests[0].body);
    assert.deepEqual(forSdk.requests[0].events, streaming.requests[0].events);
    const whole = { status: 200, body: JSON.stringify(assembled, withoutHelpers) };
    const theirs = await converse(await startModel(t, (request) => (request.isFirst ? whole : script(request))));
    assert.deepEqual(ours, theirs);
    assert.match(JSON.stringify(ours.history), /é😀\\n 42/);

    const { imports, request } = TYPES[api];
    const source = `${imports}\n(${streaming.requests[0].raw}) satisfies ${request.replace("NonStreaming", "Streaming")};`;
    assert.equal(typeErrors(t, source), "");
  });
}
