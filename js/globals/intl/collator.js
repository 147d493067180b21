const { compare } = require("../native");
const { resolveLocale, resolvedTag, service } = require("./locales.js");
const { choice, memoize, stringReceiver, unsupported } = require("./options.js");

/** The supported collations besides the default, each with its language. */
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
  return compare(settingsFor(locales, options).key, stringReceiver(this, "localeCompare"), other);
}

module.exports = { Collator: service(Collator), localeCompare };
