// One `ptc embed` process, and the lines that go to and from it.

import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { PtcError } from "./errors.js";
import type { FromHost, ToHost } from "./protocol.js";

export class Channel {
  /** Settles when the process has ended, with words for how. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #input: Socket;
  readonly #output: Socket;
  #unwritten = "";

  constructor(binary: string, receive: (message: ToHost, body: string | undefined) => void) {
    // In a process group of its own, ptc does not get the terminal's Ctrl-C. It exits when its stdin closes.
    this.#child = spawn(binary, ["embed"], { stdio: ["pipe", "pipe", "inherit"], detached: true });
    let fault: string | undefined;
    this.ended = new Promise((resolve) => {
      this.#child.on("error", (error) => resolve(`cannot start ${binary}: ${error.message}`));
      this.#child.on("close", (code, signal) => resolve(fault ?? `ptc ended with ${signal ?? `exit code ${code}`}`));
    });
    if (!this.#child.stdin) throw new PtcError(`cannot start ${binary}: too many open files`);
    this.#input = this.#child.stdin as Socket;
    this.#output = this.#child.stdout as Socket;
    // The end of the process is reported instead.
    for (const stream of [this.#input, this.#output]) stream.on("error", () => {});

    let partial = "";
    this.#output.setEncoding("utf8").on("data", (chunk: string) => {
      try {
        let start = 0;
        for (let end; (end = chunk.indexOf("\n", start)) >= 0; start = end + 1) {
          const line = partial + chunk.slice(start, end);
          const tab = line.indexOf("\t");
          partial = "";
          if (tab < 0) receive(JSON.parse(line), undefined);
          else receive(JSON.parse(line.slice(0, tab)), line.slice(tab + 1));
        }
        partial += chunk.slice(start);
      } catch (error) {
        fault ??= `${binary} sent something that is not a message (${error})`;
        this.#child.kill("SIGKILL");
      }
    });
  }

  /** Queues a message. All that is queued before the event loop's next turn goes out in one write. */
  send(message: FromHost, body?: string): void {
    const header = JSON.stringify(message);
    if (this.#unwritten === "") process.nextTick(this.#flush);
    this.#unwritten += body === undefined ? `${header}\n` : `${header}\t${body}\n`;
    // Many large results together could be longer than a string may be.
    if (this.#unwritten.length > 1 << 20) this.#flush();
  }

  readonly #flush = (): void => {
    if (this.#unwritten !== "" && this.#input.writable) this.#input.write(this.#unwritten);
    this.#unwritten = "";
  };

  /** Sets whether the process keeps Node running. */
  hold(isHeld: boolean): void {
    for (const handle of [this.#child, this.#input, this.#output]) handle[isHeld ? "ref" : "unref"]();
  }

  /** Tells the process to end. */
  end(): void {
    this.#flush();
    this.#input.end();
  }
}
