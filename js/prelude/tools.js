// `tools` and `ToolCallError`. A proxy binds each tool on first use, so a large catalog does not slow a run.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { Error, Promise } = globalThis;
    const { captureStackTrace } = /** @type {any} */ (Error);
    const { defineProperty, setPrototypeOf } = Object;
    const { call: send } = native;

    class ToolCallError extends Error {}
    const unset = () => {};
    bridge.define(ToolCallError.prototype, { name: "ToolCallError" });

    /**
     * @typedef {object} Pending
     * @property {string} tool
     * @property {string} stack where the call was made, for its error
     * @property {unknown} staged a decoded result that the host is still validating
     * @property {(value: unknown) => void} resolve
     * @property {(error: Error) => void} reject
     */
    /** @type {Pending[]} by the number of the call */
    const pending = setPrototypeOf([], null);

    /** @type {(call: Pending, failure: CallFailure) => Error} */
    function toError({ tool: toolName, stack }, failure) {
      const error = new Error();
      /** @type {(key: string, value: unknown) => void} */
      const field = (key, value) => {
        const descriptor = { __proto__: null, value, writable: true, enumerable: true, configurable: true };
        if (value !== undefined) defineProperty(error, key, descriptor);
      };
      field("toolName", toolName);
      field("code", failure.code);
      field("message", failure.message);
      field("data", failure.data);
      bridge.setStack(error, stack);
      return setPrototypeOf(error, ToolCallError.prototype);
    }

    /** @type {(tool: string, raw: boolean) => (args?: unknown) => Promise<unknown>} */
    function binding(tool, raw) {
      return function callTool(/** @type {unknown} */ args = {}) {
        /** @type {Pending} */
        const entry = { tool, stack: "", staged: undefined, resolve: unset, reject: unset };
        captureStackTrace(entry, callTool);
        return new Promise((resolve, reject) => {
          const call = send(tool, args, raw);
          if (typeof call === "string") {
            throw toError(entry, { code: "INVALID_ARGS", message: `invalid arguments for ${tool}: ${call}` });
          }
          entry.resolve = resolve;
          entry.reject = reject;
          pending[call] = entry;
          bridge.waiting++;
        });
      };
    }

    /** @param {number} call */
    function take(call) {
      const entry = pending[call];
      pending[call] = /** @type {never} */ (undefined);
      bridge.waiting--;
      return entry;
    }

    const tooDeep = { code: "INVALID_OUTPUT", message: "the tool finished, but its result is nested too deeply" };
    bridge.stage = (call, value) => void (pending[call].staged = value);
    bridge.resolve = (call, value = pending[call].staged) => {
      if (value === undefined) return bridge.reject(call);
      if (typeof value === "string") bridge.noteReturned(value);
      take(call).resolve(value);
    };
    bridge.reject = (call, failure = tooDeep) => {
      const entry = take(call);
      entry.reject(toError(entry, failure));
    };

    /** @type {Record<string | symbol, unknown>} */
    const bound = Object.create(null);
    // `await`, `JSON.stringify` and others read these names from any object, so they are bound only if such a tool exists.
    const probed = { __proto__: Object.prototype, then: undefined, toJSON: undefined };

    /** @param {string | symbol} name */
    function bind(name) {
      if (typeof name === "symbol" || (name in probed && !native.hasTool(name))) return Reflect.get(probed, name);
      // Start watching for a missing `await` now, so that a mistake in the first call's arguments is seen too.
      bridge.watchReads();
      const tool = binding(name, false);
      defineProperty(tool, "name", { value: name });
      defineProperty(tool, "raw", { value: binding(name, true) });
      return (bound[name] = tool);
    }

    /** @param {string | symbol} name */
    const exists = (name) => typeof name === "string" && native.hasTool(name);
    /** @type {Set<string | symbol>} the names just listed, so that `Object.keys` need not ask the host about each */
    let listed = new Set();

    const tools = new Proxy(
      {},
      {
        // @ts-expect-error: a handler must not inherit traps from a tampered `Object.prototype`.
        __proto__: null,
        get: (_, name) => bound[name] ?? bind(name),
        has: (_, name) => exists(name),
        ownKeys: () => [...(listed = new Set(native.toolNames()))],
        getOwnPropertyDescriptor: (_, name) =>
          listed.delete(name) || exists(name)
            ? { value: bound[name] ?? bind(name), writable: true, enumerable: true, configurable: true }
            : undefined,
        set: (_, name, value) => ((bound[name] = value), true),
        preventExtensions: () => false,
      },
    );

    bridge.define(globalThis, { tools, ToolCallError });
    bridge.define(bridge.host, { tools, ToolCallError });
  }
);
