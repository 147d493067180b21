// `Date`, with a clock that the host records, Node's parser, and exact local time.
//
// QuickJS drops the seconds of a zone's offset, and is an hour out near a change of the clocks. The constructor and the
// getters here correct that, and `js/globals/local-time.js` has the setters.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { apply, construct } = Reflect;
    const { now, parseDate, fromLocalClock, localField } = native;
    const RealDate = globalThis.Date;
    const { UTC, prototype } = RealDate;
    const { getTime } = prototype;

    /** @param {any[]} args */
    function timeOf(args) {
      if (args.length === 0) return now();
      if (args.length > 1) return fromLocalClock(apply(UTC, undefined, args));
      const value = args[0];
      if (typeof value === "string") return parseDate(value);
      if (typeof value !== "object" || value instanceof RealDate) return value;
      // Adding 0 converts an object to a primitive as `new Date(object)` must. A string then ends in an extra "0".
      const sum = value + 0;
      return typeof sum === "string" ? parseDate(sum.slice(0, -1)) : sum;
    }

    /** @param {unknown[]} args */
    function Date(...args) {
      if (!new.target) return `${new RealDate(now())}`;
      return new.target === Date ? new RealDate(timeOf(args)) : construct(RealDate, [timeOf(args)], new.target);
    }
    Object.defineProperties(Date, Object.getOwnPropertyDescriptors(RealDate));
    bridge.define(prototype, { constructor: Date });
    bridge.define(globalThis, { Date });
    bridge.replace(Date, { now, parse: parseDate });

    if (native.isLocalOffsetFixed) return;
    // The units are in the order of the indices that `localField` takes.
    ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds"].forEach((unit, field) => {
      const first = unit === "Month" ? 1 : 0;
      bridge.replace(prototype, {
        [`get${unit}`]() {
          return localField(apply(getTime, this, []), field) - first;
        },
      });
    });
  }
);
