// Plurals, graphemes and letter case.

const native = require("../native");
const { decimalText, resolveDigits } = require("./digits.js");
const { canonicalLocales, resolveLocale, service } = require("./locales.js");
const { choice, stringReceiver, unsupported } = require("./options.js");

/** @typedef {import("./options.js").Options} Options */

class PluralRules {
  #locale;
  #type;
  #digits;
  #rounding;

  /** @param {unknown} [locales] @param {Options} [options] */
  constructor(locales, options = {}) {
    this.#locale = resolveLocale(locales).tag;
    this.#type = choice(options, "type", ["cardinal", "ordinal"], "cardinal");
    ({ digits: this.#digits, rounding: this.#rounding } = resolveDigits(options));
  }

  /** @param {unknown} value */
  select(value) {
    if (!Number.isFinite(Number(value))) return "other";
    const rounding = JSON.stringify({ ...this.#digits, ...this.#rounding });
    return native.pluralCategory(this.#locale, this.#type === "ordinal", rounding, decimalText(Number(value)));
  }

  selectRange() {
    throw unsupported("selectRange", "select");
  }

  resolvedOptions() {
    const pluralCategories = native.pluralCategories(this.#locale, this.#type === "ordinal");
    return { locale: this.#locale, type: this.#type, ...this.#digits, pluralCategories, ...this.#rounding };
  }
}

class Segmenter {
  #resolved;

  /** @param {unknown} [locales] @param {Options} [options] */
  constructor(locales, options = {}) {
    const granularity = choice(options, "granularity", ["grapheme"], "grapheme", ["word", "sentence"]);
    this.#resolved = { locale: resolveLocale(locales).tag, granularity };
  }

  /** @param {unknown} text */
  segment(text) {
    const input = `${text}`;
    const ends = native.graphemeEnds(input);
    /** @param {number} at */
    const segmentAt = (at) => ({ segment: input.slice(ends[at - 1], ends[at]), index: ends[at - 1] ?? 0, input });
    return {
      containing: (index = 0) =>
        index >= 0 && index < input.length ? segmentAt(ends.findIndex((end) => end > index)) : undefined,
      [Symbol.iterator]: () => ends.keys().map(segmentAt),
    };
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}

/** @type {(upper: boolean) => (this: string, locales?: unknown) => string} */
const caseChanger = (upper) =>
  function (locales) {
    const text = stringReceiver(this, upper ? "toLocaleUpperCase" : "toLocaleLowerCase");
    const language = locales === undefined ? undefined : canonicalLocales(locales)[0]?.split("-")[0];
    // Only these languages have case rules that differ from Unicode's default.
    if (language && ["az", "el", "lt", "tr"].includes(language)) return native.changeCase(language, upper, text);
    return upper ? text.toUpperCase() : text.toLowerCase();
  };

module.exports = {
  PluralRules: service(PluralRules),
  Segmenter: service(Segmenter),
  toLocaleLowerCase: caseChanger(false),
  toLocaleUpperCase: caseChanger(true),
};
