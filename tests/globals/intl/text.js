const words = ["z", "Ä", "a10", "a9", "B", "é", "b", "_x", "a", "ö", "\ud800"];
for (const [locale, options] of [
  [],
  ["sv"],
  ["de-u-co-phonebk"],
  [undefined, { numeric: true }],
  ["en", { caseFirst: "upper" }],
]) {
  console.log(JSON.stringify(words.toSorted((a, b) => a.localeCompare(b, locale, options))));
}
for (const sensitivity of ["base", "accent", "case", "variant"]) {
  const { compare } = new Intl.Collator("en", { sensitivity });
  console.log(sensitivity, compare("a", "A"), compare("a", "á"), compare("b", "a"));
}
console.log(
  "a-b".localeCompare("ab", "en", { ignorePunctuation: true }),
  "10".localeCompare(9),
  "undefined".localeCompare(),
);
console.log(JSON.stringify(Intl.Collator("en-u-kn").resolvedOptions()));
console.log("iI".toLocaleUpperCase("tr"), "iI".toLocaleLowerCase(["tr-TR"]), "ß".toLocaleUpperCase());

const ordinals = new Intl.PluralRules("en", { type: "ordinal" });
console.log([1, 2, 3, 11, 22].map((n) => ordinals.select(n)).join(), new Intl.PluralRules("ru").select(5));
for (const [locale, type] of [["en"], ["en-GB"], ["de", "disjunction"]]) {
  console.log([0, 1, 2, 3, 5].map((n) => new Intl.ListFormat(locale, { type }).format(words.slice(0, n))).join(" | "));
}
for (const numeric of ["always", "auto"]) {
  const relative = new Intl.RelativeTimeFormat("en", { numeric });
  console.log([-1, -0, 0, 1, 1234.5].map((n) => relative.format(n, "days")).join(" | "));
}
console.log(Array.from(new Intl.Segmenter().segment("e\u0301👨‍👩‍👧🇳🇴!"), ({ index }) => index).join());
