// The client for the conformance suite, which appends its server's URL: `ptc run`, calling every tool once.
import { execFileSync } from "node:child_process";

import { PTC, saveConfig } from "./support.mjs";

const config = saveConfig({ mcpServers: { c: { url: process.argv.at(-1) } } });
const code = `for (const name of Object.keys(tools).filter((name) => name.startsWith("mcp__"))) {
  await tools[name](name.endsWith("add_numbers") ? { a: 1, b: 2 } : {});
}`;
execFileSync(PTC, ["run", "--config", config, "-e", code], { stdio: "inherit" });
