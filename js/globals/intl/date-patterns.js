// Finds a locale's pattern for the date fields that a program asks for.
//
// Fields and patterns use CLDR's letters. The skeleton `yMMMd` asks for a year, a short month name and a day, and its
// German pattern is `{d}. {MMM} {y}`. A locale's table lists only the patterns that `derive` cannot work out.

/** @typedef {Record<string, string>} Facts */

/** Each row has a wide field, the narrower field whose pattern it reuses, and the letters to widen in that pattern. */
const VARIANTS = /** @type {const} */ ([
  [/GGGG+/, "G", "G"],
  [/yy/, "y", "y"],
  [/EEEE+/, "EEE", "Ec"],
  [/dd/, "d", "d"],
  [/(?<!M)MM(?!M)/, "M", "ML"],
  [/MMMM+/, "MMM", "ML"],
  [/zzzz/, "z", "z"],
  [/ss/, "s", "s"],
  [/mm/, "m", "m"],
  [/hh/, "h", "h"],
  [/HH/, "H", "H"],
]);

/** @type {(facts: Facts, skeleton: string) => string | undefined} */
function derive(facts, skeleton) {
  if (facts[skeleton]) return facts[skeleton];
  for (const [variant, plain, letters] of VARIANTS) {
    const width = variant.exec(skeleton)?.[0].length;
    if (!width) continue;
    // Widening must not turn a month's number into a name, or its name into a number.
    const shown = plain === "MMM" ? "{2,}" : plain === "M" ? "?" : "*";
    const field = new RegExp(`\\{([${letters}])\\1${shown}\\}`, "g");
    return derive(facts, skeleton.replace(variant, plain))?.replace(field, (_, letter) => `{${letter.repeat(width)}}`);
  }
  return undefined;
}

/** @type {(glue: string, date?: string, time?: string) => string | undefined} */
const join = (glue, date, time) => date && time && glue.replace("{date}", date).replace("{time}", time);

/** @type {(facts: Facts, date: string, time: string, fractional?: boolean) => string | undefined} */
function patternOfFields(facts, date, time, fractional) {
  if (!date || !time || (/^E+$/.test(date) && !fractional)) return derive(facts, date + time);
  const month = /M+/.exec(date)?.[0].length;
  const length = month === 4 ? (date.includes("E") ? "full" : "long") : month === 3 ? "medium" : "short";
  return join(facts[`glue ${length}`], derive(facts, date), derive(facts, time));
}

/**
 * @param {Facts} facts
 * @param {string | undefined} dateStyle
 * @param {string | undefined} timeStyle
 * @param {string} hour `h` or `H`.
 * @returns {string | undefined}
 */
function patternOfStyles(facts, dateStyle, timeStyle, hour) {
  const [date, time] = [facts[styleKey(dateStyle, undefined, hour)], facts[styleKey(undefined, timeStyle, hour)]];
  return facts[styleKey(dateStyle, timeStyle, hour)] ?? join(facts[`glue ${dateStyle}`], date, time);
}

/** @type {(dateStyle: string | undefined, timeStyle: string | undefined, hour: string) => string} */
const styleKey = (dateStyle, timeStyle, hour) => `${dateStyle ?? ""}/${timeStyle ? `${timeStyle} ${hour}` : ""}`;

/**
 * The month, weekday or era names for `field`, joined by `|`. Stand-alone forms (`L`, `c`) default to the usual ones.
 * @type {(facts: Facts, field: string) => string}
 */
const namesOf = (facts, field) =>
  facts[`names ${field}`] ?? facts[`names ${field.replaceAll("L", "M").replaceAll("c", "E")}`];

module.exports = { namesOf, patternOfFields, patternOfStyles, styleKey };
