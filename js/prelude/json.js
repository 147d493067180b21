// `JSON.parse`, which records the integers that it rounds, and `JSON.stringify`, which writes bigints.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { apply, deleteProperty, set } = Reflect;
    const { parse, stringify, rawJSON } = /** @type {JSON & { rawJSON(text: string): unknown }} */ (JSON);
    const { abs } = Math;
    const { MAX_SAFE_INTEGER } = Number;
    const bigintPrototype = BigInt.prototype;
    const QUOTED_LENGTH = 200;

    /** @type {(reviver: Function) => (key: string, value: any, context?: any) => unknown} */
    const notingRounding = (reviver) =>
      /** @this {unknown} */
      function (key, value, context) {
        const revived = apply(reviver, this, [key, value, context]);
        // A large integer counts as rounded unless the reviver has kept its original digits, for example as a bigint.
        const isLong = typeof value === "number" && abs(value) > MAX_SAFE_INTEGER && context.source;
        if (isLong && (revived === value || (typeof revived !== "object" && `${revived}` !== context.source))) {
          native.noteNumber(context.source);
        }
        return revived;
      };

    /** @param {any} given */
    function alreadyParsed(given) {
      if (given instanceof Promise) return "JSON.parse was given a Promise: await it first";
      const field = Object.keys(given).find((key) => typeof given[key] === "string" && /^\s*[[{]/.test(given[key]));
      const advice = field ? `parse its field ${stringify(field)} instead` : "use it as it is";
      return `JSON.parse was given an object: the value is already parsed, so ${advice}`;
    }

    /**
     * Parses with QuickJS, and adds the start of a string that is not JSON to the error. `src/program/explain` looks
     * for these words.
     * @type {(text: string, given: unknown) => unknown}
     */
    function parseOrQuote(text, given) {
      try {
        return parse(text);
      } catch (error) {
        if (error instanceof SyntaxError && typeof given === "string") {
          const more = text.length > QUOTED_LENGTH ? "…" : "";
          error.message += `; JSON.parse was given ${stringify(text.slice(0, QUOTED_LENGTH))}${more}`;
        }
        throw error;
      }
    }

    /** @this {bigint} */
    function toJSON() {
      return rawJSON(`${this}`);
    }

    /** @type {(replacer: Function) => (key: string, value: unknown) => unknown} */
    const writingBigints = (replacer) =>
      /** @this {unknown} */
      function (key, value) {
        const replaced = apply(replacer, this, [key, value]);
        return typeof replaced === "bigint" ? rawJSON(`${replaced}`) : replaced;
      };

    bridge.replace(JSON, {
      /** @type {(given: unknown, reviver?: unknown) => unknown} */
      parse(given, reviver) {
        const text = `${given}`;
        bridge.noteParsed(text);
        if (typeof given === "object" && text.startsWith("[object ")) throw new SyntaxError(alreadyParsed(given));
        if (typeof reviver === "function") {
          try {
            return parse(text, notingRounding(reviver));
          } catch (error) {
            // A syntax error is thrown again here with the start of the text. If the text is valid, the reviver threw.
            parseOrQuote(text, given);
            throw error;
          }
        }
        const value = native.parseJson(text);
        // The faster Rust decoder gives `undefined` for invalid or very deep text, which is left to QuickJS.
        return value === undefined ? parseOrQuote(text, given) : value;
      },

      /** @type {(value: unknown, replacer?: any, space?: any) => string} */
      stringify(value, replacer, space) {
        if (typeof replacer === "function") return stringify(value, writingBigints(replacer), space);
        if ("toJSON" in bigintPrototype) return stringify(value, replacer, space);
        // Bigints get a `toJSON` only during this call, because a permanent one would hide bigints from replacers.
        set(bigintPrototype, "toJSON", toJSON);
        try {
          return stringify(value, replacer, space);
        } finally {
          deleteProperty(bigintPrototype, "toJSON");
        }
      },
    });
  }
);
