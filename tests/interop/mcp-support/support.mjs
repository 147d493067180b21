// What the MCP tests share: a configuration of real servers, and a gateway on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const { PTC } = process.env;

export const beside = (name) => join(import.meta.dirname, name);

const temporary = realpathSync(mkdtempSync(join(tmpdir(), "ptc-")));
process.on("exit", () => rmSync(temporary, { recursive: true, force: true }));

/** A folder that lasts as long as this process. */
export const scratch = () => mkdtempSync(join(temporary, "test-"));

export function saveConfig(config, folder = scratch()) {
  const path = join(folder, "ptc.json");
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** The reference filesystem, memory and everything servers, with one direct tool and one that needs approval. */
export function referenceServers() {
  const folder = scratch();
  const root = join(folder, "root");
  mkdirSync(root);
  const mcpServers = {
    files: { command: "mcp-server-filesystem", args: [root] },
    memory: { command: "mcp-server-memory", env: { MEMORY_FILE_PATH: join(folder, "memory.jsonl") } },
    all: { command: "mcp-server-everything" },
  };
  const tools = { direct: ["mcp__all__get-structured-content"], ask: ["mcp__all__echo"] };
  return { root, config: saveConfig({ mcpServers, tools }, folder) };
}

/** Starts `ptc serve --http` for the length of the test `t`, and resolves to its URL. */
export function serveHttp(t, config) {
  const gateway = spawn(PTC, ["serve", "--config", config, "--http", "127.0.0.1:0"], {
    env: { ...process.env, XDG_STATE_HOME: scratch() },
  });
  const exited = once(gateway, "exit");
  t.after(() => (gateway.kill(), exited));
  return new Promise((resolve, reject) => {
    createInterface(gateway.stderr).on("line", (line) => {
      const [url] = line.match(/http:\S+\/mcp/) ?? [];
      if (url) resolve(new URL(url));
    });
    exited.then(([status]) => reject(new Error(`ptc serve ended with status ${status}`)));
  });
}

/** Makes `server` listen on loopback for the length of the test `t`, and resolves to the URL of its endpoint. */
export async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return new URL(`http://127.0.0.1:${server.address().port}/mcp`);
}
