// `ptc run` on a terminal, which Python's `pty` module provides.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { env } from "node:process";
import { test } from "node:test";

const RUN = '"$PTC" run --config ask.yaml --root . --allow-write';

/** Runs a shell command on a terminal, and types one answer at each question. */
async function onTerminal(t, command, program, answers) {
  const cwd = mkdtempSync(join(tmpdir(), "ptc-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, "ask.yaml"), "tools: { ask: [write_file] }");
  writeFileSync(join(cwd, "program.ts"), program);
  const python = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", "sh", "-c", `exec ${command}`];
  const child = spawn("python3", python, { cwd, env: { ...env, PTC: resolve(env.PTC) }, timeout: 60_000 });
  let [screen, asked] = ["", 0];
  child.stdout.setEncoding("utf8").on("data", (text) => {
    screen += text;
    if (screen.split("in this run: ").length - 1 > asked) child.stdin.write(answers[asked++] ?? "\n");
  });
  await once(child, "close");
  const written = readdirSync(cwd).filter((name) => name.length === 1);
  return { screen, asked, written: written.sort().join("") };
}

const WRITES = 'for (const path of "abcde") await tools.write_file({ path, content: "" }).catch(() => {})';

for (const source of ["program.ts", "- <program.ts"]) {
  test(`each answer decides one call, with the program from ${source}`, async (t) => {
    const { asked, written } = await onTerminal(t, `${RUN} ${source}`, WRITES, ["y\n", "n\n", "\n", "a\n"]);
    assert.deepEqual({ asked, written }, { asked: 4, written: "ade" });
  });
}

test("Ctrl-C at a question ends the run", async (t) => {
  const { screen, written } = await onTerminal(t, `${RUN} --json program.ts`, WRITES, ["\x03"]);
  assert.match(screen, /"kind":"aborted"/);
  assert.equal(written, "");
});

test("arguments and output cannot command the terminal", async (t) => {
  const program = String.raw`
    const content = "\x1b[2J\x9b\u202e";
    await tools.write_file({ path: "a", content });
    return content;`;
  const { screen } = await onTerminal(t, `${RUN} program.ts`, program, ["y\n"]);
  assert.equal(screen.split(String.raw`\u001b[2J\u009b\u202e`).length - 1, 2, screen);
});
