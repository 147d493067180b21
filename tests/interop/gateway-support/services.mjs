// Real PostgreSQL, nginx and gateways on loopback, each for the length of a test.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { PTC, scratch } from "../mcp-support/support.mjs";

const run = promisify(execFile);

/** Resolves to the first truthy result of `check`. */
export async function until(what, check) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(25)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Distinct ports that were free a moment ago. */
export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect").then(
    () => Boolean(socket.destroy()),
    () => false,
  );
}

/** A process that listens on a port, and can be ended and started again. */
class Service {
  log = "";

  constructor(t, port, command, args, options = {}) {
    Object.assign(this, { port, command, args, options });
    t.after(() => this.stop(options.killSignal));
  }

  async start(isReady = () => isListening(this.port)) {
    this.child = spawn(this.command, this.args, { ...this.options, stdio: ["ignore", "ignore", "pipe"] });
    this.exited = once(this.child, "exit");
    this.child.stderr.on("data", (text) => (this.log += text));
    await until(`${this.command} to start`, () => {
      if (this.child.exitCode !== null) throw new Error(`${this.command} ended: ${this.log}`);
      return isReady();
    });
    return this;
  }

  async stop(signal = "SIGTERM") {
    this.child?.kill(signal);
    await this.exited;
  }
}

export function gateway(t, port, args, env = {}) {
  const options = { env: { ...process.env, XDG_STATE_HOME: scratch(), ...env } };
  return new Service(t, port, PTC, ["serve", "--http", String(port), ...args], options).start();
}

/** Runs the manual's configuration, with its ports replaced. */
export function nginx(t, port, gatewayPorts) {
  const folder = scratch();
  const example = readFileSync(join(import.meta.dirname, "../../../examples/deploy/nginx.conf"), "utf8");
  const site = example.replace(/(?<=127\.0\.0\.1:)808(\d)/g, (_, index) => [port, ...gatewayPorts][index]);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`);
  const main = `daemon off; master_process off; pid ${folder}/pid; events {}`;
  writeFileSync(join(folder, "nginx.conf"), `${main} http { access_log off; ${paths.join(" ")}\n${site} }`);
  return new Service(t, port, "nginx", ["-e", "stderr", "-c", join(folder, "nginx.conf")]).start();
}

async function certify(folder, name, args, owner) {
  const files = ["-keyout", `${name}.key`, "-out", `${name}.crt`, "-subj", `/CN=${name}`];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
  await run("openssl", ["req", "-x509", "-days", "2", ...key, ...files, ...args], { ...owner, cwd: folder });
  chmodSync(join(folder, `${name}.key`), 0o600);
  return join(folder, `${name}.crt`);
}

/** A PostgreSQL that takes only TLS and a password. Its certificate is signed by `authority`, not by `stranger`. */
export async function postgres(t, port) {
  // PostgreSQL refuses to run as root, and another user cannot enter a scratch folder.
  const folder = mkdtempSync(join(tmpdir(), "ptc-postgres-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const id = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  const owner = process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
  if (owner.uid) chownSync(folder, owner.uid, owner.gid);
  const version = Math.max(...readdirSync("/usr/lib/postgresql"));
  const program = (name) => `/usr/lib/postgresql/${version}/bin/${name}`;

  const authority = await certify(folder, "authority", [], owner);
  const stranger = await certify(folder, "stranger", [], owner);
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  await certify(folder, "server", ["-CA", authority, "-CAkey", "authority.key", ...extensions], owner);
  writeFileSync(join(folder, "password"), "open-sesame");
  writeFileSync(join(folder, "hba"), "hostssl all all 127.0.0.1/32 scram-sha-256\n");
  const options = { ...owner, cwd: folder, killSignal: "SIGINT" };
  await run(program("initdb"), ["-D", "data", "-U", "ptc", "--pwfile=password", "-E", "UTF8", "--no-sync"], options);

  const settings = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    hba_file: join(folder, "hba"),
    ssl: "on",
    ssl_cert_file: join(folder, "server.crt"),
    ssl_key_file: join(folder, "server.key"),
  };
  const args = ["-D", "data", ...Object.entries(settings).flatMap((setting) => ["-c", setting.join("=")])];
  const service = new Service(t, port, program("postgres"), args, options);
  const isReady = () => run(program("pg_isready"), ["-h", "127.0.0.1", "-p", port]).catch(() => false);
  await service.start(isReady);
  return {
    authority,
    stranger,
    url: (query) => `postgres://ptc:open-sesame@127.0.0.1:${port}/postgres?${query}`,
    async count(table) {
      const url = this.url("sslmode=require");
      return Number((await run(program("psql"), [url, "-XAtc", `SELECT count(*) FROM ${table}`])).stdout);
    },
    /** Ends the server as a crash does, without a checkpoint. */
    crash: () => service.stop("SIGQUIT"),
    start: () => service.start(isReady),
  };
}
