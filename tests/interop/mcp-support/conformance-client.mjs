// The client for the conformance suite, which appends its server's URL: `ptc run`, calling every tool once. Like a
// user, it logs in when it is told to, and tries again.
import { newUser } from "./login.mjs";
import { saveConfig } from "./support.mjs";

const MOST_LOGINS = 3;

const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const { client_id, client_secret, issuer } = JSON.parse(context);
const oauth = { client_id, client_secret, issuer };
if (scenario.includes("client-credentials")) oauth.grantType = "client_credentials";
if (scenario.includes("cimd")) oauth.client_id = "https://conformance-test.local/client-metadata.json";

const config = saveConfig({ mcpServers: { c: { url: process.argv.at(-1), oauth } } });
const code = `for (const name of Object.keys(tools).filter((name) => name.startsWith("mcp__"))) {
  await tools[name](name.endsWith("add_numbers") ? { a: 1, b: 2 } : {});
}`;

const user = newUser();
const run = () => user.ptc("run", "--config", config, "-e", code);
let last = await run();
for (let logins = 0; logins < MOST_LOGINS && last.output.includes("must run"); logins++) {
  last = await user.obey(last.output);
  if (last.output.includes("logged in")) last = await run();
}
console.log(last.output);
process.exitCode = last.status;
