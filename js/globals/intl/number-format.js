const { formatNumber } = require("../native");
const { decimalText, resolveDigits } = require("./digits.js");
const { numberingSystemOf, resolveLocale, resolvedTag, service } = require("./locales.js");
const { choice, memoize, unsupported, withoutUndefined } = require("./options.js");

/** @typedef {import("./options.js").Options} Options */

/** @param {Options} options */
function resolveCurrency(options) {
  if (options.currency === undefined) throw new TypeError("Currency code is required with currency style.");
  if (!/^[a-z]{3}$/i.test(options.currency)) throw new RangeError(`Invalid currency code : ${options.currency}`);
  return {
    currency: `${options.currency}`.toUpperCase(),
    currencyDisplay: choice(options, "currencyDisplay", ["symbol", "narrowSymbol", "code"], "symbol", ["name"]),
    currencySign: choice(options, "currencySign", ["standard", "accounting"], "standard"),
  };
}

/** @type {(options: Options, fallback: string) => string | false} */
function resolveGrouping(options, fallback) {
  const { useGrouping = fallback } = options;
  if (typeof useGrouping === "boolean" || !useGrouping) return useGrouping ? "always" : false;
  return ["true", "false"].includes(useGrouping)
    ? fallback
    : choice(options, "useGrouping", ["min2", "auto", "always"], fallback);
}

/**
 * The text around the digits of an unsigned, a negative and a positive number, as lists of `[part type, text]`.
 * @param {Record<string, string>} facts
 * @param {string} form The name of the patterns.
 * @param {Options} resolved
 */
function affixes(facts, form, { currency, currencyDisplay }) {
  const wide = currencyDisplay === "code" ? undefined : facts[`symbol ${currency}`];
  const symbol =
    (currencyDisplay === "narrowSymbol" ? facts[`narrowSymbol ${currency}`] : undefined) ?? wide ?? currency;
  /** @param {string} sign */
  const pieces = (sign) =>
    (facts[`${form} ${sign} ${currency}`] ?? facts[`${form} ${sign}`])
      // A currency written in letters, such as CHF, is set off from the digits by a no-break space.
      .replace("{currency}{number}", /\p{S}$/u.test(symbol) ? "$&" : "{currency}{gap \xa0}{number}")
      .replace("{number}{currency}", /^\p{S}/u.test(symbol) ? "$&" : "{number}{gap \xa0}{currency}")
      .split(/[{}]/)
      .map((text, index) => {
        const [kind, shown = ""] = index % 2 ? text.split(" ") : ["literal", text];
        return [kind, kind === "currency" ? symbol : shown];
      });
  return { unsigned: pieces("0"), negative: pieces("-"), positive: pieces("+") };
}

/** @param {Record<string, string>} facts */
const latinFacts = (facts) => ({
  ...facts,
  ...Object.fromEntries(
    Object.entries(facts)
      .filter(([key]) => key.startsWith("latn "))
      .map(([key, value]) => [key.slice("latn ".length), value]),
  ),
});

const settingsFor = memoize((locales, options = {}) => {
  const locale = resolveLocale(locales);
  const numberingSystem = numberingSystemOf(locale, options);
  if (options.style === "unit")
    throw unsupported('The option style: "unit"', "a plain number followed by the unit's name");
  const style = choice(options, "style", ["decimal", "percent", "currency"], "decimal");
  const money = style === "currency" ? resolveCurrency(options) : undefined;
  const notation = choice(options, "notation", ["standard", "scientific", "engineering", "compact"], "standard");
  const compact = notation === "compact";
  const least = money && notation === "standard" ? Number(locale.facts[`digits ${money.currency}`] ?? 2) : undefined;
  const { digits, rounding } = resolveDigits(options, { least, most: least ?? (style === "percent" ? 0 : 3), compact });

  const resolved = withoutUndefined({
    locale: resolvedTag(locale, { nu: numberingSystem }),
    numberingSystem,
    style,
    ...money,
    ...digits,
    useGrouping: resolveGrouping(options, compact ? "min2" : "auto"),
    notation,
    compactDisplay: compact ? choice(options, "compactDisplay", ["short", "long"], "short") : undefined,
    signDisplay: choice(options, "signDisplay", ["auto", "never", "always", "exceptZero", "negative"], "auto"),
    ...rounding,
  });
  const facts = numberingSystem === locale.facts.numbers ? locale.facts : latinFacts(locale.facts);
  const form = money?.currencySign ?? style;
  const symbols = {
    affixes: affixes(facts, form, resolved),
    scaledAffixes: affixes(facts, money && compact ? "compact" : form, resolved),
    decimalSymbol: (money && facts["currency decimal"]) ?? facts.decimal,
    groupSymbol: (money && facts["currency group"]) ?? facts.group,
    exponentSymbol: facts.exponent,
    nanSymbol: facts.nan,
  };
  return { resolved, key: JSON.stringify({ ...resolved, ...symbols, useGrouping: resolved.useGrouping || "never" }) };
});

class NumberFormat {
  #settings;

  /** @param {unknown} [locales] @param {Options} [options] */
  constructor(locales, options) {
    this.#settings = settingsFor(locales, options);
  }

  get format() {
    return (/** @type {unknown} */ value) => formatNumber(this.#settings.key, decimalText(value), false);
  }

  /** @param {unknown} value */
  formatToParts(value) {
    return formatNumber(this.#settings.key, decimalText(value), true);
  }

  formatRange() {
    throw unsupported("formatRange", "format for each end");
  }

  resolvedOptions() {
    return { ...this.#settings.resolved };
  }
}

/** @type {(this: number | bigint, locales?: unknown, options?: Options) => string} */
function toLocaleString(locales, options) {
  return formatNumber(settingsFor(locales, options).key, decimalText(this.valueOf()), false);
}

module.exports = { NumberFormat: service(NumberFormat), toLocaleString };
