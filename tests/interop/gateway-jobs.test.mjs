// Long jobs and approvals in bulk through the official clients, and the gateway's default storage.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { SDKS, idIn, model, textOf } from "./gateway-support/clients.mjs";
import { freePorts, gateway, until } from "./gateway-support/services.mjs";
import { PTC, saveConfig, scratch } from "./mcp-support/support.mjs";

const endpoint = (port) => new URL(`http://127.0.0.1:${port}/mcp`);

for (const [name, sdk] of Object.entries(SDKS)) {
  for (const transport of ["stdio", "http"]) {
    test(`${name} over ${transport}`, async (t) => {
      const [root, [port], client] = [scratch(), await freePorts(1), sdk.create()];
      const config = saveConfig({ replyWithin: "500ms", tools: { ask: ["write_file"] } });
      const args = ["--config", config, "--root", root, "--allow-write"];
      let onQuestion;
      client.setRequestHandler(sdk.elicitation, ({ params }) => onQuestion(params));
      t.after(() => client.close());
      await client.connect(
        transport === "http"
          ? new sdk.Http(endpoint((await gateway(t, port, args)).port))
          : new sdk.Stdio({ command: PTC, args: ["serve", ...args], env: { XDG_STATE_HOME: scratch() } }),
      );
      const { call, run } = model(sdk, client);
      const choose = (params, index) => ({
        action: "accept",
        content: { answer: params.requestedSchema.properties.answer.enum[index] },
      });

      await t.test("twelve approvals one by one, and one for the other 188", async () => {
        const asked = [];
        onQuestion = (params) => choose(params, asked.push(params.message) <= 12 ? 0 : 1);
        const code = `await Promise.all(Array.from({ length: 200 }, (_, n) =>
          tools.write_file({ path: "file" + n, content: "one\\ntwo" })))`;
        assert.ok(!(await run({ code, description: "Make the files" })).isError);
        assert.deepEqual([asked.length, readdirSync(root).length], [13, 200]);
        assert.match(asked[12], /^Allow write_file\?\n\npath: "file12"\ncontent:\n {2}\| one\n.*Make the files.*187/s);
      });

      await t.test("a job goes on after its first reply, and then asks a user who is slow", async () => {
        onQuestion = (params) => new Promise((resolve) => setTimeout(resolve, 1200, choose(params, 0)));
        const code = `console.log("begun"); store("kept", 7);
          while (!(await tools.read_file({ path: "go" }).then(() => true, () => false))) {
            await new Promise((resolve) => setTimeout(resolve, 100));
          }
          await tools.write_file({ path: "late", content: "" }); return "finished"`;
        let result = await call({ code });
        while (!textOf(result).includes("begun")) result = await call({ wait: idIn(result, "wait") });
        writeFileSync(join(root, "go"), "");
        assert.equal((await run({ wait: idIn(result, "wait") })).content[0].text, "finished");
        assert.ok(existsSync(join(root, "late")));
        assert.equal(textOf(await run({ code: `return load("kept")` })), "7");
      });

      await t.test("a job can be stopped", async () => {
        const result = await call({ code: "await new Promise((resolve) => setTimeout(resolve, 1e6))" });
        assert.equal((await run({ stop: idIn(result, "stop") })).isError, true);
      });
    });
  }

  test(`${name} keeps its session in a private file when the gateway restarts`, async (t) => {
    const [state, [port], client] = [scratch(), await freePorts(1), sdk.create()];
    const service = await gateway(t, port, [], { XDG_STATE_HOME: state });
    t.after(() => client.close());
    await client.connect(new sdk.Http(endpoint(port)));
    assert.match((await client.listTools()).tools[0].description, /Time limit: 1800s/);
    const { run } = model(sdk, client);
    await run({ code: `store("kept", 7)` });
    await service.stop();
    await service.start();
    assert.equal(textOf(await run({ code: `return load("kept")` })), "7");
    assert.equal(statSync(join(state, "ptc/sessions.db")).mode & 0o077, 0);
  });
}

test("a state folder that cannot be written means memory, but a configured storage must open", async (t) => {
  const [file, [port], sdk] = [saveConfig({}), await freePorts(1), SDKS["TypeScript 1"]];
  const service = await gateway(t, port, [], { XDG_STATE_HOME: file });
  await until("the note", () => service.log.includes("kept in memory"));
  const client = sdk.create();
  t.after(() => client.close());
  await client.connect(new sdk.Http(endpoint(port)));
  assert.equal(textOf(await model(sdk, client).run({ code: "return 1" })), "1");

  const args = ["serve", "--http", "0", "--config", saveConfig({ storage: join(file, "sessions.db") })];
  await assert.rejects(promisify(execFile)(PTC, args), /storage/);
});
