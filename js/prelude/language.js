// Lets the usual built-ins take a spread of any length. `src/program` rewrites such calls to use `spread`.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { apply } = Reflect;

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
