// QuickJS looks up the offset of a local time as if that were UTC, so near a change of the clocks it is an hour out.

const { fromLocalClock } = require("./native");

/** @param {[number, number]} values A year, a month and so on. */
const localTime = (values) => fromLocalClock(Date.UTC(...values));

/**
 * Changes `unit` on a date whose UTC clock shows the local time.
 * @param {"FullYear" | "Month" | "Date" | "Hours" | "Minutes" | "Seconds" | "Milliseconds"} unit
 * @returns {(this: Date, ...values: [number]) => number}
 */
const setter = (unit) =>
  function (...values) {
    const clock = new Date(0);
    clock.setUTCFullYear(this.getFullYear(), this.getMonth(), this.getDate());
    clock.setUTCHours(this.getHours(), this.getMinutes(), this.getSeconds(), this.getMilliseconds());
    return this.setTime(fromLocalClock(clock[`setUTC${unit}`](...values)));
  };

module.exports = {
  localTime,
  setFullYear: setter("FullYear"),
  setMonth: setter("Month"),
  setDate: setter("Date"),
  setHours: setter("Hours"),
  setMinutes: setter("Minutes"),
  setSeconds: setter("Seconds"),
  setMilliseconds: setter("Milliseconds"),
};
