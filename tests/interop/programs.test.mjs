// Node as the reference: it must print what the fixtures of the language and the globals say that we print.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import test from "node:test";
import { fileURLToPath } from "node:url";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** A module that Node can run, made from a fixture in the folder `scratch`. */
function asModule(fixture, scratch) {
  const isTypeScript = fixture.endsWith(".ts");
  copyFileSync(fixture, join(scratch, isTypeScript ? "program.mts" : "program.mjs"));
  if (isTypeScript) execFileSync("tsc", ["--noCheck", "--target", "es2022", "program.mts"], { cwd: scratch });
  return join(scratch, "program.mjs");
}

for (const folder of ["programs/language", "globals"]) {
  const fixtures = readdirSync(path(`../${folder}`)).filter((file) => /\.[jt]s$/.test(file));
  assert.notEqual(fixtures.length, 0);
  for (const file of fixtures) {
    test(`Node agrees on ${folder}/${file}`, (t) => {
      const scratch = mkdtempSync(join(tmpdir(), "ptc-programs-"));
      t.after(() => rmSync(scratch, { recursive: true }));
      const program = asModule(path(`../${folder}/${file}`), scratch);
      const printed = execFileSync(process.execPath, ["--import", path("programs/console.mjs"), program], {
        encoding: "utf8",
        env: { TZ: "UTC", LANG: "en_US.UTF-8" },
      });
      assert.equal(printed, readFileSync(path(`../${folder}/${parse(file).name}.out`), "utf8"));
    });
  }
}
