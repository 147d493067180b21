// Nested sets of tools.

import type { Connection } from "./connection.js";
import { type Engine, Handle } from "./engine.js";
import { messageOf, refuseUnknown } from "./errors.js";
import type { NamedTool } from "./handler.js";
import type * as wire from "./protocol.js";
import { toJsonSchema } from "./schema.js";
import { type RunOptions, Session, type SessionOptions } from "./session.js";
import type { Tools } from "./tool.js";
import type { Step } from "./values.js";

/** The tools of a scope, and its rules for those that it inherits as well. */
export interface ScopeOptions extends Omit<wire.ScopeChange, "add" | "remove"> {
  tools?: Tools;
}

type Entry = NamedTool & { definition: wire.Tool };

let lastKey = 0;

function entries(tools: Tools = {}): Map<number, Entry> {
  const entry = ([name, tool]: [string, Tools[string]]): [number, Entry] => {
    try {
      refuseUnknown(tool, ["description", "input", "output", "access", "timeoutMs", "toolset", "execute"]);
      const { description, access, timeoutMs, toolset } = tool;
      if (typeof description !== "string") throw new TypeError("a tool is an object with a description");
      const inputSchema = toJsonSchema(tool.input ?? { type: "object", properties: {} }, "input");
      const outputSchema = tool.output && toJsonSchema(tool.output, "output");
      const key = ++lastKey;
      const definition = { name, description, inputSchema, outputSchema, access, timeoutMs, toolset };
      return [key, { name, tool, definition: { ...definition, key: tool.execute && key } }];
    } catch (cause) {
      throw new TypeError(`the tool ${name}: ${messageOf(cause)}`, { cause });
    }
  };
  return new Map(Object.entries(tools).map(entry));
}

/** A scope sees its own tools and those of the scope around it, less what it hides. */
export class Scope implements Disposable {
  readonly #engine: Engine;
  readonly #parent?: Scope;
  readonly #rules: wire.ScopeChange;
  readonly #tools: Map<number, Entry>;
  readonly #handle = new Handle(this, "scopes");

  /** @internal */
  constructor(engine: Engine, parent: Scope | undefined, { tools, ...rules }: ScopeOptions) {
    refuseUnknown(rules, ["toolsets", "hide", "only", "direct", "mode"]);
    this.#engine = engine;
    this.#parent = parent;
    this.#rules = rules;
    this.#tools = entries(tools);
  }

  /** Makes a scope inside this one. It cannot bring back a tool that this one hides. */
  scope(options: ScopeOptions = {}): Scope {
    return new Scope(this.#engine, this, options);
  }

  /** Makes a session, which is one conversation, or opens the one with `options.id`. */
  session<Context = unknown>(options: SessionOptions<Context> = {}): Session<Context> {
    return new Session(this.#engine, this, options);
  }

  /** Runs a program in a session of its own. */
  async run<Context = unknown>(code: string, options?: RunOptions<Context>): Promise<Step> {
    using session = this.session<Context>();
    return await session.run(code, { oneShot: true, ...options });
  }

  /** Adds tools, in place of any of this scope's own with the same names. */
  async add(tools: Tools): Promise<void> {
    await this.#change(Object.keys(tools), entries(tools));
  }

  /** Removes some of this scope's own tools. Calls that are running finish. */
  async remove(...names: string[]): Promise<void> {
    await this.#change(names, new Map());
  }

  /** Frees the scope in `ptc` without waiting for the garbage collector. */
  [Symbol.dispose](): void {
    if (this.#parent) this.#handle.release();
  }

  async #change(remove: string[], added: Map<number, Entry>): Promise<void> {
    const connection = await this.#engine.connect();
    const scope = await this.numberOn(connection);
    const add = [...added.values()].map((entry) => entry.definition);
    // A call of a new tool can arrive together with the reply.
    added.forEach((entry, key) => this.#tools.set(key, entry));
    try {
      await connection.request({ type: "scope", scope, change: { remove, add } });
    } catch (error) {
      added.forEach((_, key) => this.#tools.delete(key));
      throw error;
    }
    const [removed, firstNew] = [new Set(remove), added.keys().next().value ?? Infinity];
    for (const [key, { name }] of this.#tools) if (key < firstNew && removed.has(name)) this.#tools.delete(key);
  }

  /** @internal */
  async numberOn(connection: Connection): Promise<number> {
    const parent = await this.#parent?.numberOn(connection);
    const own = (number: number) => (this.#parent ? number : 0);
    const { number, defined } = this.#handle.on(connection, (number) => {
      const add = [...this.#tools.values()].map((entry) => entry.definition);
      return connection.request({ type: "scope", scope: own(number), parent, change: { ...this.#rules, add } });
    });
    await defined;
    return own(number);
  }

  /** @internal */
  findTool(key: number): NamedTool | undefined {
    return this.#tools.get(key) ?? this.#parent?.findTool(key);
  }

  /** @internal */
  toolNamed(name: string): Tools[string] | undefined {
    return [...this.#tools.values()].findLast((entry) => entry.name === name)?.tool ?? this.#parent?.toolNamed(name);
  }
}
