// Chooses a locale, and reads its table.
//
// `locales.tsv` has one line for each locale: its tag, the tag of its parent, and then `key=value` pairs ("facts").
// They hold the patterns, symbols and names that ICU4X lacks, or in which it differs from Node.
// `tests/interop/globals/locales.mjs` writes the file.

const native = require("../native");
const { unsupported } = require("./options.js");

/**
 * @typedef {object} Locale
 * @property {string} tag The language tag without its `-u-` keywords.
 * @property {Record<string, string>} keywords The tag's settings after `-u-`, such as `nu` for the digits.
 * @property {Record<string, string>} facts
 */

const DEFAULT_LOCALE = "en-US";
/** A well-formed tag that no locale has, such as "default". */
const NO_LANGUAGE = /^(und|[a-z]{5,8})$/i;

/** @type {Map<string, Record<string, string>>} */
const factsByTag = new Map();

/** @type {(tag: string) => Record<string, string> | undefined} */
function factsOf(tag) {
  const line = factsByTag.has(tag) ? undefined : native.localeLine(tag);
  if (line !== undefined) {
    const [parent, ...own] = line.split("\t");
    factsByTag.set(tag, { ...(parent && factsOf(parent)), ...Object.fromEntries(own.map((fact) => fact.split("="))) });
  }
  return factsByTag.get(tag);
}

/** @param {any} locales */
function canonicalLocales(locales = []) {
  const tags = Array.from(typeof locales === "string" ? [locales] : locales, (tag) => {
    if (typeof tag !== "string") throw new TypeError("A locale must be a string");
    const normal = NO_LANGUAGE.test(tag) ? tag.toLowerCase() : native.normalizeLocale(tag);
    if (normal) return normal.replace(/^([a-z]+)-UK\b/, "$1-GB");
    throw new RangeError(`Incorrect locale information provided: "${tag}" is not a tag such as "en-US"`);
  });
  return [...new Set(tags)];
}

/** @type {(requested: string) => Locale | undefined} */
function lookUp(requested) {
  const extension = /-u((?:-\w{2,})+)/.exec(requested)?.[1] ?? "";
  const pairs = Array.from(extension.matchAll(/-(\w\w)\b((?:-\w{3,})*)/g), ([, key, value]) => [
    key,
    value.slice(1) || "true",
  ]);
  for (const subtags = requested.split("-"); subtags.length > 0; subtags.pop()) {
    const tag = subtags.join("-");
    const facts = factsOf(tag);
    if (facts) return { tag, facts, keywords: Object.fromEntries(pairs) };
  }
  return undefined;
}

/** @param {unknown} locales */
function resolveLocale(locales) {
  const requested = canonicalLocales(locales).find((tag) => !NO_LANGUAGE.test(tag)) ?? DEFAULT_LOCALE;
  const locale = lookUp(requested);
  if (!locale) throw unsupported(`The locale "${requested}"`, `another, such as "${DEFAULT_LOCALE}"`);
  return locale;
}

/**
 * The tag for `resolvedOptions`, which keeps only the `-u-` keywords that took effect.
 * @param {Locale} locale
 * @param {Record<string, unknown>} effective
 */
function resolvedTag({ tag, keywords }, effective) {
  const kept = Object.keys(keywords).filter((key) => keywords[key] === `${effective[key]}`);
  return [
    tag,
    ...(kept.length > 0 ? ["u"] : []),
    ...kept.map((key) => `${key}-${keywords[key]}`.replace(/-true$/, "")),
  ].join("-");
}

/** @type {(locale: Locale, options: import("./options.js").Options) => string} */
function numberingSystemOf({ facts, keywords }, options) {
  const system = `${options.numberingSystem ?? keywords.nu ?? facts.numbers}`;
  if (system === "latn" || system === facts.numbers) return system;
  throw unsupported(`The numberingSystem "${system}"`, `"latn" or the locale's own`);
}

/**
 * Gives an `Intl` class its tag and `supportedLocalesOf`, and lets it be called without `new`.
 * @template {new (...values: any[]) => object} Class
 * @param {Class} type
 */
function service(type) {
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: `Intl.${type.name}`, configurable: true });
  Object.assign(type, {
    supportedLocalesOf: (/** @type {unknown} */ locales) => canonicalLocales(locales).filter(lookUp),
  });
  return new Proxy(type, { apply: (_type, _this, values) => new type(...values) });
}

module.exports = { canonicalLocales, numberingSystemOf, resolveLocale, resolvedTag, service };
