// Three gateways behind nginx share a PostgreSQL over TLS, while gateways are killed and the database crashes.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { SDKS, idIn, model, textOf } from "./gateway-support/clients.mjs";
import { freePorts, gateway, nginx, postgres, until } from "./gateway-support/services.mjs";
import { PTC, saveConfig, scratch } from "./mcp-support/support.mjs";

const STEPS = ["a", "b", "c"];

/** The older client does not notice that a response has broken off until its time is up. With this it does. */
async function fetchWhole(url, init) {
  const response = await fetch(url, init);
  return init?.method === "POST" ? new Response(await response.arrayBuffer(), response) : response;
}

/** The program of a job, which makes three writes. It looks in the ledger only for an entry that is `doubtful`. */
function program(job, doubtful) {
  const write = (entry) => {
    const [append, has] = ["append", "has"].map((tool) => `tools.mcp__ledger__${tool}({ entry: "${entry}" })`);
    const check = `.catch(async () => { if (await ${has} == "false") await ${append} })`;
    return `await ${append}${doubtful.has(entry) ? check : ""};`;
  };
  const writes = STEPS.map((step) => write(`${job}-${step}`)).join("\n");
  return `if (!load("${job}")) {\n${writes}\nstore("${job}", true) }\nreturn "job done"`;
}

/** Sends a job until it is done. It resumes, or checks a write, only when a result has told it to. */
async function finish(run, job, failures) {
  const doubtful = new Set();
  const deadline = Date.now() + 120_000;
  for (let resume = false, tries = 0; tries < 30 && Date.now() < deadline; await sleep(200)) {
    const result = await run({ code: program(job, doubtful), resume }).catch(() => undefined);
    const text = result ? textOf(result) : "no reply";
    if (result && !result.isError && text.includes("job done")) return;
    failures.push(`${job}: ${text}`);
    if (result && !text.includes("storage failed")) tries++;
    if (result) resume = !/no failed run to resume|cannot be resumed/.test(text);
    const [, entry] = text.match(/outcome is unknown.*Outcome unknown: \w+\({"entry":"([\w-]+)"/s) ?? [];
    if (entry) doubtful.add(entry);
  }
  assert.fail(failures.slice(-5).join("\n"));
}

test("replicas", async (t) => {
  const [databasePort, front, ...ports] = await freePorts(5);
  const database = await postgres(t, databasePort);
  const [ledger, root] = [join(scratch(), "ledger"), scratch()];
  writeFileSync(ledger, "");
  const entries = () => readFileSync(ledger, "utf8").split("\n").slice(0, -1);
  const server = join(import.meta.dirname, "gateway-support/ledger.mjs");
  const config = saveConfig({
    mcpServers: { ledger: { command: process.execPath, args: [server, ledger] } },
    storage: database.url(`sslmode=verify-full&sslrootcert=${database.authority}`),
    users: { ana: { token: "token-of-ana" }, ben: { token: "token-of-ben" } },
    tools: { ask: ["write_file"] },
    limits: { claim: "3s" },
    replyWithin: "2s",
  });
  const args = ["--config", config, "--root", root, "--allow-write"];
  const gateways = await Promise.all(ports.map((port) => gateway(t, port, args)));
  await nginx(t, front, ports);

  async function connect(t, sdk, { port = front, user = "ana", fetch } = {}) {
    const [client, headers] = [sdk.create(), { authorization: `Bearer token-of-${user}` }];
    client.setRequestHandler(sdk.elicitation, () => ({ action: "accept", content: {} }));
    t.after(() => client.close());
    await client.connect(new sdk.Http(new URL(`http://127.0.0.1:${port}/mcp`), { requestInit: { headers }, fetch }));
    return model(sdk, client);
  }

  await t.test("the database's certificate is checked, and its password is not shown", async () => {
    for (const [query, problem] of [
      [`sslmode=verify-full&sslrootcert=${database.stranger}`, /certificate/],
      ["sslmode=disable", /no encryption/],
    ]) {
      const serve = promisify(execFile)(PTC, [
        "serve",
        "--http",
        "0",
        "--config",
        saveConfig({ storage: database.url(query) }),
      ]);
      await assert.rejects(serve, ({ stderr }) => problem.test(stderr) && !stderr.includes("open-sesame"));
    }
  });

  for (const [name, sdk] of Object.entries(SDKS)) {
    await t.test(`${name}: answers, waits and cancellations find their run`, async (t) => {
      const { run } = await connect(t, sdk);
      const loadsOnEachReplica = async () => {
        for (let turn = 0; turn < gateways.length; turn++) {
          assert.equal(textOf(await run({ code: `return load("asked")` })), "3");
        }
      };
      const code = `for (const n of [1, 2, 3]) await tools.write_file({ path: "asked" + n, content: "" });
        await new Promise((resolve) => setTimeout(resolve, 2200)); store("asked", 3)`;
      assert.ok(!(await run({ code })).isError);
      await loadsOnEachReplica();

      const [stop, before] = [new AbortController(), entries().length];
      const endless = `await tools.mcp__ledger__append({ entry: "endless-${before}" });
        await new Promise((resolve) => setTimeout(resolve, 1e6))`;
      const cancelled = assert.rejects(run({ code: endless }, { signal: stop.signal }));
      await until("the write", () => entries().length > before);
      stop.abort();
      await cancelled;
      // Only a run that has ended lets the other replicas have its session.
      await loadsOnEachReplica();
    });
  }

  await t.test("waiting for a run whose gateway has died gives its account, and it can be resumed", async (t) => {
    const sdk = Object.values(SDKS).at(-1);
    const code = (end) => `await tools.mcp__ledger__append({ entry: "orphan" }); ${end}`;
    const direct = await connect(t, sdk, { port: ports[0] });
    let result = await direct.call({ code: code("await new Promise((resolve) => setTimeout(resolve, 1e6))") });
    while (!textOf(result).includes("Finished writes")) result = await direct.call({ wait: idIn(result, "wait") });
    await gateways[0].stop("SIGKILL");
    const { run } = await connect(t, sdk);
    assert.match(textOf(await run({ wait: idIn(result, "wait") })), /gateway died.*Finished writes: .*orphan/s);
    assert.match(textOf(await run({ code: code("return 'finished'"), resume: true })), /finished/);
    await gateways[0].start();
  });

  await t.test("under load no write is repeated, and nothing that was acknowledged is lost", async (t) => {
    const [acknowledged, failures] = [[], []];
    const kinds = ["ana", "ben", "ana"].flatMap((user) => Object.values(SDKS).map((sdk) => ({ sdk, user })));
    const clients = await Promise.all(kinds.map(({ sdk, user }) => connect(t, sdk, { user, fetch: fetchWhole })));
    await Promise.all(clients.map(({ run }) => run({ code: `store("begun", true)` })));

    let isOver = false;
    const work = async ({ run }, client) => {
      for (let n = 0; !isOver; n++) {
        await finish(run, `job${client}-${n}`, failures);
        acknowledged.push({ client, job: `job${client}-${n}` });
      }
    };
    const everyoneGetsOn = async () => {
      const before = acknowledged.length;
      const busy = () => new Set(acknowledged.slice(before).map(({ client }) => client)).size;
      await until("every client to finish a job", () => isOver || busy() === clients.length);
    };
    const restart = async (signal, ...services) => {
      await Promise.all(services.map((service) => service.stop(signal)));
      await Promise.all(services.map((service) => service.start()));
    };
    const disturb = async () => {
      for (const disturbance of [
        () => restart("SIGKILL", gateways[0]),
        () => database.crash().then(database.start),
        () => restart("SIGTERM", gateways[1]),
        () => restart("SIGKILL", ...gateways),
        // This outage is longer than a claim.
        () => Promise.all([database.crash(), sleep(3500)]).then(database.start),
      ]) {
        await everyoneGetsOn();
        await disturbance();
      }
      await everyoneGetsOn();
    };
    const ended = await Promise.allSettled(
      [disturb(), ...clients.map(work)].map((task) => task.finally(() => (isOver = true))),
    );
    assert.deepEqual(
      ended.flatMap(({ reason }) => reason ?? []),
      [],
    );

    // Whatever a gateway still knows only in memory is lost now.
    await Promise.all([database.crash(), ...gateways.map((service) => service.stop("SIGKILL"))]);
    await database.start();
    await Promise.all(gateways.map((service) => service.start()));
    for (const [client, { run }] of clients.entries()) {
      const jobs = acknowledged.filter((done) => done.client === client).map(({ job }) => job);
      const code = `return ${JSON.stringify(jobs)}.filter((job) => !load(job))`;
      assert.equal(textOf(await until("nginx", () => run({ code }).catch(() => false))), "[]");
    }
    const expected = acknowledged.flatMap(({ job }) => STEPS.map((step) => `${job}-${step}`));
    const written = entries().filter((entry) => entry.startsWith("job"));
    assert.deepEqual(written.sort(), expected.sort(), failures.join("\n"));
    const cutOff = failures.filter((text) => text.includes("cut off")).length;
    assert.ok(cutOff > 0, "no gateway was killed in the middle of a job");
    t.diagnostic(`${acknowledged.length} jobs, ${failures.length} tries failed, ${cutOff} runs were cut off`);
  });

  await t.test("while the database is down, every client is told so and nothing runs", async (t) => {
    const clients = await Promise.all(Object.values(SDKS).map((sdk) => connect(t, sdk)));
    await database.crash();
    const code = `await tools.mcp__ledger__append({ entry: "never" })`;
    for (const result of await Promise.all(clients.map(({ call }) => call({ code })))) {
      assert.match(textOf(result), /did nothing.*storage failed/);
    }
    assert.equal((await fetch(`http://127.0.0.1:${ports[0]}/health`)).status, 503);
    await database.start();
    assert.ok(!entries().includes("never"));
  });

  await t.test("retention drops old sessions and history, by age and by size", async (t) => {
    const counts = () => Promise.all(["ptc_records", "ptc_history"].map((table) => database.count(table)));
    const prune = async (retention, isDone) => {
      const storage = database.url("sslmode=require");
      const service = await gateway(t, ports[0], ["--config", saveConfig({ storage, retention })]);
      // A gateway's first write starts the pruning, which may drop the very session that is being opened.
      await connect(t, Object.values(SDKS)[0], { port: ports[0] }).catch((error) => assert.equal(error.code, 404));
      await until(JSON.stringify(retention), async () => isDone(await counts()));
      await service.stop();
    };
    await Promise.all(gateways.map((service) => service.stop()));
    const before = await counts();
    await prune({ sessionBytes: 4000, historyBytes: 8000 }, (now) => now.every((rows, at) => rows < before[at]));
    assert.ok((await counts()).every((rows) => rows > 1));
    await prune({ sessionAge: "1ms", historyAge: "1ms" }, ([records, history]) => records <= 1 && history === 0);
  });

  assert.equal(new Set(entries()).size, entries().length);
});
