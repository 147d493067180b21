// Installs the globals and methods of `js/globals/`. A file there is compiled when a program first uses it.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { apply, defineProperty } = Reflect;
    /** @type {Record<string, any>} */
    const loaded = { __proto__: null, native, lazy: { lazily } };

    /** @param {string} path */
    function load(path) {
      const name = path in loaded ? path : path.slice(path.lastIndexOf("/") + 1);
      if (!loaded[name]) {
        const file = { exports: {} };
        native.compile(name)(file, load);
        loaded[name] = file.exports;
      }
      return loaded[name];
    }

    /** @type {(target: object, name: string, value: unknown) => unknown} */
    function setValue(target, name, value) {
      defineProperty(target, name, { value, writable: true, configurable: true });
      return value;
    }

    /** @type {typeof import("../globals/lazy").lazily} */
    function lazily(owner, file, names) {
      for (const name of names) {
        defineProperty(owner, name, {
          configurable: true,
          get: () => setValue(owner, name, load(file)[name]),
          set(value) {
            setValue(this, name, value);
          },
        });
      }
    }

    /**
     * Replaces standard methods with those that `file` exports. `check` is a built-in that throws for a wrong receiver.
     * @type {(prototype: object, file: string, names: string[], check?: Function) => void}
     */
    function replaceMethods(prototype, file, names, check) {
      for (const name of names) {
        /** @type {Function | undefined} */
        let method;
        bridge.replace(prototype, {
          /** @param {unknown[]} args */
          [name](...args) {
            if (check) apply(check, this, []);
            return apply((method ??= load(file)[name]), this, args);
          },
        });
      }
    }

    lazily(globalThis, "abort.js", ["AbortController", "AbortSignal"]);
    lazily(globalThis, "buffer.js", ["Buffer"]);
    lazily(globalThis, "clone.js", ["structuredClone"]);
    lazily(globalThis, "crypto.js", ["crypto"]);
    lazily(globalThis, "csv.js", ["CSV"]);
    lazily(globalThis, "encoding.js", ["TextDecoder", "TextEncoder"]);
    lazily(globalThis, "events.js", ["CustomEvent", "Event", "EventTarget"]);
    lazily(globalThis, "search-params.js", ["URLSearchParams"]);
    lazily(globalThis, "url.js", ["URL"]);
    lazily(globalThis, "yaml.js", ["YAML"]);
    setValue(globalThis, "global", globalThis);

    replaceMethods(Date.prototype, "local-time.js", ["toString", "toDateString", "toTimeString"]);
    if (!native.isLocalOffsetFixed) {
      const units = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"];
      const setters = units.map((unit) => `set${unit}`);
      replaceMethods(Date.prototype, "local-time.js", setters);
    }

    function get() {
      throw new TypeError("RegExp.$1 and the like are not available; use the array that exec or match returns");
    }
    for (const name of [...Array.from("123456789&", (key) => `$${key}`), "lastMatch"])
      defineProperty(RegExp, name, { get, configurable: true });

    /** @param {string} file */
    const intl = (file) => ("localeLine" in native ? file : "without-intl.js");
    const typedArrayPrototype = Object.getPrototypeOf(Int8Array.prototype);
    const dateMethods = ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"];
    lazily(globalThis, intl("intl.js"), ["Intl"]);
    replaceMethods(Number.prototype, intl("number-format.js"), ["toLocaleString"], Number.prototype.valueOf);
    replaceMethods(BigInt.prototype, intl("number-format.js"), ["toLocaleString"], BigInt.prototype.valueOf);
    replaceMethods(Array.prototype, intl("arrays.js"), ["toLocaleString"]);
    replaceMethods(typedArrayPrototype, intl("arrays.js"), ["toLocaleString"], typedArrayPrototype.keys);
    replaceMethods(Date.prototype, intl("date-time-format.js"), dateMethods);
    replaceMethods(String.prototype, intl("words.js"), ["toLocaleLowerCase", "toLocaleUpperCase"]);
    const { compare } = native;
    bridge.replace(String.prototype, {
      /** @type {(this: unknown, other: unknown, locales?: unknown, options?: unknown) => number} */
      localeCompare(other, locales, options) {
        // Sorting by name is common, and needs none of the code that resolves options.
        const isDefault = locales === undefined && options === undefined && typeof this === "string";
        if (isDefault && compare) return compare(undefined, this, other);
        return apply(load(intl("collator.js")).localeCompare, this, [other, locales, options]);
      },
    });
  }
);
