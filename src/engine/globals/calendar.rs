//! The calendar, and the host's time zone.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use rquickjs::{Ctx, Result};

pub(super) const DAY_MS: i64 = 86_400_000;
/// The Gregorian calendar repeats after this long, which brings any `Date` within jiff's range.
pub(super) const CYCLE_YEARS: i64 = 400;
pub(super) const CYCLE_MS: i64 = 146_097 * DAY_MS;

pub(super) static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| TimeZone::try_system().unwrap_or(TimeZone::UTC));

/// Reads the zone while the worker may still open files.
pub(super) fn load_local_zone(ctx: &Ctx<'_>) -> Result<()> {
    LazyLock::force(&LOCAL_ZONE);
    // `Date` asks the C library, which keeps a copy of its own.
    ctx.eval("void new Date(0).getTimezoneOffset()")
}
