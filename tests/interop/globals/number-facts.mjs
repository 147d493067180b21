// How Node writes numbers in a locale.

const SIGNS = { 0: [1234567.5, "never"], "-": [-1234567.5, "auto"], "+": [1234567.5, "always"] };
const CURRENCIES = Intl.supportedValuesOf("currency");
/** Some locales have a pattern for just one of these. */
const SPECIAL_CURRENCIES = ["EUR", "TRY"];

function part(tag, type, value, options) {
  return new Intl.NumberFormat(tag, options).formatToParts(value).find((part) => part.type === type)?.value;
}

/** What stands around the digits, such as `{minusSign -}{currency}{number}`. */
function pattern(tag, sign, options) {
  const [value, signDisplay] = SIGNS[sign];
  const piece = ({ type, value }) => {
    if (type === "literal") return value;
    if (type === "currency") return "{currency}";
    return type.endsWith("Sign") ? `{${type} ${value}}` : "{number}";
  };
  const parts = new Intl.NumberFormat(tag, { ...options, signDisplay }).formatToParts(value);
  return parts
    .map(piece)
    .join("")
    .replace(/\{number\}.*\{number\}/, "{number}");
}

function systemFacts(tag, numberingSystem) {
  const money = (currency) => ({ numberingSystem, style: "currency", currency, currencyDisplay: "narrowSymbol" });
  // Letters would bring a space that is no part of the pattern.
  const isSign = (currency) => /^\p{S}$/u.test(part(tag, "currency", 1, money(currency)));
  const usual = money(["GBP", "USD", "JPY", "INR"].find(isSign));
  const forms = { standard: {}, accounting: { currencySign: "accounting" }, compact: { notation: "compact" } };
  const facts = [
    ["exponent", part(tag, "exponentSeparator", 1, { numberingSystem, notation: "scientific" })],
    ["nan", part(tag, "nan", NaN, { numberingSystem })],
  ];
  for (const type of ["decimal", "group"]) {
    const inMoney = part(tag, type, 1234567.5, usual);
    facts.push([type, part(tag, type, 1234567.5, { numberingSystem })]);
    facts.push([`currency ${type}`, inMoney, (known) => (known[`currency ${type}`] ?? known[type]) === inMoney]);
  }
  for (const sign of Object.keys(SIGNS)) {
    for (const style of ["decimal", "percent"])
      facts.push([`${style} ${sign}`, pattern(tag, sign, { numberingSystem, style })]);
    for (const [form, options] of Object.entries(forms)) {
      const key = `${form} ${sign}`;
      facts.push([key, pattern(tag, sign, { ...usual, ...options })]);
      for (const currency of SPECIAL_CURRENCIES.filter(isSign)) {
        const own = pattern(tag, sign, { ...money(currency), ...options });
        facts.push([`${key} ${currency}`, own, (known) => (known[`${key} ${currency}`] ?? known[key]) === own]);
      }
    }
  }
  return facts;
}

export function numberFacts(tag) {
  const { numberingSystem } = new Intl.NumberFormat(tag).resolvedOptions();
  const facts = [["numbers", numberingSystem], ...systemFacts(tag, numberingSystem)];
  if (numberingSystem !== "latn") {
    facts.push(["digits", Array.from({ length: 10 }, (_, digit) => part(tag, "integer", digit)).join("")]);
    facts.push(...systemFacts(tag, "latn").map(([key, value]) => [`latn ${key}`, value]));
  }
  for (const currency of CURRENCIES) {
    const digits = `${new Intl.NumberFormat(tag, { style: "currency", currency }).resolvedOptions().maximumFractionDigits}`;
    if (digits !== "2") facts.push([`digits ${currency}`, digits]);
    const [wide, narrow] = ["symbol", "narrowSymbol"].map((currencyDisplay) =>
      part(tag, "currency", 1, { style: "currency", currency, currencyDisplay }),
    );
    facts.push([`symbol ${currency}`, wide, (known) => (known[`symbol ${currency}`] ?? currency) === wide]);
    facts.push([`narrowSymbol ${currency}`, narrow, (known) => (known[`narrowSymbol ${currency}`] ?? wide) === narrow]);
  }
  return facts;
}
