// The setters of `Date` that work in local time, and its `toString`. `js/prelude/date.js` says why they are replaced.

const { fromLocalClock, localField, zoneName } = require("./native");

const { getTime, setTime } = Date.prototype;
const OFFSET_FIELD = 8;

/**
 * A date whose UTC fields are the local ones at `time`.
 * @param {number} time
 */
const localClock = (time) => new Date(time + localField(time, OFFSET_FIELD) * 1000);

/**
 * @param {"FullYear" | "Month" | "Date" | "Hours" | "Minutes" | "Seconds" | "Milliseconds"} unit
 * @returns {(this: Date, ...values: [number]) => number}
 */
const setter = (unit) =>
  function (...values) {
    const time = getTime.call(this);
    const changed = localClock(time)[`setUTC${unit}`](...values);
    return Number.isNaN(time) && unit !== "FullYear" ? NaN : setTime.call(this, fromLocalClock(changed));
  };

/** @param {number} number */
const twoDigits = (number) => `${Math.trunc(number)}`.padStart(2, "0");

/** @param {number} time */
function dateText(time) {
  const [weekday, day, month, year] = localClock(time).toUTCString().split(/,? /);
  return `${weekday} ${month} ${day} ${year}`;
}

/** @param {number} time */
function timeText(time) {
  const minutes = localField(time, OFFSET_FIELD) / 60;
  const offset = [(minutes < 0 ? "-" : "+") + twoDigits(Math.abs(minutes) / 60), twoDigits(Math.abs(minutes) % 60)];
  const name = zoneName?.("en-US", true, undefined, time) ?? `GMT${offset.join(":")}`;
  return `${localClock(time).toUTCString().slice(-12)}${offset.join("")} (${name})`;
}

/** @type {(write: (time: number) => string) => (this: Date) => string} */
const writer = (write) =>
  function () {
    const time = getTime.call(this);
    return Number.isNaN(time) ? "Invalid Date" : write(time);
  };

module.exports = {
  setFullYear: setter("FullYear"),
  setMonth: setter("Month"),
  setDate: setter("Date"),
  setHours: setter("Hours"),
  setMinutes: setter("Minutes"),
  setSeconds: setter("Seconds"),
  setMilliseconds: setter("Milliseconds"),
  toDateString: writer(dateText),
  toTimeString: writer(timeText),
  toString: writer((time) => `${dateText(time)} ${timeText(time)}`),
};
