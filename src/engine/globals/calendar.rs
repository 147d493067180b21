//! The calendar, and the host's time zone.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use rquickjs::{Function, Object, Result};

pub(super) const DAY_MS: i64 = 86_400_000;
/// The Gregorian calendar repeats every 400 years, so a date beyond jiff's range can be moved into it by whole cycles.
pub(super) const CYCLE_YEARS: i64 = 400;
pub(super) const CYCLE_MS: i64 = 146_097 * DAY_MS;

pub(super) static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| TimeZone::try_system().unwrap_or(TimeZone::UTC));

/// Defines the natives for local time. Also loads the host's time zone, which a confined worker could not read.
pub(super) fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    let from_local = |clock: f64| if clock.is_nan() { clock } else { from_local_clock(clock as i64) as f64 };
    let field = |time: f64, at: usize| if time.is_nan() { time } else { fields(&LOCAL_ZONE, time as i64)[at].into() };
    native.set("isLocalOffsetFixed", LOCAL_ZONE.following(Timestamp::MIN).next().is_none())?;
    native.set("fromLocalClock", Function::new(ctx.clone(), from_local)?)?;
    native.set("localField", Function::new(ctx.clone(), field)?)?;
    // Make the C library load the time zone now too, because QuickJS's own `Date` methods use its separate copy.
    ctx.eval("void new Date(0).getTimezoneOffset()")
}

/// The year, month from 1, day, weekday from Sunday, hour, minute, second, millisecond and offset in seconds.
pub(super) fn fields(zone: &TimeZone, milliseconds: i64) -> [i32; 9] {
    let (moment, cycles) = within_range(milliseconds);
    let offset = zone.to_offset(moment);
    let at = offset.to_datetime(moment);
    let year = i32::from(at.year()) + (cycles * CYCLE_YEARS) as i32;
    let small = [at.month(), at.day(), at.weekday().to_sunday_zero_offset(), at.hour(), at.minute(), at.second()];
    let [month, day, weekday, hour, minute, second] = small.map(i32::from);
    [year, month, day, weekday, hour, minute, second, at.millisecond().into(), offset.seconds()]
}

/// Moves a time by whole 400-year cycles until jiff can hold it. Returns the moved time and the number of cycles.
pub(super) fn within_range(milliseconds: i64) -> (Timestamp, i64) {
    let cycles = (milliseconds - milliseconds.clamp(-10 * CYCLE_MS, 10 * CYCLE_MS)) / CYCLE_MS;
    (Timestamp::from_millisecond(milliseconds - cycles * CYCLE_MS).unwrap_or_default(), cycles)
}

/// Converts a local date and time, given as if it were UTC, to the real time. In an hour that daylight saving skips or
/// repeats, the offset from before the change applies.
pub(super) fn from_local_clock(milliseconds: i64) -> i64 {
    let clock = Offset::UTC.to_datetime(within_range(milliseconds).0);
    let (AmbiguousOffset::Unambiguous { offset }
    | AmbiguousOffset::Gap { before: offset, .. }
    | AmbiguousOffset::Fold { before: offset, .. }) = LOCAL_ZONE.to_ambiguous_timestamp(clock).offset();
    milliseconds - i64::from(offset.seconds()) * 1000
}
