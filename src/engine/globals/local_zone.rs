//! The host's time zone.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use rquickjs::{Ctx, Result};

pub(super) static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| TimeZone::try_system().unwrap_or(TimeZone::UTC));

/// Reads the zone while the worker may still open files.
pub(super) fn load(ctx: &Ctx<'_>) -> Result<()> {
    LazyLock::force(&LOCAL_ZONE);
    // `Date` asks the C library, which keeps a copy of its own.
    ctx.eval("void new Date(0).getTimezoneOffset()")
}
