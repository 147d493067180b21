#!/usr/bin/env node
// Runs the workloads from Node, with tools in JavaScript, on ptc and on its peers by turns, and prints a table.
//
// Usage: PTC=target/release/ptc benches/node.mjs [ROUNDS]
//
// Run peers/setup.sh first, for Node 24. Like that, it installs into $PEER_CACHE, and $WORKLOADS selects workloads.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGES = {
  "@earendil-works/pi-codemode": "1.12.0",
  "@utcp/code-mode": "1.2.12",
  "@utcp/direct-call": "1.0.12",
  "@utcp/sdk": "1.1.2",
  "isolated-vm": "6.1.1",
  run: "2.1.5",
};
const HOSTS = ["ptc", "pi-codemode", "run", "utcp-code-mode"];
const WORKLOADS = (process.env.WORKLOADS ?? "empty typical calls fanout payload aggregate compute").split(" ");

if (!process.env.PTC) throw new Error("set PTC to the path of a release build of ptc");
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const cache = resolve(process.env.PEER_CACHE ?? `${homedir()}/.cache/ptc-peers`);
const env = {
  ...process.env,
  PATH: `${cache}/node/bin:${process.env.PATH}`,
  PEER_CACHE: cache,
  PTC_BINARY: resolve(process.env.PTC),
};
const execute = (cwd, command, ...words) => execFileSync(command, words, { cwd, env, encoding: "utf8" });

function install() {
  const folder = `${cache}/node-hosts`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/package.json`, JSON.stringify({ private: true, dependencies: PACKAGES }));
  // `import` cannot be pointed at another folder, but `require` can load these.
  writeFileSync(`${folder}/pi.mjs`, 'export * from "@earendil-works/pi-codemode";');
  writeFileSync(`${folder}/run.mjs`, 'export * from "run";');
  const utcp = ["sdk", "direct-call", "code-mode"].map((name) => `export * from "@utcp/${name}";`);
  writeFileSync(`${folder}/utcp.mjs`, utcp.join(""));
  execute(folder, "npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error");
  execute(here("../packages/node"), "./build");
}

/** The median time of a run, in milliseconds. */
function measure(host, workload) {
  const printed = execute(here("peers"), "node", "--no-node-snapshot", "--no-warnings", "bench.mjs", host, workload);
  process.stderr.write(printed);
  return JSON.parse(printed).median_us / 1000;
}

function row(workload) {
  const rounds = Array.from({ length: process.argv[2] ?? 3 }, () => HOSTS.map((host) => measure(host, workload)));
  const times = HOSTS.map((_, n) => rounds.map((round) => round[n]).sort((a, b) => a - b)[rounds.length >> 1]);
  const cells = times.map((time) => (time >= 100 ? time.toFixed(0) : time.toPrecision(3)));
  return `| ${workload} | ${cells.join(" | ")} | ${(Math.min(...times.slice(1)) / times[0]).toFixed(2)} |`;
}

install();
const head = [`| Workload (ms) | ${HOSTS.join(" | ")} | Best peer ÷ ptc |`, `|---|${"--:|".repeat(HOSTS.length + 1)}`];
console.log([...head, ...WORKLOADS.map(row)].join("\n"));
