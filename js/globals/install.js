// Every waiting worker holds this file, source and all: keep it small.

/** @param {typeof import("./native")} native */
module.exports = (native) => {
  /** @type {Record<string, any>} */
  const loaded = { "./native": native };

  /** @param {string} path */
  function load(path) {
    if (!loaded[path]) {
      const file = { exports: {} };
      native.compile(path.slice(2))(file, load);
      loaded[path] = file.exports;
    }
    return loaded[path];
  }

  /** @type {(owner: object, file: string, names: string[]) => void} */
  function lazily(owner, file, names) {
    for (const name of names) {
      /** @type {(target: object, value: unknown) => unknown} */
      const settle = (target, value) => {
        Reflect.defineProperty(target, name, { value, writable: true, configurable: true });
        return value;
      };
      Object.defineProperty(owner, name, {
        configurable: true,
        get: () => settle(owner, load(file)[name]),
        set(value) {
          settle(this, value);
        },
      });
    }
  }

  lazily(globalThis, "./abort.js", ["AbortController", "AbortSignal"]);
  lazily(globalThis, "./buffer.js", ["Buffer"]);
  lazily(globalThis, "./clone.js", ["structuredClone"]);
  lazily(globalThis, "./crypto.js", ["crypto"]);
  lazily(globalThis, "./encoding.js", ["TextDecoder", "TextEncoder"]);
  lazily(globalThis, "./events.js", ["CustomEvent", "Event", "EventTarget"]);
  lazily(globalThis, "./search-params.js", ["URLSearchParams"]);
  lazily(globalThis, "./url.js", ["URL"]);
  Object.defineProperty(globalThis, "global", { value: globalThis, writable: true, configurable: true });
  Date.parse = native.parseDate;
};
