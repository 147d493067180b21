// The outermost scope, with the process behind it.

import { Engine } from "./engine.js";
import type { AfterHook, Hooks } from "./hooks.js";
import { Scope, type ScopeOptions } from "./scope.js";
import type { Limits } from "./session.js";

/** The settings of a runtime. */
export interface RuntimeOptions extends ScopeOptions, Hooks {
  after?: AfterHook;
  /** The path of a SQLite file, or a `postgres://` URL. By default, sessions are kept in memory. */
  storage?: string;
  limits?: Limits;
  /** MCP servers by name, as in a configuration file. */
  mcpServers?: Record<string, unknown>;
  /** The paths of configuration files. */
  config?: string | string[];
  /** Any other keys of a configuration file. They are read after the files. */
  settings?: Record<string, unknown>;
  /** The source of modules that programs can import, by file name. */
  modules?: Record<string, string>;
}

/** Tools, settings and one `ptc` process. Make one for the application; while idle, it does not keep Node running. */
export class Runtime extends Scope implements AsyncDisposable {
  readonly #engine: Engine;

  constructor(options: RuntimeOptions = {}) {
    const { policy, approver, onEvent, after, storage, limits, mcpServers, config, settings, modules, ...scope } =
      options;
    const setup = {
      config: [config ?? []].flat(),
      settings: { storage, limits, mcpServers, ...settings },
      modules,
      after: after !== undefined,
    };
    const engine = new Engine(setup, { policy, approver, onEvent, after });
    super(engine, undefined, scope);
    this.#engine = engine;
  }

  /** Starts the process and the MCP servers now, and checks the settings. Otherwise the first use does that. */
  async start(): Promise<void> {
    await this.numberOn(await this.#engine.connect());
  }

  /** Cancels the runs under way, waits for them, and ends the process and its servers. */
  close(): Promise<void> {
    return this.#engine.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
