// The official clients drive the gateway, over both transports, in front of the reference servers.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { SDKS } from "./gateway-support/clients.mjs";
import { PTC, beside, referenceServers, scratch, serveHttp } from "./mcp-support/support.mjs";

for (const [name, sdk] of Object.entries(SDKS)) {
  for (const transport of ["stdio", "http"]) {
    test(`${name} over ${transport}`, async (t) => {
      const { root, config } = referenceServers();
      const [client, env] = [sdk.create(), { XDG_STATE_HOME: scratch() }];
      client.setRequestHandler(sdk.elicitation, ({ params }) =>
        params.message.includes("please") ? { action: "accept", content: {} } : { action: "decline" },
      );
      t.after(() => client.close());
      await client.connect(
        transport === "http"
          ? new sdk.Http(await serveHttp(t, config))
          : new sdk.Stdio({ command: PTC, args: ["serve", "--config", config], env, stderr: "ignore" }),
      );
      const call = (name, args, options) => sdk.call(client, { name, arguments: args }, options);
      const run = (code, options) => call("run_code", { code }, options);
      const printed = async (code) => (await run(code)).content[0].text;

      await t.test("help waits for the servers that it names", async () => {
        const help = await call("tool_help", { toolsets: ["files", "memory", "all"] });
        assert.doesNotMatch(help.content[0].text, /unavailable/);
      });

      await t.test("the start of the description stands by itself", async () => {
        const { tools } = await client.listTools();
        assert.deepEqual(
          tools.map((tool) => tool.name),
          ["run_code", "tool_help", "mcp__all__get-structured-content"],
        );
        for (const part of ['"files"', '"memory"', '"all"', "await tools.", "tool_help", "(end of SDK)"]) {
          assert.ok(tools[0].description.slice(0, 2000).includes(part), part);
        }
      });

      await t.test("a program writes and reads a file", async () => {
        const path = join(root, "note.txt");
        const code = `const path = ${JSON.stringify(path)};
          await tools.mcp__files__write_file({ path, content: "héllo" });
          return (await tools.mcp__files__read_text_file({ path })).content;`;
        assert.equal(await printed(code), "héllo");
        assert.equal(readFileSync(path, "utf8"), "héllo");
      });

      await t.test("ten writes at once, from two programs, all last", async () => {
        const create = (prefix) =>
          run(`await Promise.all([1, 2, 3, 4, 5].map((n) => tools.mcp__memory__create_entities({
            entities: [{ name: "${prefix}" + n, entityType: "test", observations: [] }] })))`);
        await Promise.all([create("a"), create("b")]);
        assert.equal(await printed("return (await tools.mcp__memory__read_graph()).entities.length"), "10");
      });

      await t.test("an image is a block, and a failure is a tool error", async () => {
        const { content } = await run(`console.log(await tools["mcp__all__get-tiny-image"]())`);
        assert.equal(content[1].mimeType, "image/png");
        assert.doesNotMatch(content[0].text, /iVBOR/);
        const failed = await run(`await tools.mcp__files__read_text_file({ path: ${JSON.stringify(root + "/no")} })`);
        assert.equal(failed.isError, true);
        assert.match(failed.content[0].text, /ENOENT/);
      });

      await t.test("a direct tool keeps its structured content", async () => {
        const { structuredContent } = await call("mcp__all__get-structured-content", { location: "Chicago" });
        assert.equal(typeof structuredContent.temperature, "number");
      });

      await t.test("the user is asked about each guarded call, until they say no", async () => {
        const code = `const echo = (message) => tools.mcp__all__echo({ message }).catch((error) => error.code);
          return [await echo("please"), ...(await Promise.all([echo("now"), echo("please again")]))];`;
        assert.equal(await printed(code), '["Echo: please","DENIED","DENIED"]');
      });

      await t.test("a server's progress arrives, and cancelling leaves the gateway working", async () => {
        const stop = new AbortController();
        const onprogress = ({ message }) => message.includes("of 600") && stop.abort();
        const code = `await tools["mcp__all__trigger-long-running-operation"]({ duration: 60, steps: 600 })`;
        await assert.rejects(run(code, { signal: stop.signal, onprogress }));
        assert.ok(stop.signal.aborted);
        assert.equal(await printed("return 1 + 1"), "2");
      });
    });
  }
}

for (const mode of ["legacy", "auto"]) {
  for (const transport of ["stdio", "http"]) {
    test(`Python in ${mode} mode over ${transport}`, async (t) => {
      const { root, config } = referenceServers();
      const command = ["env", `XDG_STATE_HOME=${scratch()}`, PTC, "serve", "--config", config];
      const target = transport === "http" ? [(await serveHttp(t, config)).href] : command;
      const { stdout } = await promisify(execFile)("python", [beside("client.py"), mode, root, ...target]);
      const { kept, ...seen } = JSON.parse(stdout);
      assert.match(kept, mode === "auto" && transport === "http" ? /^nothing/ : /^a value$/);
      assert.deepEqual(seen, {
        protocol: mode === "auto" ? "2026-07-28" : "2025-11-25",
        tools: ["run_code", "tool_help", "mcp__all__get-structured-content"],
        combined: '["written",1,"Echo: approved"]',
        blocks: ["text", "image"],
        failed: true,
        progressed: true,
      });
    });
  }
}
