//! The calendar, and the host's time zone.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use rquickjs::{Function, Object, Result};

pub(super) const DAY_MS: i64 = 86_400_000;
/// The Gregorian calendar repeats after this long, which brings any `Date` within jiff's range.
pub(super) const CYCLE_YEARS: i64 = 400;
pub(super) const CYCLE_MS: i64 = 146_097 * DAY_MS;

pub(super) static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| TimeZone::try_system().unwrap_or(TimeZone::UTC));

/// Also reads the zone, while the worker may still open files.
pub(super) fn define(native: &Object<'_>) -> Result<()> {
    if LOCAL_ZONE.following(Timestamp::UNIX_EPOCH).next().is_some() {
        let convert = |clock: f64| if clock.is_nan() { clock } else { from_local_clock(clock as i64) as f64 };
        native.set("fromLocalClock", Function::new(native.ctx().clone(), convert)?)?;
    }
    // `Date` asks the C library, which keeps a copy of its own.
    native.ctx().eval("void new Date(0).getTimezoneOffset()")
}

/// A moment with the same date and time as `milliseconds` that jiff can hold, and the cycles between the two.
pub(super) fn within_range(milliseconds: i64) -> (Timestamp, i64) {
    let cycles = (milliseconds - milliseconds.clamp(-10 * CYCLE_MS, 10 * CYCLE_MS)) / CYCLE_MS;
    (Timestamp::from_millisecond(milliseconds - cycles * CYCLE_MS).unwrap_or_default(), cycles)
}

/// When the local clock shows what UTC's does at `milliseconds`. A skipped or repeated hour has the earlier offset.
pub(super) fn from_local_clock(milliseconds: i64) -> i64 {
    let clock = Offset::UTC.to_datetime(within_range(milliseconds).0);
    let (AmbiguousOffset::Unambiguous { offset }
    | AmbiguousOffset::Gap { before: offset, .. }
    | AmbiguousOffset::Fold { before: offset, .. }) = LOCAL_ZONE.to_ambiguous_timestamp(clock).offset();
    milliseconds - i64::from(offset.seconds()) * 1000
}
