// Generated programs must give the same result here and in Node.
//
// $PROGRAMS is how many to run, and $SEED is the seed of the first one.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import test from "node:test";

import { SUPPORT, generate } from "./programs/generate.mjs";

const [count, firstSeed] = [Number(process.env.PROGRAMS ?? 1000), Number(process.env.SEED ?? 0)];
const BATCH = 250;
const AsyncFunction = (async () => {}).constructor;

test(`Node agrees on ${count} generated programs`, async () => {
  const differences = [];
  for (let seed = firstSeed; seed < firstSeed + count; seed += BATCH) {
    const programs = Array.from({ length: Math.min(BATCH, firstSeed + count - seed) }, (_, i) => generate(seed + i));
    const source = `"use strict"; ${SUPPORT}
      const results = [];
      for (const program of [${programs.join(",\n")}]) results.push(await run(program));
      return results`;
    const expected = await new AsyncFunction(source)();
    const { stdout } = spawnSync(process.env.PTC, ["run", "--json", "-"], { input: source, maxBuffer: 1 << 26 });
    const { ok, output, value: actual } = JSON.parse(stdout);
    if (!ok) {
      differences.push({ seed, program: "the whole batch", ptc: output });
      continue;
    }
    programs.forEach((program, i) => {
      if (actual[i] !== expected[i]) differences.push({ seed: seed + i, program, node: expected[i], ptc: actual[i] });
    });
  }
  differences.sort((a, b) => a.program.length - b.program.length);
  assert.equal(
    differences.length,
    0,
    `seeds ${differences.map((it) => it.seed).slice(0, 50)} differ: ${JSON.stringify(differences.slice(0, 2), null, 2)}`,
  );
});
