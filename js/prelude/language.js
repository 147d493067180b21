// Where plain QuickJS would fail an ordinary program, or explain a slip badly.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { apply, get } = Reflect;
    const { parse, rawJSON } = /** @type {JSON & { rawJSON(text: string): unknown }} */ (JSON);

    bridge.define(BigInt.prototype, {
      /** Lets a 64-bit id through `JSON.stringify` digit for digit. */
      toJSON() {
        return rawJSON(`${this}`);
      },
    });

    bridge.define(JSON, {
      /** @type {(text: string, reviver?: (key: string, value: unknown) => unknown) => unknown} */
      parse(text, reviver) {
        try {
          return parse(text, reviver);
        } catch (error) {
          if (typeof text !== "object" || !(error instanceof SyntaxError)) throw error;
        }
        const given = Object(text);
        if (given instanceof Promise) throw new SyntaxError("JSON.parse was given a Promise: await it first");
        const field = Object.keys(given).find((key) => typeof given[key] === "string" && /^\s*[[{]/.test(given[key]));
        const advice = field ? `parse its field ${JSON.stringify(field)} instead` : "use it as it is";
        throw new SyntaxError(`JSON.parse was given an object: the value is already parsed, so ${advice}`);
      },
    });

    // A forgotten `await` often raises no error: the promise turns into `{}`, and its fields into `undefined`.
    bridge.define(Promise.prototype, { toJSON: () => "[Promise (missing await?)]" });
    /** @type {string | undefined} */
    let fieldOfPromise;
    /** @type {ProxyHandler<object> & { __proto__: null }} */
    const noteAbsentFields = {
      __proto__: null,
      get(target, key, promise) {
        if (typeof key === "string" && !(key in target)) fieldOfPromise ??= key;
        return get(target, key, promise);
      },
    };
    Object.setPrototypeOf(Promise.prototype, new Proxy({}, noteAbsentFields));
    bridge.printHints = () => {
      if (fieldOfPromise !== undefined)
        native.print("Hint: %j was read from a promise. Is an `await` missing?", fieldOfPromise);
    };

    /** QuickJS takes at most 65,535 arguments. */
    const CHUNK = 60000;
    const { concat, push, splice, unshift } = Array.prototype;
    const { max, min, hypot } = Math;
    const { fromCharCode, fromCodePoint } = String;

    /**
     * Does what `fn.apply(target, args)` would do if there were no limit, for the built-ins that get long spreads.
     * @type {(fn: Function, target: any, args: any) => unknown}
     */
    function spread(fn, target, args) {
      if (!(args?.length > CHUNK)) return apply(fn, target, args ?? []);
      /** @param {unknown[]} values */
      const chunks = (values) =>
        Array.from({ length: Math.ceil(values.length / CHUNK) }, (_, i) => values.slice(i * CHUNK, (i + 1) * CHUNK));
      const values = Array.from(args);
      const results = () => chunks(values).map((chunk) => apply(fn, target, chunk));
      if (fn === max || fn === min || fn === hypot) return apply(fn, target, results());
      if (fn === fromCharCode || fn === fromCodePoint) return results().join("");
      if (fn === push) return results().pop();
      if (fn === concat) return chunks(values).reduce((all, chunk) => apply(concat, all, chunk), target);
      if (fn === unshift) return chunks(values).reduceRight((_, chunk) => apply(unshift, target, chunk), 0);
      if (fn === splice) {
        const start = Math.trunc(Number(values[0])) || 0;
        const at = start < 0 ? max(target.length + start, 0) : min(start, target.length);
        const removed = apply(splice, target, [at, values[1]]);
        chunks(values.slice(2)).forEach((chunk, i) => apply(splice, target, [at + i * CHUNK, 0, ...chunk]));
        return removed;
      }
      return apply(fn, target, values);
    }
    bridge.host.spread = spread;

    /** @type {Set<unknown>} */
    const variadic = new Set([concat, push, splice, unshift, max, min, hypot, fromCharCode, fromCodePoint]);
    /** Stands in for `fn` in `fn.apply(target, args)`, if `fn` is one of the built-ins that `spread` knows. */
    bridge.host.withLongApply = (/** @type {Function} */ fn) =>
      variadic.has(fn) ? { apply: spread.bind(undefined, fn) } : fn;
  }
);
