// Loads the modules that a program imports. `src/program/wrap` writes the code that calls this.

/**
 * @typedef {object} Request one `import` or `export … from`
 * @property {string} from
 * @property {[variable: string, name: string | null, mustExist: boolean][]} imports `null` is the whole module
 * @property {[exported: string, name: string | null][]} exports
 * @property {boolean} star
 *
 * @typedef {(getters: [string, () => unknown][], requests: Request[]) => Promise<void>} Link
 * @typedef {(scope: object, link: Link) => (host: object) => Promise<unknown>} Code
 *
 * @typedef {object} Module
 * @property {Record<string | symbol, unknown>} exports
 * @property {string} [file] absent for "tools" and for the program
 * @property {Code} [code] absent for "tools"
 * @property {Promise<unknown>} [running]
 * @property {Module} [waitsFor] the module that this one is loading
 */

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { host } = bridge;
    const { Error, Map, Proxy, SyntaxError } = globalThis;
    const { create, defineProperty, keys } = Object;

    const tools = /** @type {Record<string | symbol, unknown>} */ (host.tools);
    /** @type {Record<string | symbol, unknown>} */
    const named = { __proto__: null, default: tools, tools, ToolCallError: host.ToolCallError, then: undefined };
    /** @type {Map<string, Module>} */
    const modules = new Map();
    // The module "tools" also exports each tool by its name.
    modules.set("tools", { exports: new Proxy(tools, { get: (_, key) => (key in named ? named : tools)[key] }) });

    /** @param {string} name */
    function find(name) {
      const module = modules.get(name) ?? modules.get(`${name}`.replace(/^\.\/|\.m?[jt]s$/g, ""));
      if (module) return module;
      const known =
        modules.size > 1 ? `the modules are ${[...modules.keys()].join(", ")}` : 'the only module is "tools"';
      throw new Error(`cannot import "${name}": ${known}`);
    }

    /** @type {(object: object, name: string, get: () => unknown) => void} */
    const expose = (object, name, get) =>
      void defineProperty(object, name, { get, enumerable: true, configurable: true });
    /** @type {(from: Module, name: string | null) => () => unknown} */
    const reader = (from, name) => () => (name === null ? from.exports : from.exports[name]);

    /**
     * Starts a module unless it has started. Its code calls `link` before anything else.
     * @param {Module} module
     */
    function run(module) {
      const scope = create(null);
      return (module.running ??= module.code?.(scope, (getters, requests) => link(module, scope, getters, requests))(
        host,
      ));
    }

    /** @type {(module: Module, scope: object, ...rest: Parameters<Link>) => Promise<void>} */
    async function link(module, scope, getters, requests) {
      // Every name is in place before any import runs, so that modules can import each other in a circle.
      for (const [name, get] of getters) expose(module.exports, name, get);
      for (const { from, imports, exports } of requests) {
        for (const [variable, name] of imports) expose(scope, variable, reader(find(from), name));
        for (const [exported, name] of exports) expose(module.exports, exported, reader(find(from), name));
      }
      for (const request of requests) {
        const from = find(request.from);
        /** @type {Module | undefined} */
        let waiting = from;
        while (waiting && waiting !== module) waiting = waiting.waitsFor;
        if (!waiting) {
          module.waitsFor = from;
          await run(from);
          module.waitsFor = undefined;
          if (from.code) checkNames(module, from, request);
        }
        for (const name of request.star ? keys(from.exports) : []) {
          if (name !== "default" && !(name in module.exports)) expose(module.exports, name, reader(from, name));
        }
      }
    }

    /** @type {(module: Module, from: Module, request: Request) => void} */
    function checkNames(module, from, request) {
      /** @param {string | null} name */
      const isMissing = (name) => name !== null && !(name in from.exports);
      for (const [, name, mustExist] of request.imports) {
        if (!mustExist || !isMissing(name)) continue;
        const exported = keys(from.exports).join(", ") || "nothing";
        const place = module.file ? `\n  at an import in ${module.file}` : "";
        throw new SyntaxError(`the module "${request.from}" has no export "${name}"; it exports ${exported}${place}`);
      }
      // Drop a re-export that the other module lacks. The name may be a type, so only importing it is an error.
      for (const [exported, name] of request.exports) if (isMissing(name)) delete module.exports[exported];
    }

    /** @type {(list: [name: string, file: string, Code][], program: Code) => unknown} */
    host.runWithModules = (list, program) => {
      for (const [name, file, code] of list) modules.set(name, { file, code, exports: create(null) });
      return run({ code: program, exports: create(null) });
    };
    host.require = (/** @type {string} */ name) => find(name).exports;
    host.import = async (/** @type {string} */ name) => {
      const module = find(name);
      if (module.code) await run(module);
      return module.exports;
    };
    host.refuseImport = async (/** @type {string} */ message) => {
      throw new Error(message);
    };
    host.meta = { main: true };
    host.moduleMeta = { main: false };
  }
);
