// Reaching an MCP server through TLS, proxies and redirects. Everything listens on loopback.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

import { PTC, listen, saveConfig, scratch } from "./mcp-support/support.mjs";

const folder = scratch();
const [keyFile, certFile] = [join(folder, "key.pem"), join(folder, "cert.pem")];
const subject = "-subj /CN=test -addext subjectAltName=DNS:mcp.test,IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
const request = `req -x509 -newkey rsa:2048 -nodes ${subject}`.split(" ");
execFileSync("openssl", [...request, "-keyout", keyFile, "-out", certFile], { stdio: "ignore" });
const identity = { key: readFileSync(keyFile), cert: readFileSync(certFile) };
const trusting = { SSL_CERT_FILE: certFile };
const basic = (login) => `Basic ${btoa(login)}`;

/** An MCP server whose one tool returns the URL and the logins of the request that called it. */
async function mcp(request, response) {
  const { authorization = "-", "proxy-authorization": proxy = "-" } = request.headers;
  const server = new McpServer({ name: "s", version: "1" });
  server.registerTool("who", {}, () => ({
    content: [{ type: "text", text: [request.url, authorization, proxy].join() }],
  }));
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

async function who(url, env = {}) {
  const flags = [
    "run",
    "--config",
    saveConfig({ mcpServers: { s: { url } } }, folder),
    "-e",
    "await tools.mcp__s__who()",
  ];
  const { stdout, stderr } = await promisify(execFile)(PTC, flags, { env }).catch((failed) => failed);
  return (stderr + stdout).trim();
}

for (const version of ["TLSv1.2", "TLSv1.3"]) {
  test(`a server on ${version} is used only if its certificate is trusted`, async (t) => {
    const { host } = await listen(
      t,
      https.createServer({ ...identity, minVersion: version, maxVersion: version }, mcp),
    );
    assert.equal(await who(`https://${host}/mcp`, trusting), "/mcp,-,-");
    assert.match(await who(`https://${host}/mcp`), /cannot connect.*certificate/);
  });
}

test("a login in the URL is sent as a header, also after a redirect within the origin", async (t) => {
  const moving = (request, response) =>
    request.url === "/old" ? response.writeHead(308, { location: "/new" }).end() : mcp(request, response);
  const { host } = await listen(t, http.createServer(moving));
  assert.equal(await who(`http://me:p%40ss@${host}/old`), `/new,${basic("me:p@ss")},-`);
});

test("endless redirects are an error", async (t) => {
  const endless = http.createServer((_, response) => response.writeHead(307, { location: "/mcp" }).end());
  assert.match(await who(await listen(t, endless)), /HTTP 307/);
});

test("HTTP goes to the proxy with its whole URL, unless it is for loopback", async (t) => {
  const [proxy, server] = [await listen(t, http.createServer(mcp)), await listen(t, http.createServer(mcp))];
  const env = { HTTP_PROXY: `http://u:p@${proxy.host}` };
  assert.equal(await who("http://mcp.test/mcp", env), `http://mcp.test/mcp,-,${basic("u:p")}`);
  assert.equal(await who(server, env), "/mcp,-,-");
});

for (const [scheme, createProxy] of Object.entries({ http: http.createServer, https: https.createServer })) {
  test(`HTTPS goes through a tunnel of an ${scheme} proxy, which alone sees its login`, async (t) => {
    const { port } = await listen(t, https.createServer(identity, mcp));
    const seen = new Set();
    const proxy = createProxy(identity).on("connect", (request, client) => {
      seen.add(`${request.url} ${request.headers["proxy-authorization"]}`);
      const server = connect(port, "127.0.0.1").on("error", () => client.destroy());
      client.on("error", () => server.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(server).pipe(client);
    });
    const env = { ...trusting, HTTPS_PROXY: `${scheme}://u:p@${(await listen(t, proxy)).host}` };
    assert.equal(await who("https://mcp.test/mcp", env), "/mcp,-,-");
    assert.deepEqual([...seen], [`mcp.test:443 ${basic("u:p")}`]);
  });
}
