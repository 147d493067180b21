//! Durations and sizes as people write them.

use std::time::Duration;

use crate::text::clip;

/// Longer durations are reduced to this, because adding them to an `Instant` could overflow.
const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);

/// Text that is not a duration or a size.
#[derive(Clone, Debug, thiserror::Error)]
#[error("expected {expected}, found {:?}", clip(found, 40))]
pub struct UnitError {
    expected: &'static str,
    found: String,
}

/// Reads `500ms`, `30s`, `1.5m`, `1h 30m` or `7d`. A bare number is refused: it could be seconds or milliseconds.
pub fn parse_duration(text: &str) -> Result<Duration, UnitError> {
    let span = text.trim().to_lowercase().parse::<jiff::Span>().ok();
    span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok())
        .and_then(|signed| Duration::try_from(signed).ok())
        .map(|duration| duration.min(LONGEST))
        .ok_or_else(|| UnitError { expected: "a duration with its unit, such as 500ms, 30s or 2m", found: text.into() })
}

/// Reads `32MiB`, `1.5 GB` or a number of bytes.
pub fn parse_size(text: &str) -> Result<usize, UnitError> {
    parse_size::parse_size(text.trim())
        .ok()
        .and_then(|bytes| bytes.try_into().ok())
        .ok_or_else(|| UnitError { expected: "a size such as 50000, 64KiB or 32MiB", found: text.into() })
}
