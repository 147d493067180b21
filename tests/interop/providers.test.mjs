// The JSON that goes to and comes from each provider, against the types of the provider's own SDK.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { example, scratch, writeConfig } from "./agents/examples.mjs";
import { APIS, program, startModel } from "./agents/model.mjs";

const PACKAGES = join(import.meta.dirname, "agents");
execFileSync("npm", ["ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd: PACKAGES });
const agent = example("agent");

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
