import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Runtime } from "ptc-host";

/** A runtime that is closed after the test. A tool may be just a function, which then takes any object. */
export function start(t, { tools = {}, ...options } = {}) {
  const whole = ([name, tool]) => [name, typeof tool === "function" ? write(tool) : tool];
  const runtime = new Runtime({ tools: Object.fromEntries(Object.entries(tools).map(whole)), ...options });
  t.after(() => runtime.close());
  return runtime;
}

export const write = (execute) => ({ description: "", input: { type: "object" }, execute });
export const read = (execute) => ({ ...write(execute), access: "read_only" });

/** The value of a step that must have succeeded. */
export async function valueOf(running) {
  const step = await running;
  if (!step.ok) throw new Error(step.output);
  return step.value;
}

export function latch() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

export function temporary(t, name) {
  const folder = mkdtempSync(join(tmpdir(), "ptc-node-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

export async function until(holds) {
  for (const deadline = Date.now() + 60_000; !holds(); await delay(20)) {
    if (Date.now() > deadline) throw new Error(`still not true: ${holds}`);
  }
}

function processes() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,comm="], { encoding: "utf8" }).trim().split("\n");
  const rows = lines.map((line) => line.trim().split(/\s+/));
  return rows.filter(([, , state, name]) => !state.startsWith("Z") && name !== "ps").map((row) => row.map(Number));
}

/** The ids of the living processes under `pid`, parents first. */
export function descendants(pid, all = processes()) {
  return all.filter(([, parent]) => parent === pid).flatMap(([child]) => [child, ...descendants(child, all)]);
}

export const areGone = (pids) => !processes().some(([pid]) => pids.includes(pid));
