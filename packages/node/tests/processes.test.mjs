import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { CrashError } from "ptc-host";
import { areGone, descendants, latch, start, temporary, until, valueOf } from "./support.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const mcpServers = { local: { command: process.execPath, args: [here("server.mjs")] } };
const script = (code) => ["--input-type=module", "-e", `import { Runtime } from "ptc-host"; ${code}`];
const inPackage = { cwd: here(".."), encoding: "utf8", timeout: 60_000 };

test("if ptc dies, the request says which writes were made, and the next one works", async (t) => {
  const started = latch();
  const tools = { save: () => 1, pay: (_, { signal }) => (started.open(signal), new Promise(() => {})) };
  const session = start(t, { tools })
    .scope({ hide: ["none"] })
    .session();
  const running = session.run("await tools.save({}); await tools.pay({})");
  const signal = await started;
  const processes = descendants(process.pid);
  process.kill(processes[0], "SIGKILL");

  const error = await running.catch((error) => error);
  assert.ok(error instanceof CrashError);
  assert.match(error.message, /SIGKILL\. Writes that finished: save\. Writes with outcome unknown: pay\./);
  assert.ok(signal.aborted);
  await until(() => areGone(processes));
  assert.equal(await valueOf(session.run("return await tools.save({})")), 1);
});

test("ptc may die while a large result is being written to it", async (t) => {
  function big() {
    const [ptc] = descendants(process.pid);
    setImmediate(() => process.kill(ptc, "SIGKILL"));
    return "x".repeat(50_000_000);
  }
  const runtime = start(t, { tools: { big } });
  await assert.rejects(runtime.run("await tools.big({})"), CrashError);
  assert.equal(await valueOf(runtime.run("return 1")), 1);
});

test("if the host dies, nothing is left running, and the session is told of the write in flight", async (t) => {
  const storage = temporary(t, "ptc.db");
  const code = `
    const pay = { description: "", execute: () => (console.log("paying"), new Promise(() => {})) };
    const runtime = new Runtime({ tools: { pay }, ...${JSON.stringify({ storage, mcpServers })} });
    runtime.run("for (;;);");
    await runtime.session({ id: "a" }).run("await tools.pay()");`;
  const host = spawn(process.execPath, script(code), { ...inPackage, stdio: ["ignore", "pipe", "inherit"] });
  await once(host.stdout, "data");
  const processes = descendants(host.pid);
  assert.ok(processes.length >= 3);
  host.kill("SIGKILL");
  await until(() => areGone(processes));

  const pay = { description: "", execute: () => assert.fail("paid twice") };
  const session = start(t, { tools: { pay }, storage }).session({ id: "a" });
  assert.match((await session.run("await tools.pay()", { resume: true })).output, /unknown/);
});

test("an idle runtime lets Node exit, and a busy one does not", () => {
  const code = `
    const runtime = new Runtime();
    await runtime.start();
    console.log((await runtime.run("await new Promise((done) => setTimeout(done, 100)); return 7")).value);`;
  assert.equal(execFileSync(process.execPath, script(code), inPackage), "7\n");
});

test("disposing cancels the runs, waits for their tools, and ends the MCP servers", async (t) => {
  const started = latch();
  const finish = (_, { signal }) => (started.open(), once(signal, "abort").then(() => "done"));
  const runtime = start(t, { tools: { finish }, mcpServers, limits: { grace: "60s" } });
  const server = Number(await valueOf(runtime.run("return await tools.mcp__local__pid({})")));
  const running = runtime.run("await tools.finish({})");
  await started;
  const processes = descendants(process.pid);
  assert.ok(processes.includes(server));
  await runtime[Symbol.asyncDispose]();
  assert.equal((await running).calls[0].status, "ok");
  await until(() => areGone(processes));
  await assert.rejects(runtime.run("return 1"), /closed/);
});

test("a run can be aborted, and the runtime closed, while a server is starting", async (t) => {
  const silent = { command: process.execPath, args: ["-e", "process.stdin.resume()"] };
  const runtime = start(t, { mcpServers: { silent } });
  await assert.rejects(runtime.run("return 1", { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  const starting = assert.rejects(runtime.start(), /ended while servers were starting/);
  await runtime.close();
  await starting;
});

test("a runtime that nothing refers to ends its process", () => {
  const code = `
    import { areGone, descendants, until } from "./tests/support.mjs";
    await (() => new Runtime().run("return 1"))();
    const processes = descendants(process.pid);
    await until(() => (gc(), areGone(processes)));`;
  execFileSync(process.execPath, ["--expose-gc", ...script(code)], inPackage);
});

test("bad settings are named, and a server that fails is a warning", async (t) => {
  await assert.rejects(start(t, { limits: { timeuot: "1s" } }).start(), /did you mean timeout/);
  await assert.rejects(start(t, { config: "absent.json" }).run("return 1"), /absent\.json/);
  assert.throws(() => start(t, { polcy: () => "ask" }), /unknown option polcy/);
  await assert.rejects(start(t).run("return 1", { polcy: () => "ask" }), /unknown option polcy/);
  const warned = once(process, "warning");
  await start(t, { mcpServers: { broken: { command: "/absent/server" } } }).start();
  assert.match((await warned)[0].message, /server broken: failed/);
});

test("an executable that is missing or is not ptc gives an error", (t) => {
  const impostor = temporary(t, "ptc");
  writeFileSync(impostor, "#!/bin/sh\necho hello\nexec cat >/dev/null\n", { mode: 0o755 });
  const code = script(`await new Runtime().run("").catch((error) => console.log(error.name, error.message))`);
  const error = (PTC_BINARY) =>
    execFileSync(process.execPath, code, { ...inPackage, env: { ...process.env, PTC_BINARY } });
  assert.match(error("/absent/ptc"), /^PtcError cannot start \/absent\/ptc/);
  assert.match(error(impostor), /^PtcError .* not a message/);
  assert.match(error(""), /^PtcError the package ptc-host-.* is not installed/);
});

test("the command passes on stdio and the exit code", () => {
  const ptc = (input) => spawnSync(process.execPath, [here("../dist/cli.js"), "run", "-"], { ...inPackage, input });
  assert.deepEqual([ptc("return 6 * 7").stdout, ptc("null.x").status], ["42\n", 1]);
});
