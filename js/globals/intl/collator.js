const { compare } = require("../native");
const { resolveLocale, resolvedTag, service } = require("./locales.js");
const { choice, memoize, stringReceiver, unsupported } = require("./options.js");

/** The orders besides the default, and the language that has each. */
const COLLATIONS = new Map(Object.entries({ phonebk: "de", trad: "es", pinyin: "zh", stroke: "zh", zhuyin: "zh" }));

/** @type {(locales: unknown, options?: import("./options.js").Options) => { resolved: object, key: string }} */
function resolve(locales, options = {}) {
  const locale = resolveLocale(locales);
  const { tag, keywords, facts } = locale;
  const collation = `${options.collation ?? keywords.co ?? "default"}`;
  if (collation !== "default" && COLLATIONS.get(collation) !== tag.split("-")[0]) {
    throw unsupported(`The collation "${collation}" of "${tag}"`, "its default");
  }
  const usage = choice(options, "usage", ["sort"], "sort", ["search"]);
  const sensitivity = choice(options, "sensitivity", ["base", "accent", "case", "variant"], "variant");
  const ignorePunctuation = Boolean(options.ignorePunctuation ?? facts.ignorePunctuation === "true");
  const numeric = Boolean(options.numeric ?? keywords.kn === "true");
  const caseFirst = choice(options, "caseFirst", ["upper", "lower", "false"], keywords.kf ?? facts.caseFirst);

  const effective = { co: collation, kf: caseFirst, kn: numeric };
  const full = `${tag}-u${collation === "default" ? "" : `-co-${collation}`}-kf-${caseFirst}-kn-${numeric}`;
  return {
    resolved: {
      locale: resolvedTag({ ...locale, tag: facts.collator }, effective),
      usage,
      sensitivity,
      ignorePunctuation,
      collation,
      numeric,
      caseFirst,
    },
    key: JSON.stringify({ locale: full, sensitivity, ignorePunctuation }),
  };
}

const settingsFor = memoize(resolve);
const DEFAULT_KEY = resolve(undefined).key;

class Collator {
  #settings;
  /** @type {(left: unknown, right: unknown) => number} */
  #compare;

  /** @param {unknown} [locales] @param {import("./options.js").Options} [options] */
  constructor(locales, options) {
    const { key } = (this.#settings = settingsFor(locales, options));
    this.#compare = (left, right) => compare(key, left, right);
  }

  get compare() {
    return this.#compare;
  }

  resolvedOptions() {
    return { ...this.#settings.resolved };
  }
}

/** @type {(this: string, other: unknown, locales?: unknown, options?: import("./options.js").Options) => number} */
function localeCompare(other, locales, options) {
  const text = typeof this === "string" ? this : stringReceiver(this, "localeCompare");
  const key = locales === undefined && options === undefined ? DEFAULT_KEY : settingsFor(locales, options).key;
  return compare(key, text, other);
}

module.exports = { Collator: service(Collator), localeCompare };
