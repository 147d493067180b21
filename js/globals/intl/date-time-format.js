const { zoneClock } = require("../native");
const { resolveDateOptions } = require("./date-options.js");
const { namesOf } = require("./date-patterns.js");
const { service } = require("./locales.js");
const { memoize, unsupported } = require("./options.js");
const { zoneText } = require("./zones.js");

/** @typedef {import("./options.js").Options} Options */
/** @typedef {{ type: string, write(clock: number[], time: number): string }} Piece */

const { getTime } = Date.prototype;
const LAST_TIME = 8.64e15;
const [YEAR, MONTH, DAY, WEEKDAY, HOUR, MINUTE, SECOND, MILLISECOND] = Array(8).keys();

/**
 * @param {string} field Such as `MMM`.
 * @param {ReturnType<typeof resolveDateOptions>} settings
 * @returns {Piece}
 */
function pieceOf(field, { locale, zone, digits }) {
  const width = field.length;
  /** @param {string} text */
  const localDigits = (text) => (digits ? text.replace(/\d/g, (digit) => digits[Number(digit)]) : text);
  /** @type {(type: string, read: (clock: number[]) => number) => Piece} */
  const number = (type, read) => ({
    type,
    write: (clock) => localDigits(`${read(clock)}`.padStart(width, "0")),
  });
  /** @type {(type: string, read: (clock: number[]) => number) => Piece} */
  const name = (type, read) => {
    const names = namesOf(locale.facts, field).split("|");
    return { type, write: (clock) => names[read(clock)] };
  };
  /** @param {number[]} clock */
  const yearOfEra = (clock) => (clock[YEAR] > 0 ? clock[YEAR] : 1 - clock[YEAR]);

  switch (field[0]) {
    case "G":
      return name("era", (clock) => Number(clock[YEAR] > 0));
    case "y":
      return number("year", width === 2 ? (clock) => yearOfEra(clock) % 100 : yearOfEra);
    case "M":
    case "L":
      return width > 2 ? name("month", (clock) => clock[MONTH] - 1) : number("month", (clock) => clock[MONTH]);
    case "d":
      return number("day", (clock) => clock[DAY]);
    case "E":
    case "c":
      return name("weekday", (clock) => clock[WEEKDAY]);
    case "a":
      return name("dayPeriod", (clock) => Number(clock[HOUR] >= 12));
    case "B":
      return name("dayPeriod", (clock) => clock[HOUR]);
    case "K":
      return number("hour", (clock) => clock[HOUR] % 12);
    case "h":
      return number("hour", (clock) => clock[HOUR] % 12 || 12);
    case "H":
      return number("hour", (clock) => clock[HOUR]);
    case "k":
      return number("hour", (clock) => clock[HOUR] || 24);
    case "m":
      return number("minute", (clock) => clock[MINUTE]);
    case "s":
      return number("second", (clock) => clock[SECOND]);
    case "S":
      return number("fractionalSecond", (clock) => Math.floor(clock[MILLISECOND] / 10 ** (3 - width)));
    default:
      return { type: "timeZoneName", write: (_, time) => localDigits(zoneText(locale, field, zone, time)) };
  }
}

/** @type {(required: "date" | "time" | "any", defaults: "date" | "time" | "all") => (locales: unknown, options?: Options) => Formatter} */
const formatters = (required, defaults) =>
  memoize((locales, options = {}) => new Formatter(resolveDateOptions(locales, options, required, defaults)));

class Formatter {
  /** @param {ReturnType<typeof resolveDateOptions>} settings */
  constructor(settings) {
    this.settings = settings;
    this.pieces = settings.pattern.split(/[{}]/).flatMap((text, index) => {
      if (index % 2) return [pieceOf(text, settings)];
      return text ? [{ type: "literal", write: () => text }] : [];
    });
  }

  /** @param {number} time */
  format(time) {
    const clock = zoneClock(this.settings.zone, time);
    let text = "";
    for (const piece of this.pieces) text += piece.write(clock, time);
    // Node keeps CLDR's narrow space only in `formatToParts`.
    return text.replaceAll("\u202f", " ");
  }

  /** @param {number} time */
  formatToParts(time) {
    const clock = zoneClock(this.settings.zone, time);
    return this.pieces.map(({ type, write }) => ({ type, value: write(clock, time) }));
  }
}

/** @param {unknown} date */
function timeOf(date = Date.now()) {
  const time = Math.trunc(Number(date));
  if (Math.abs(time) <= LAST_TIME) return time;
  throw new RangeError(`Invalid time value${typeof date === "string" ? "; pass new Date(text), not the text" : ""}`);
}

const formatterFor = formatters("any", "date");

class DateTimeFormat {
  #formatter;

  /** @param {unknown} [locales] @param {Options} [options] */
  constructor(locales, options) {
    this.#formatter = formatterFor(locales, options);
  }

  get format() {
    return (/** @type {unknown} */ date) => this.#formatter.format(timeOf(date));
  }

  /** @param {unknown} [date] */
  formatToParts(date) {
    return this.#formatter.formatToParts(timeOf(date));
  }

  formatRange() {
    throw unsupported("formatRange", "format for each end");
  }

  resolvedOptions() {
    return { ...this.#formatter.settings.resolved };
  }
}

/** @type {(find: typeof formatterFor) => (this: Date, locales?: unknown, options?: Options) => string} */
const method = (find) =>
  function (locales, options) {
    const time = getTime.call(this);
    return Number.isNaN(time) ? "Invalid Date" : find(locales, options).format(time);
  };

module.exports = {
  DateTimeFormat: service(DateTimeFormat),
  toLocaleString: method(formatters("any", "all")),
  toLocaleDateString: method(formatters("date", "date")),
  toLocaleTimeString: method(formatters("time", "time")),
};
