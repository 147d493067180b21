// Runs `ptc` with a state folder of its own, and plays the user of `ptc login`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { PTC, scratch } from "./support.mjs";

/** Starts a process. `ended` resolves to its exit status and all that it printed. */
function start(command, args, env) {
  const child = spawn(command, args, { env });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  return { child, ended: once(child, "close").then(([status]) => ({ status, output })) };
}

export function newUser() {
  const env = { ...process.env, XDG_STATE_HOME: scratch(), BROWSER: "true", PTC_LOG: "trace" };
  return {
    env,
    start: (...args) => start(PTC, args, env),
    ptc: (...args) => start(PTC, args, env).ended,
    /** Runs the command that `message` names in a shell, and gives `browse` the login page and the process. */
    obey(message, browse = (url) => fetch(url)) {
      const [, command] = message.match(/must run `(.*?)`/);
      const { child, ended } = start("sh", ["-c", `ptc() { "$PTC" "$@"; }; ${command}`], env);
      createInterface(child.stderr).on("line", (line) => line.startsWith("http") && browse(line, child));
      return ended;
    },
  };
}
