// Builds and runs the examples.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

export const ROOT = join(import.meta.dirname, "../../..");

/** Builds an example, and returns a function that runs it. The promise of its outcome also has the `child`. */
export function example(name) {
  const build = ["build", "--locked", "--quiet", "--message-format=json-render-diagnostics", "--example", name];
  const messages = execFileSync("cargo", build, { cwd: ROOT, encoding: "utf8", maxBuffer: Infinity });
  const { executable } = messages
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .find((message) => message.executable && message.target.name === name);
  return (args, variables = {}) => {
    // Neither a real key nor a proxy may come from the caller's environment.
    const child = spawn(executable, args, { env: { PATH: process.env.PATH, ...variables } });
    const outcome = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return Object.assign(
      outcome.then(([stdout, stderr, [status]]) => ({ stdout, stderr, status })),
      { child },
    );
  };
}

/** A folder that is removed when the test ends. */
export function scratch(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ptc-agents-")));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A configuration whose one server, `t`, is server.mjs working in `folder`. */
export function writeConfig(folder, settings = {}) {
  const server = { command: process.execPath, args: [join(import.meta.dirname, "server.mjs"), folder] };
  const path = join(folder, "ptc.json");
  writeFileSync(path, JSON.stringify({ mcpServers: { t: server }, ...settings }));
  return path;
}
