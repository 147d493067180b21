const values = [0, -0, 1.005, -1234.5, 999999, 1.5e9, NaN, Infinity];
const locales = ["en-US", "en-IN", "de-DE", "de-CH", "fr-FR", "es-ES", "nl-NL", "pl-PL", "ja-JP", "ar-EG"];
for (const options of [
  undefined,
  { minimumFractionDigits: 2, maximumFractionDigits: 2, useGrouping: false },
  { style: "percent", signDisplay: "exceptZero" },
  { style: "currency", currency: "USD" },
  { style: "currency", currency: "JPY", currencyDisplay: "code" },
  { notation: "compact" },
]) {
  for (const locale of locales)
    console.log(locale, values.map((value) => value.toLocaleString(locale, options)).join(" | "));
}

for (const options of [
  { style: "currency", currency: "eur", currencySign: "accounting", maximumFractionDigits: 0 },
  {
    style: "currency",
    currency: "CAD",
    currencyDisplay: "narrowSymbol",
    notation: "compact",
    minimumFractionDigits: 0,
    maximumFractionDigits: 1,
  },
  { notation: "compact", compactDisplay: "long" },
  { notation: "engineering" },
  { maximumSignificantDigits: 2, roundingMode: "floor" },
  { minimumIntegerDigits: 3, minimumFractionDigits: 2, trailingZeroDisplay: "stripIfInteger" },
  { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingIncrement: 5 },
]) {
  console.log(values.map(new Intl.NumberFormat("en-US", options).format).join(" | "));
}

const euros = Intl.NumberFormat(["de-AT", "en"], { style: "currency", currency: "EUR" });
console.log(JSON.stringify(euros.formatToParts(-1234.5)), euros instanceof Intl.NumberFormat);
console.log(euros.resolvedOptions().locale, euros.resolvedOptions().maximumFractionDigits);
console.log(
  (2n ** 70n).toLocaleString("en"),
  euros.format("12345678901234567890.125"),
  euros.format(null),
  euros.format("x"),
);
console.log([1234.5, null, 0.5].toLocaleString("de"), Uint16Array.of(1000, 2000).toLocaleString("de"));

const changing = { maximumFractionDigits: 1 };
console.log(
  Math.PI.toLocaleString("en", changing),
  Math.PI.toLocaleString("en", Object.assign(changing, { maximumFractionDigits: 4 })),
);
