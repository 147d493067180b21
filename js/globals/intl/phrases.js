// Formats lists and relative times without ICU4X, whose data for them would cost every worker memory and start-up time.

const { resolveLocale, service } = require("./locales.js");
const { NumberFormat } = require("./number-format.js");
const { choice } = require("./options.js");
const { PluralRules } = require("./words.js");

/** @typedef {import("./options.js").Options} Options */
/** @typedef {import("../native").Part} Part */

const STYLES = ["long", "short", "narrow"];
const UNIT = /^(second|minute|hour|day|week|month|quarter|year)s?$/;

/**
 * Some languages change the word for "and" or "or" to suit the word that follows it.
 * @type {Record<string, [string, RegExp, string][]>}
 */
const CONJUNCTION_CHANGES = {
  es: [
    [" y ", /^(i|hi(?![ae]))/i, " e "],
    [" o ", /^(h?o|8|11( |$))/i, " u "],
  ],
  he: [[" ו", /^\P{Script=Hebrew}/u, " ו-"]],
};

/** @type {(value: string) => Part[]} */
const literal = (value) => (value ? [{ type: "literal", value }] : []);

/** @param {Part[]} parts */
const textOf = (parts) => parts.map((part) => part.value).join("");

class ListFormat {
  #resolved;
  #separators;
  #changes;

  /** @param {unknown} [locales] @param {Options} [options] */
  constructor(locales, options = {}) {
    const { tag, facts } = resolveLocale(locales);
    const type = choice(options, "type", ["conjunction", "disjunction", "unit"], "conjunction");
    const style = choice(options, "style", STYLES, "long");
    this.#resolved = { locale: tag, type, style };
    this.#separators = facts[`${style} ${type}`].split("|");
    this.#changes = CONJUNCTION_CHANGES[tag.split("-")[0]] ?? [];
  }

  /** @param {Iterable<string>} [list] */
  format(list) {
    return textOf(this.formatToParts(list));
  }

  /** @param {Iterable<string>} [list] */
  formatToParts(list = []) {
    const [only, first, middle, last] = this.#separators;
    return [...list].flatMap((value, index, { length }) => {
      if (typeof value !== "string") throw new TypeError("Intl.ListFormat takes only strings");
      let separator = index === 0 ? "" : index === 1 ? first : middle;
      if (index > 0 && index === length - 1) {
        separator = length === 2 ? only : last;
        separator =
          this.#changes.find(([usual, before]) => usual === separator && before.test(value))?.[2] ?? separator;
      }
      return [...literal(separator), { type: "element", value }];
    });
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}

class RelativeTimeFormat {
  #resolved;
  #facts;
  #numbers;
  #plurals;

  /** @param {unknown} [locales] @param {Options} [options] */
  constructor(locales, options = {}) {
    this.#facts = resolveLocale(locales).facts;
    this.#numbers = new NumberFormat(locales, { numberingSystem: options.numberingSystem, roundingMode: "halfEven" });
    this.#plurals = new PluralRules(locales);
    const { locale, numberingSystem } = this.#numbers.resolvedOptions();
    const style = choice(options, "style", STYLES, "long");
    this.#resolved = {
      locale,
      style,
      numeric: choice(options, "numeric", ["always", "auto"], "always"),
      numberingSystem,
    };
  }

  /** @type {(value: unknown, unit: string) => string} */
  format(value, unit) {
    return textOf(this.formatToParts(value, unit));
  }

  /** @type {(value: unknown, units: string) => Part[]} */
  formatToParts(value, units) {
    const amount = Number(value);
    const unit = UNIT.exec(units)?.[1];
    if (!Number.isFinite(amount)) throw new RangeError(`Intl.RelativeTimeFormat needs a finite number, not ${value}`);
    if (!unit) throw new RangeError(`Invalid unit argument for format() '${units}'`);
    const cases = Object.fromEntries(
      this.#facts[`${this.#resolved.style} ${unit}`].split("|").map((pair) => pair.split(/:(.*)/)),
    );
    // Like Node, use a word such as "tomorrow" for any amount within 0.005 of a whole number.
    const word = this.#resolved.numeric === "auto" && cases[Math.round(amount * 100) / 100];
    if (word) return literal(word);

    const sign = amount < 0 || Object.is(amount, -0) ? "-" : "+";
    const [before, after] = (cases[sign + this.#plurals.select(amount)] ?? cases[`${sign}other`]).split("#");
    const digits = after === undefined ? [] : this.#numbers.formatToParts(Math.abs(amount));
    return [...literal(before), ...digits.map((part) => ({ ...part, unit })), ...literal(after)];
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}

module.exports = { ListFormat: service(ListFormat), RelativeTimeFormat: service(RelativeTimeFormat) };
