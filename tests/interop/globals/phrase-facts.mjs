// How Node words lists and relative times in a locale.

const STYLES = ["long", "short", "narrow"];
const UNITS = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];
/** Between them, these fall in every plural category. */
const AMOUNTS = [0, 1, 2, 3, 5, 6, 7, 11, 20, 21, 100, 1e6, 0.5, 1.5, 2.5];

/** The separators of two items, then the first, middle and last of more. */
function separators(tag, options) {
  // Spanish and Hebrew keep their plain conjunctions before this letter.
  const between = (count) => new Intl.ListFormat(tag, options).format(Array(count).fill("ת")).split("ת").slice(1, -1);
  return [...between(2), ...between(4)].join("|");
}

/** Cases such as `-one:# day ago` and `-1:yesterday`. */
function relativeCases(tag, style, unit) {
  const [always, auto] = ["always", "auto"].map((numeric) => new Intl.RelativeTimeFormat(tag, { style, numeric }));
  const plurals = new Intl.PluralRules(tag);
  const cases = new Map();
  for (const sign of "-+") {
    const patterns = new Map(
      AMOUNTS.map((amount) => {
        const parts = always.formatToParts(Number(sign + amount), unit);
        return [
          plurals.select(amount),
          parts
            .map((part) => (part.unit ? "#" : part.value))
            .join("")
            .replace(/#+/, "#"),
        ];
      }),
    );
    for (const [category, pattern] of patterns) {
      if (category === "other" || pattern !== patterns.get("other")) cases.set(sign + category, pattern);
    }
  }
  for (const amount of [-2, -1, 0, 1, 2]) {
    if (auto.format(amount, unit) !== always.format(amount, unit)) cases.set(amount, auto.format(amount, unit));
  }
  return Array.from(cases, (pair) => pair.join(":")).join("|");
}

export function phraseFacts(tag) {
  return STYLES.flatMap((style) => [
    ...["conjunction", "disjunction", "unit"].map((type) => [`${style} ${type}`, separators(tag, { type, style })]),
    ...UNITS.map((unit) => [`${style} ${unit}`, relativeCases(tag, style, unit)]),
  ]);
}
