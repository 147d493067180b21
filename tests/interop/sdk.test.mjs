// The compiler's verdict on `ptc sdk --dts`, with Ajv as the judge of what a schema accepts.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";

import { Ajv2020 } from "ajv/dist/2020.js";

const text = { type: "string" };
const number = { type: "number" };
const object = (properties, more) => ({ type: "object", properties, ...more });
const ref = (name) => ({ $ref: `#/$defs/${name}` });

/** Compiles `program` against the declarations of `tools`, which are named `mcp__s__<name>`. */
function assertCompiles(t, tools, program, flags = ["--lib", "esnext"]) {
  const cwd = mkdtempSync(join(tmpdir(), "ptc-sdk-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, "s.json"), JSON.stringify({ server: "s", tools }));
  const declarations = execFileSync(process.env.PTC, ["sdk", "--dts", "--catalog", "s.json"], {
    cwd,
    maxBuffer: Infinity,
    stdio: "pipe",
  });
  writeFileSync(join(cwd, "tools.d.ts"), declarations);
  writeFileSync(join(cwd, "program.ts"), `${program}\nexport {};\n`);
  const tsc = spawnSync("tsc", ["--strict", "--noEmit", ...flags, "tools.d.ts", "program.ts"], { cwd });
  assert.ifError(tsc.error);
  assert.equal(tsc.status, 0, `${tsc.stdout}${tsc.stderr}`);
}

test("odd schemas, names and descriptions compile", (t) => {
  const evil = "*/ const broken: 1 /*\u2028 `x` \\\n@ts-expect-error";
  const shadowing = ["Promise", "Record", "Tools", "Parameters", "string", "int", "runtime", "class", "9", "日本"];
  const schemas = {
    new: object({ new: text, constructor: text, "a-b": text, "": text, [evil]: { description: evil, const: evil } }),
    'quote"d': object({ a: { $ref: "#/$defs/Gone" }, b: { $ref: "other.json" }, c: { type: "text" }, d: 7 }),
    root_cycle: object({ next: { $ref: "#" } }),
    bare_cycle: object({ a: ref("A") }, { $defs: { A: { anyOf: [ref("B"), text] }, B: { allOf: [ref("A")] } } }),
    dictionary_cycle: object({ a: ref("A") }, { $defs: { A: { additionalProperties: ref("A") } } }),
    tuple_cycle: object({ a: ref("A") }, { $defs: { A: { prefixItems: [ref("A")], items: ref("A") } } }),
    mixed_keys: object({ a: text }, { additionalProperties: number, patternProperties: { "^x*/": { type: "null" } } }),
    old_drafts: object({
      a: { items: [text], additionalItems: false },
      b: { ...text, nullable: true, required: true },
    }),
    described_members: object({ a: { items: { oneOf: [{ const: 1, title: "One" }, { enum: [2, 3] }] } } }),
    shadows: object(Object.fromEntries(shadowing.map((name) => [name, ref(name)])), {
      $defs: Object.fromEntries(shadowing.map((name) => [name, object({ again: ref(name) })])),
    }),
  };
  const tools = Object.entries(schemas).map(([name, schema]) => ({
    name,
    description: evil,
    inputSchema: schema,
    outputSchema: schema,
  }));
  assertCompiles(t, tools, "await tools.mcp__s__root_cycle({ next: { next: {} } });");
});

test("a program is checked, with and without the DOM's declarations", (t) => {
  const inputSchema = object({ id: { type: "integer" }, mode: { enum: ["a", "b"] } }, { required: ["id"] });
  const tools = [{ name: "get", inputSchema, outputSchema: object({ name: text }, { required: ["name"] }) }];
  const program = `
    import { mcp__s__get } from "tools";
    try {
      const { name } = await mcp__s__get({ id: 1 });
      store("url", new URL(name, load("base")).searchParams.get("q"));
      console.log(Buffer.from(await tools.tool_help({ query: name })).toString("base64"), crypto.randomUUID());
      image((await tools.mcp__s__get.raw({ id: 1 })).content[0]);
      await new Promise((wake) => setTimeout(wake, 1));
    } catch (error) {
      if (error instanceof ToolCallError && error.code === "DENIED") console.error(error.toolName);
    }
    // @ts-expect-error: a required field is missing
    tools.mcp__s__get({});
    // @ts-expect-error: not in the enum
    tools.mcp__s__get({ id: 1, mode: "c" });
    // @ts-expect-error: a misspelt key
    tools.mcp__s__get({ id: 1, mdoe: "a" });
    // @ts-expect-error: not in the result
    (await tools.mcp__s__get({ id: 1 })).title;`;
  assertCompiles(t, tools, program);
  assertCompiles(t, tools, program, []);
});

/** Random schemas, each with a `sample` function whose values often, but not always, satisfy it. */
function generator(seed) {
  const below = (n) => Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * n);
  const pick = (items) => items[below(items.length)];
  const scalar = () => pick([null, true, 0, -2.5, 7, "", "a", "*/"]);
  const several = (make) => Array.from({ length: 1 + below(3) }, make);
  let keys = 0;

  const record = (inner) => {
    const fields = several(() => [`${pick(["k", "a-", "é"])}${keys++}`, inner()]);
    const rest = pick([undefined, { schema: false }, { schema: true, sample: scalar }, inner()]);
    const schema = object(Object.fromEntries(fields.map(([key, field]) => [key, field.schema])), {
      required: fields.filter(() => below(2)).map(([key]) => key),
      additionalProperties: rest?.schema,
    });
    const sample = () => ({
      ...Object.fromEntries(fields.filter(() => below(6)).map(([key, field]) => [key, field.sample()])),
      ...(rest?.sample && { extra: rest.sample() }),
    });
    return { schema, sample };
  };
  const leaves = [
    () => ({ schema: true, sample: scalar }),
    () => ({
      schema: { type: [...new Set(several(() => pick(["string", "integer", "number", "null"])))] },
      sample: scalar,
    }),
    () => ({ schema: { type: "boolean", nullable: true, description: "A flag." }, sample: () => pick([true, null]) }),
    (values = [scalar(), [scalar()], { k: scalar() }]) => ({ schema: { enum: values }, sample: () => pick(values) }),
    () => ({ schema: ref("Tree"), sample: () => pick([1, [], [1, [2]]]) }),
  ];
  const branches = [
    record,
    (inner, item = inner()) => ({ schema: { type: "array", items: item.schema }, sample: () => several(item.sample) }),
    (inner, items = several(inner), rest = pick([{ schema: false, sample: scalar }, inner()])) => ({
      schema: { type: "array", prefixItems: items.map((it) => it.schema), items: rest.schema, minItems: below(3) },
      sample: () => [...items, rest].slice(0, below(5)).map((item) => item.sample()),
    }),
    (inner, members = several(inner)) => ({
      schema: { [pick(["anyOf", "oneOf"])]: members.map((it) => it.schema), description: "A choice." },
      sample: () => pick(members).sample(),
    }),
    (inner, parts = [record(inner), record(inner)]) => ({
      schema: { allOf: parts.map((part) => ({ ...part.schema, additionalProperties: true })) },
      sample: () => Object.assign({}, ...parts.map((part) => part.sample())),
    }),
    (inner, { schema, sample } = record(inner)) => ({
      schema: {
        ...schema,
        type: ["object", "null"],
        anyOf: Object.keys(schema.properties).map((key) => ({ required: [key] })),
      },
      sample: () => (below(4) ? sample() : null),
    }),
  ];
  const any = (depth) => (depth > 0 && below(4) ? pick(branches)(() => any(depth - 1)) : pick(leaves)());
  return () => any(3);
}

test("values that a schema accepts are accepted by its type", (t) => {
  const ajv = new Ajv2020({ strict: false });
  const next = generator(20_270_101);
  const $defs = { Tree: { anyOf: [number, { type: "array", items: ref("Tree") }] } };
  const tools = [];
  const calls = new Set();
  for (let n = 0; n < 400; n++) {
    const { schema, sample } = next();
    const inputSchema = object({ value: schema }, { $defs });
    tools.push({ name: `t${n}`, inputSchema });
    // A type has only the keys that its schema provides for, so that a misspelt one is caught.
    const close = (key, value) => (key === "additionalProperties" ? (value ?? false) : value);
    const accepts = ajv.compile(JSON.parse(JSON.stringify(inputSchema, close)));
    for (const args of Array.from({ length: 12 }, () => ({ value: sample() }))) {
      if (accepts(args)) calls.add(`tools.mcp__s__t${n}(${JSON.stringify(args)});`);
    }
  }
  assert.ok(calls.size > 1000, `only ${calls.size} values were accepted`);
  assertCompiles(t, tools, [...calls].join("\n"));
});
