// QuickJS's own leave out the name of the time zone.

const { zoneName } = require("../native");

/** @param {number} number */
const twoDigits = (number) => `${Math.trunc(number)}`.padStart(2, "0");

/** @this {Date} */
function toTimeString() {
  if (Number.isNaN(this.getTime())) return "Invalid Date";
  const clock = [this.getHours(), this.getMinutes(), this.getSeconds()].map(twoDigits).join(":");
  const minutes = Math.abs(this.getTimezoneOffset());
  const offset = (this.getTimezoneOffset() > 0 ? "-" : "+") + twoDigits(minutes / 60) + twoDigits(minutes % 60);
  const name = zoneName("en-US", true, undefined, this.getTime()) ?? `GMT${offset.replace(/..$/, ":$&")}`;
  return `${clock} GMT${offset} (${name})`;
}

/** @this {Date} */
function toString() {
  return Number.isNaN(this.getTime()) ? "Invalid Date" : `${this.toDateString()} ${toTimeString.call(this)}`;
}

module.exports = { toString, toTimeString };
