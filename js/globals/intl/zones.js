const native = require("../native");

/** The index of the offset from UTC, in seconds, in the array that `zoneClock` returns. */
const OFFSET = 8;

/** Zone names that Node accepts, but that the IANA database lacks or defines differently. */
const ALIASES = new Map(
  Object.entries({
    PST: "America/Los_Angeles",
    PST8PDT: "America/Los_Angeles",
    MST7MDT: "America/Denver",
    CST: "America/Chicago",
    CST6CDT: "America/Chicago",
    EST5EDT: "America/New_York",
    IST: "Asia/Kolkata",
    JST: "Asia/Tokyo",
  }),
);

/** @param {unknown} timeZone */
function resolveZone(timeZone) {
  const offset = /^([+-](?:[01]\d|2[0-3])):?([0-5]\d)?$/.exec(`${timeZone}`);
  const id = offset
    ? `${offset[1]}:${offset[2] ?? "00"}`
    : native.zoneId(ALIASES.get(`${timeZone}`.toUpperCase()) ?? `${timeZone}`);
  if (id) return id;
  throw new RangeError(`Invalid time zone specified: ${timeZone}; use an IANA name such as "America/Los_Angeles"`);
}

/**
 * @param {import("./locales.js").Locale} locale
 * @param {string} field `z` or `zzzz` for a name if there is one; `O` or `OOOO` for the offset.
 * @param {string | undefined} zone By default, the host's.
 * @param {number} time
 */
function zoneText({ tag, facts }, field, zone, time) {
  if (field === "z" && native.zoneId(zone) === "UTC") return facts["zone UTC"];
  const name = field[0] === "z" && native.zoneName(tag, field === "zzzz", zone, time);
  if (name) return name;

  const offset = native.zoneClock(zone, time)[OFFSET];
  if (field === "z" && offset === 0 && native.zoneName("en", true, zone, time) === "Greenwich Mean Time")
    return facts["zone GMT"];
  const [hours, minutes] = [Math.abs(offset) / 3600, (Math.abs(offset) / 60) % 60].map(Math.floor);
  const form = field.length === 4 ? "long" : minutes === 0 ? "whole" : "short";
  return facts[`offset ${form} ${offset < 0 ? "-" : "+"}`].replace(/\{(H+|mm)\}/g, (_, shown) =>
    `${shown === "mm" ? minutes : hours}`.padStart(shown.length, "0"),
  );
}

module.exports = { resolveZone, zoneText };
