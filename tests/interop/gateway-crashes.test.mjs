// A program that is sent again after its gateway died repeats no write, even if the client cannot name its session.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { SDKS, idIn, model, textOf } from "./gateway-support/clients.mjs";
import { freePorts, gateway, until } from "./gateway-support/services.mjs";
import { PTC, saveConfig, scratch } from "./mcp-support/support.mjs";

const [older, newer] = Object.values(SDKS);

/** Writes once, and then goes on only when the ledger has the entry `go`. A kill may leave the write's outcome unknown. */
const code = `store("secret", 1);
  await tools.mcp__ledger__append({ entry: "first" }).catch(() => tools.mcp__ledger__has({ entry: "first" }));
  await tools.mcp__ledger__until({ entry: "go" });
  await tools.mcp__ledger__append({ entry: "second" }); return "all done"`;

function setUp() {
  const [ledger, server] = [join(scratch(), "ledger"), join(import.meta.dirname, "gateway-support/ledger.mjs")];
  writeFileSync(ledger, "");
  const mcpServers = { ledger: { command: process.execPath, args: [server, ledger] } };
  const args = ["--config", saveConfig({ mcpServers, limits: { claim: "2s" } })];

  /** Sends the program, and resolves once its first write has finished. */
  async function begin({ call }) {
    const [signals, stop] = [new EventTarget(), new AbortController()];
    const onprogress = ({ message }) => message.includes("until") && signals.dispatchEvent(new Event("waiting"));
    call({ code }, { onprogress, signal: stop.signal }).catch(() => {});
    await once(signals, "waiting");
    return stop;
  }

  async function sendAgain({ run }) {
    writeFileSync(ledger, "go\n", { flag: "a" });
    assert.match(textOf(await run({ code })), /Nothing was run.*cut off.*"first"/s);
    assert.match(textOf(await run({ code, resume: true })), /all done/);
    assert.equal(readFileSync(ledger, "utf8"), "first\ngo\nsecond\n");
  }
  return { args, begin, sendAgain };
}

async function connect(t, sdk, transport) {
  const client = sdk.create();
  t.after(() => client.close());
  await client.connect(transport);
  return { client, ...model(sdk, client) };
}

for (const signal of ["SIGKILL", "SIGTERM"]) {
  test(`on stdio, the gateway that follows a ${signal} has the same session`, { timeout: 180_000 }, async (t) => {
    const [{ args, begin, sendAgain }, env] = [setUp(), { XDG_STATE_HOME: scratch() }];
    const start = async () => {
      const transport = new older.Stdio({ command: PTC, args: ["serve", ...args], env, stderr: "ignore" });
      return { ...(await connect(t, older, transport)), transport };
    };
    const [neighbour, first] = [await start(), await start()];
    await begin(first);
    assert.match(textOf(await neighbour.run({ code: `return load("secret") ?? "nothing"` })), /^nothing/);
    await neighbour.client.close();
    process.kill(first.transport.pid, signal);
    await until("the gateway to end", () => !first.transport.pid);

    // A gateway that is started and left without a call does not use up the account.
    await (await start()).client.close();
    const second = await start();
    await sendAgain(second);
    await second.client.close();
    const idle = await start();
    assert.match(
      textOf(await idle.run({ code: `store("secret", load("secret") ?? "own"); return load("secret")` })),
      /^own/,
    );

    // A gateway that is ended between calls leaves nothing to the next conversation.
    process.kill(idle.transport.pid, signal);
    await until("the gateway to end", () => !idle.transport.pid);
    assert.match(textOf(await (await start()).run({ code: `return load("secret") ?? "nothing"` })), /^nothing/);
  });
}

test("without a handle, the program's text leads to its session, once", { timeout: 180_000 }, async (t) => {
  const [{ args, begin, sendAgain }, [port]] = [setUp(), await freePorts(1)];
  const service = await gateway(t, port, args);
  const start = () => connect(t, newer, new newer.Http(new URL(`http://127.0.0.1:${port}/mcp`)));
  const stop = await begin(await start());
  await service.stop("SIGKILL");
  stop.abort();
  await service.start();
  await sendAgain(await start());

  // Someone else who sends the same text gets a session of their own.
  const handles = [];
  for (const other of [await start(), await start()]) {
    const result = await other.run({ code });
    assert.match(textOf(result), /all done/);
    handles.push(idIn(result, "session"));
  }
  assert.notEqual(handles[0], handles[1]);
});
