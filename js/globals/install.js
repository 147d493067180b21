// Every waiting worker holds this file, source and all: keep it small.

/** @param {typeof import("./native")} native */
module.exports = (native) => {
  /** @type {Record<string, any>} */
  const loaded = { native, lazy: { lazily } };

  /** @param {string} path */
  function load(path) {
    const name = path.slice(path.lastIndexOf("/") + 1);
    if (!loaded[name]) {
      const file = { exports: {} };
      native.compile(name)(file, load);
      loaded[name] = file.exports;
    }
    return loaded[name];
  }

  /** @type {(target: object, name: string, value: unknown) => unknown} */
  function settle(target, name, value) {
    Reflect.defineProperty(target, name, { value, writable: true, configurable: true });
    return value;
  }

  /** @type {typeof import("./lazy").lazily} */
  function lazily(owner, file, names) {
    for (const name of names) {
      Object.defineProperty(owner, name, {
        configurable: true,
        get: () => settle(owner, name, load(file)[name]),
        set(value) {
          settle(this, name, value);
        },
      });
    }
  }

  lazily(globalThis, "abort.js", ["AbortController", "AbortSignal"]);
  lazily(globalThis, "buffer.js", ["Buffer"]);
  lazily(globalThis, "clone.js", ["structuredClone"]);
  lazily(globalThis, "crypto.js", ["crypto"]);
  lazily(globalThis, "encoding.js", ["TextDecoder", "TextEncoder"]);
  lazily(globalThis, "events.js", ["CustomEvent", "Event", "EventTarget"]);
  lazily(globalThis, "search-params.js", ["URLSearchParams"]);
  lazily(globalThis, "url.js", ["URL"]);
  settle(globalThis, "global", globalThis);
  Date.parse = native.parseDate;

  if ("fromLocalClock" in native) {
    const setters = ["setFullYear", "setMonth", "setDate", "setHours", "setMinutes", "setSeconds", "setMilliseconds"];
    lazily(Date.prototype, "local-time.js", setters);
    globalThis.Date = new Proxy(Date, {
      construct: (type, values, target) =>
        Reflect.construct(type, values.length < 2 ? values : [load("local-time.js").localTime(values)], target),
    });
  }

  function get() {
    throw new TypeError("RegExp.$1 and the like are not available; use the array that exec or match returns");
  }
  for (const name of [...Array.from("123456789&", (key) => `$${key}`), "lastMatch"])
    Object.defineProperty(RegExp, name, { get, configurable: true });

  const hasIntl = "localeLine" in native;
  /** @type {typeof lazily} */
  const intl = (owner, file, names) => lazily(owner, hasIntl ? file : "without-intl.js", names);
  intl(globalThis, "intl.js", ["Intl"]);
  intl(Number.prototype, "number-format.js", ["toLocaleString"]);
  intl(BigInt.prototype, "number-format.js", ["toLocaleString"]);
  intl(Array.prototype, "arrays.js", ["toLocaleString"]);
  intl(Object.getPrototypeOf(Int8Array.prototype), "arrays.js", ["toLocaleString"]);
  intl(Date.prototype, "date-time-format.js", ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]);
  intl(String.prototype, "collator.js", ["localeCompare"]);
  intl(String.prototype, "words.js", ["toLocaleLowerCase", "toLocaleUpperCase"]);
  if (hasIntl) lazily(Date.prototype, "date-strings.js", ["toString", "toTimeString"]);
};
