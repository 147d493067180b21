const { lazily } = require("../lazy");
const { canonicalLocales } = require("./locales.js");
const { unsupported } = require("./options.js");

const Intl = { getCanonicalLocales: canonicalLocales, [Symbol.toStringTag]: "Intl" };

lazily(Intl, "collator.js", ["Collator"]);
lazily(Intl, "date-time-format.js", ["DateTimeFormat"]);
lazily(Intl, "number-format.js", ["NumberFormat"]);
lazily(Intl, "words.js", ["PluralRules", "Segmenter"]);
lazily(Intl, "phrases.js", ["ListFormat", "RelativeTimeFormat"]);

for (const name of ["DisplayNames", "DurationFormat", "Locale", "supportedValuesOf"]) {
  // With an arrow function, `new Intl.Locale()` would throw "not a constructor" and not this message.
  function refuse() {
    throw unsupported(`Intl.${name}`, "plain strings and a table of your own");
  }
  Object.defineProperty(Intl, name, { value: refuse, writable: true, configurable: true });
}

module.exports = { Intl };
