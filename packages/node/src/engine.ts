// The `ptc` process behind a runtime, which starts on first use and again after it has died.

import { binaryPath } from "./binary.js";
import { Connection } from "./connection.js";
import { PtcError } from "./errors.js";
import type { AfterHook, Hooks } from "./hooks.js";
import { type Setup, type StartedMessage, VERSION } from "./protocol.js";

function unlessAborted(work: Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  signal.throwIfAborted();
  const own = AbortSignal.any([signal]);
  return new Promise((resolve, reject) => {
    own.onabort = () => reject(own.reason);
    work.then(resolve, reject).finally(() => (own.onabort = null));
  });
}

export class Engine {
  static readonly #unused = new FinalizationRegistry<Connection>((connection) => void connection.close());
  #current?: { connection: Connection; started: Promise<StartedMessage>; isReady: boolean };
  #isClosed = false;
  /** Known once the process has started. */
  hasStorage = false;

  constructor(
    private readonly setup: Setup,
    readonly hooks: Hooks & { after?: AfterHook },
  ) {}

  /** `signal` ends the wait for a process that is starting, as slow MCP servers can make that long. */
  async connect(signal?: AbortSignal): Promise<Connection> {
    if (this.#isClosed) throw new PtcError("the runtime is closed");
    if (!this.#current?.connection.isOpen) {
      const connection = new Connection(binaryPath());
      const started = connection.request<StartedMessage>({ type: "start", version: VERSION, setup: this.setup });
      const current = { connection, started, isReady: false };
      this.#current = current;
      Engine.#unused.register(this, connection);
      started.then(
        ({ warnings, storage }) => {
          [current.isReady, this.hasStorage] = [true, storage];
          warnings.forEach((warning) => process.emitWarning(warning, "PtcWarning"));
        },
        () => connection.close(),
      );
    }
    const { connection, started, isReady } = this.#current;
    if (!isReady) await (signal ? unlessAborted(started, signal) : started);
    return connection;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#current?.connection.close();
  }
}

/** A scope's or a session's number in the present process. It is released when its owner is collected. */
export class Handle {
  static readonly #unused = new FinalizationRegistry<Handle>((handle) => handle.release());
  #known?: { connection: Connection; number: number; defined: Promise<unknown> };

  constructor(
    owner: object,
    private readonly kind: "scopes" | "sessions",
  ) {
    Handle.#unused.register(owner, this);
  }

  /** The number on `connection`, where `define` is called unless it has been already. */
  on(
    connection: Connection,
    define: (number: number) => Promise<unknown>,
  ): { number: number; defined: Promise<unknown> } {
    if (this.#known?.connection !== connection) {
      const number = connection.nextId();
      this.#known = { connection, number, defined: define(number) };
      // A refusal is reported by each request that needs the number.
      this.#known.defined.catch(() => {});
    }
    return this.#known;
  }

  release(): void {
    this.#known?.connection.channel.send({ type: "release", [this.kind]: [this.#known.number] });
    this.#known = undefined;
  }
}
