// The options that say how a number is rounded, resolved as ECMA-402's SetNumberFormatDigitOptions does.

const { choice, integer } = require("./options.js");

const MODES = ["ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven"];
const INCREMENTS = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 2500, 5000];

/** @typedef {import("./options.js").Options} Options */

/** @type {(options: Options, least: number, most: number) => Options} */
function fractionDigits(options, least, most) {
  const minimum = integer(options, "minimumFractionDigits", 0, 100);
  const maximum = integer(options, "maximumFractionDigits", minimum ?? 0, 100);
  return {
    minimumFractionDigits: minimum ?? Math.min(least, maximum ?? least),
    maximumFractionDigits: maximum ?? Math.max(most, minimum ?? most),
  };
}

/** @type {(options: Options) => Options} */
function significantDigits(options) {
  const minimum = integer(options, "minimumSignificantDigits", 1, 21) ?? 1;
  return {
    minimumSignificantDigits: minimum,
    maximumSignificantDigits: integer(options, "maximumSignificantDigits", minimum, 21) ?? 21,
  };
}

/**
 * @param {Options} options
 * @param {{ least?: number, most?: number, compact?: boolean }} [defaults] The range of fraction digits.
 */
function resolveDigits(options, { least = 0, most = 3, compact = false } = {}) {
  const roundingIncrement = integer(options, "roundingIncrement", 1, 5000) ?? 1;
  if (!INCREMENTS.includes(roundingIncrement)) throw new RangeError(`roundingIncrement must be one of ${INCREMENTS}`);
  let roundingPriority = choice(options, "roundingPriority", ["auto", "morePrecision", "lessPrecision"], "auto");
  const fraction = () => fractionDigits(options, least, roundingIncrement === 1 ? most : least);

  let range;
  if (roundingPriority !== "auto") {
    range = { ...fraction(), ...significantDigits(options) };
  } else if ((options.minimumSignificantDigits ?? options.maximumSignificantDigits) !== undefined) {
    range = significantDigits(options);
  } else if (!compact || (options.minimumFractionDigits ?? options.maximumFractionDigits) !== undefined) {
    range = fraction();
  } else {
    range = { ...fractionDigits({}, 0, 0), ...significantDigits({ maximumSignificantDigits: 2 }) };
    roundingPriority = "morePrecision";
  }
  if (
    roundingIncrement !== 1 &&
    (range.maximumSignificantDigits || range.minimumFractionDigits !== range.maximumFractionDigits)
  ) {
    throw new RangeError("roundingIncrement needs equal minimumFractionDigits and maximumFractionDigits");
  }
  return {
    digits: { minimumIntegerDigits: integer(options, "minimumIntegerDigits", 1, 21) ?? 1, ...range },
    rounding: {
      roundingIncrement,
      roundingMode: choice(options, "roundingMode", MODES, "halfExpand"),
      roundingPriority,
      trailingZeroDisplay: choice(options, "trailingZeroDisplay", ["auto", "stripIfInteger"], "auto"),
    },
  };
}

/**
 * A value as decimal text. Strings and big integers keep every digit.
 * @param {any} value
 */
function decimalText(value) {
  if (typeof value === "bigint" || (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value))) return `${value}`;
  const number = +value;
  return number === 0 && 1 / number < 0 ? "-0" : `${number}`;
}

module.exports = { decimalText, resolveDigits };
