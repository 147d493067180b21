#!/usr/bin/env node
// The `ptc` command.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { binaryPath } from "./binary.js";
import { messageOf } from "./errors.js";

function fail(error: unknown): never {
  console.error(`ptc: ${messageOf(error)}`);
  process.exit(2);
}

try {
  const child = spawn(binaryPath(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  // A terminal sends SIGINT to the child as well, and a second one would stop it from reporting.
  process.on("SIGINT", () => process.stdin.isTTY || process.stderr.isTTY || child.kill("SIGINT"));
  child.on("error", fail);
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
} catch (error) {
  fail(error);
}
