// The options of `Intl.DateTimeFormat`, resolved to a pattern.

const native = require("../native");
const { patternOfFields, patternOfStyles } = require("./date-patterns.js");
const { numberingSystemOf, resolveLocale, resolvedTag } = require("./locales.js");
const { choice, integer, unsupported, withoutUndefined } = require("./options.js");
const { resolveZone } = require("./zones.js");

/** @typedef {import("./options.js").Options} Options */

const NUMBER = { numeric: 1, "2-digit": 2 };
const NAME = { short: 3, long: 4, narrow: 5 };
const STYLES = ["full", "long", "medium", "short"];
/** @type {Record<string, string>} */
const HOUR_LETTERS = { h11: "K", h12: "h", h23: "H", h24: "k" };
/** @type {Record<string, string>} */
const ZONE_FIELDS = { short: "z", long: "zzzz", shortOffset: "O", longOffset: "OOOO" };

/**
 * Each option's pattern letters, and how often a letter is repeated for each value. The order is `resolvedOptions`'s.
 * @type {Record<string, [string, Record<string, number>]>}
 */
const FIELDS = {
  weekday: ["Ec", NAME],
  era: ["G", { ...NAME, short: 1 }],
  year: ["y", NUMBER],
  month: ["ML", { ...NUMBER, ...NAME }],
  day: ["d", NUMBER],
  hour: ["hHKk", NUMBER],
  minute: ["m", NUMBER],
  second: ["s", NUMBER],
};
const DATE = ["year", "month", "day"];
const TIME = ["hour", "minute", "second"];

/** @type {(locale: import("./locales.js").Locale, options: Options) => string} */
function resolveHourCycle({ facts, keywords }, options) {
  if (options.hour12 !== undefined) return options.hour12 ? facts.hour12 : "h23";
  return choice(
    { hourCycle: options.hourCycle ?? keywords.hc },
    "hourCycle",
    Object.keys(HOUR_LETTERS),
    facts.hourCycle,
  );
}

/**
 * Gives a function from a field's name to its pattern letters. If `options` sets none of the `needed` fields, the
 * `defaults` fields are shown as numbers.
 * @param {Options} options
 * @param {string[]} needed
 * @param {string[]} defaults
 */
function requestedFields(options, needed, defaults) {
  const lacking = needed.every((name) => options[name] === undefined);
  /** @type {(name: string, letter?: string) => string} */
  return (name, letter = FIELDS[name][0][0]) => {
    const widths = FIELDS[name][1];
    const value = choice(
      options,
      name,
      Object.keys(widths),
      lacking && defaults.includes(name) ? "numeric" : undefined,
    );
    return value ? letter.repeat(widths[value]) : "";
  };
}

/**
 * The options that the pattern really shows. A locale may show a field in another width than was asked for.
 * @param {string} pattern
 */
function shownFields(pattern) {
  return Object.fromEntries(
    Object.entries(FIELDS).map(([name, [letters, widths]]) => {
      const width = new RegExp(`\\{([${letters}]+)\\}`).exec(pattern)?.[1].length;
      return [name, Object.keys(widths).find((value) => widths[value] === width)];
    }),
  );
}

/**
 * @param {unknown} locales
 * @param {Options} options
 * @param {"date" | "time" | "any"} required
 * @param {"date" | "time" | "all"} defaults
 */
function resolveDateOptions(locales, options, required, defaults) {
  const locale = resolveLocale(locales);
  const { facts, keywords } = locale;
  const calendar = `${options.calendar ?? keywords.ca ?? facts.calendar}`;
  if (calendar !== "gregory") throw unsupported(`The calendar "${calendar}"`, 'calendar: "gregory"');
  if (options.dayPeriod !== undefined) throw unsupported("The option dayPeriod", "hour12: true");
  const numberingSystem = numberingSystemOf(locale, options);
  const zone = options.timeZone === undefined ? undefined : resolveZone(options.timeZone);
  const hourCycle = resolveHourCycle(locale, options);
  const hour12 = hourCycle === "h11" || hourCycle === "h12";
  const hour = hour12 ? "h" : "H";
  const fractionalSecondDigits = integer(options, "fractionalSecondDigits", 1, 3);
  const timeZoneName = choice(options, "timeZoneName", Object.keys(ZONE_FIELDS), undefined, [
    "shortGeneric",
    "longGeneric",
  ]);
  const dateStyle = choice(options, "dateStyle", STYLES, undefined);
  const timeStyle = choice(options, "timeStyle", STYLES, undefined);
  const named = [...Object.keys(FIELDS), "fractionalSecondDigits", "timeZoneName"].filter(
    (name) => options[name] !== undefined,
  );

  let pattern;
  if (dateStyle || timeStyle) {
    if (named.length > 0) throw new TypeError(`Can't set option ${named[0]} when dateStyle or timeStyle is used`);
    if (required === "date" && timeStyle) throw new TypeError("Invalid option : timeStyle; use toLocaleString");
    if (required === "time" && dateStyle) throw new TypeError("Invalid option : dateStyle; use toLocaleString");
    pattern = patternOfStyles(facts, dateStyle, timeStyle, hour);
  } else {
    const kinds = { date: ["weekday", ...DATE], time: [...TIME, "fractionalSecondDigits"] };
    const needed = required === "any" ? [...kinds.date, ...kinds.time] : kinds[required];
    const field = requestedFields(options, needed, { date: DATE, time: TIME, all: [...DATE, ...TIME] }[defaults]);
    const date = ["era", "year", "month", "weekday", "day"].map((name) => field(name)).join("");
    const zoneField = ZONE_FIELDS[timeZoneName ?? ""] ?? "";
    const time = field("hour", hour) + field("minute") + field("second") + zoneField.replaceAll("O", "z");
    pattern = patternOfFields(facts, date, time, fractionalSecondDigits !== undefined)?.replace(
      /\{z+\}/,
      `{${zoneField}}`,
    );
    if (fractionalSecondDigits) {
      const fraction = `${numberingSystem === facts.numbers ? facts.decimal : "."}{${"S".repeat(fractionalSecondDigits)}}`;
      pattern = time.includes("s") ? pattern?.replace(/\{s+\}/, `$&${fraction}`) : undefined;
    }
  }
  if (!pattern)
    throw unsupported(`The mix of ${named.join(", ")}`, "adjoining fields, or formatToParts with more of them");
  pattern = pattern.replace(/\{([hH]+)\}/, (_, field) => `{${HOUR_LETTERS[hourCycle].repeat(field.length)}}`);

  const shown = shownFields(pattern);
  const resolved = withoutUndefined({
    locale: resolvedTag(locale, { ca: calendar, hc: hourCycle, nu: numberingSystem }),
    calendar,
    numberingSystem,
    timeZone: zone ?? native.zoneId(undefined),
    ...(shown.hour && { hourCycle, hour12 }),
    ...(dateStyle || timeStyle ? { dateStyle, timeStyle } : { ...shown, fractionalSecondDigits, timeZoneName }),
  });
  return { resolved, pattern, zone, locale, digits: numberingSystem === "latn" ? undefined : facts.digits };
}

module.exports = { resolveDateOptions };
