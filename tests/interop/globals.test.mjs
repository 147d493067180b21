// Node is the reference for the globals: it must print what the fixtures of `tests/globals/` expect.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

const fixtures = join(import.meta.dirname, "../globals");
const programs = readdirSync(fixtures, { recursive: true }).filter((name) => name.endsWith(".js"));
const read = (name) => readFileSync(join(fixtures, name), "utf8");
const expected = (name) => read(name.replace(/js$/, "out"));

const run = (command, args, input, TZ) =>
  execFileSync(command, args, { input, encoding: "utf8", env: { ...process.env, TZ, LC_ALL: "en_US.UTF-8" } });
const node = (input, zone = "UTC") => run(process.execPath, ["--input-type=module"], input, zone);
const ptc = (input, zone = "UTC") => run(process.env.PTC, ["run", "-"], input, zone);

for (const name of programs) {
  test(`Node prints what ${name} expects`, () => assert.equal(node(read(name)), expected(name)));
}

for (const zone of ["America/New_York", "Europe/Berlin", "Australia/Sydney"]) {
  test(`local times follow TZ=${zone}`, () => {
    for (const name of ["local-time.js", "date-parsing.js"]) assert.equal(ptc(read(name), zone), expected(name));
    const program = `for (const date of [new Date(2024, 0, 5, 3), new Date("2024-03-10 02:30"), new Date(2024, 9, 27, 2, 30)]) {
      console.log(date.toISOString(), String(date), date.toLocaleString("en-US", { timeZoneName: "short" }));
    }
    console.log(Intl.DateTimeFormat().resolvedOptions().timeZone);`;
    assert.equal(ptc(program, zone), node(program, zone));
  });
}

for (const zone of ["Europe/Berlin", "America/New_York", "Asia/Kolkata", "Africa/Monrovia"]) {
  test(`an offset with seconds is applied exactly in ${zone}`, () => {
    const program = `for (const text of ["0001-01-01T00:00", "1753-01-01T00:00:00", "1850-06-30T23:59:59.999"]) {
      const date = new Date(text);
      console.log(date.toISOString(), date.toDateString(), date.toTimeString().slice(0, 17), date.getTimezoneOffset());
      console.log(date.getFullYear(), date.getMonth(), date.getDate(), date.getDay(), date.getHours(), date.getSeconds());
      console.log(date.setMinutes(date.getMinutes() + 1), date.setMonth(2), new Date(1800, 0, 1).toISOString());
    }`;
    assert.equal(ptc(program, zone), node(program, zone));
  });
}

test("the JavaScript under js/ passes a strict type check", () => {
  execFileSync("tsc", ["--project", join(import.meta.dirname, "../../js")], { stdio: "inherit" });
});
