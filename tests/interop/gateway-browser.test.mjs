// A page in Chromium uses the gateway from another origin.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { freePorts, gateway } from "./gateway-support/services.mjs";
import { listen, scratch } from "./mcp-support/support.mjs";

/** Runs in the page: opens a session, runs a program in it and ends it. */
async function visit(url) {
  const headers = {
    authorization: "Bearer sesame",
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": "2025-06-18",
  };
  const post = (method, params) =>
    fetch(url, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: method, method, params }) });
  const clientInfo = { name: "page", version: "1" };
  const greeted = await post("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  headers["mcp-session-id"] = greeted.headers.get("mcp-session-id");
  const called = await post("tools/call", { name: "run_code", arguments: { code: "return 6 * 7" } });
  const { result } = JSON.parse((await called.text()).match(/{.*}/)[0]);
  return [result.content[0].text, (await fetch(url, { method: "DELETE", headers })).ok];
}

test("--allow-origin admits a page of that origin and of no other", { timeout: 180_000 }, async (t) => {
  const [open, closed] = await freePorts(2);
  const urls = JSON.stringify([open, closed].map((port) => `http://127.0.0.1:${port}/mcp`));
  const page = `<script type="module">
    const seen = await Promise.all(${urls}.map((url) => (${visit})(url).catch((error) => error.name)));
    await fetch("/", { method: "POST", body: JSON.stringify(seen) });
  </script>`;
  const site = createServer(async (request, response) => {
    if (request.method === "POST") site.emit("seen", await json(request));
    response.setHeader("content-type", "text/html").end(page);
  });
  const { origin } = await listen(t, site);
  await gateway(t, open, ["--allow-origin", origin], { PTC_TOKEN: "sesame" });
  await gateway(t, closed, ["--allow-origin", "http://127.0.0.1:1"], { PTC_TOKEN: "sesame" });

  // The browser may reach nothing but loopback. Its sandbox does not start as root.
  const offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", ...offline];
  const browser = spawn("chromium", [...flags, `--user-data-dir=${scratch()}`, "--remote-debugging-pipe", origin], {
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  const exited = once(browser, "exit");
  t.after(() => (browser.kill(), exited));
  assert.deepEqual(await once(site, "seen"), [[["42", true], "TypeError"]]);
});
