//! How long, and how much, the built-in kinds of storage keep.

use std::time::{Duration, Instant};

use super::interface::{Change, Write};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// What a session or a history entry counts against its limit besides its text, so that empty ones are bounded too.
pub(super) const OVERHEAD: usize = 256;

/// The bounds on what storage keeps. What was used longest ago is dropped first. A session that is in use, or that
/// waits for an answer, is never dropped and does not count.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retention {
    /// How long a session is kept after its last use. Default: 30 days.
    pub session_age: Duration,
    /// Bytes over all sessions. Default: 4 GiB, or 128 MiB in [`Memory`](super::Memory).
    pub session_bytes: u64,
    /// How long a run stays in the history. Default: 30 days.
    pub history_age: Duration,
    /// Bytes of history. Default: 256 MiB, or 16 MiB in [`Memory`](super::Memory).
    pub history_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { session_age: 30 * DAY, session_bytes: 4 << 30, history_age: 30 * DAY, history_bytes: 256 << 20 }
    }
}

/// Decides when to look for what is past its retention, which takes a pass over everything.
#[derive(Default)]
pub(super) struct Schedule {
    last: Option<Instant>,
    bytes_since: u64,
}

impl Schedule {
    /// Counts `write`, and says whether a pass is due. Storage can thus exceed a size limit by about an eighth.
    pub(super) fn is_due(&mut self, write: &Write, retention: &Retention) -> bool {
        let size = |change: &Change| if let Change::Put(_, value) = change { value.len() } else { 0 };
        let history = write.history.iter().map(|(_, value)| value.len());
        self.bytes_since += (OVERHEAD + write.changes.iter().map(size).chain(history).sum::<usize>()) as u64;
        let period = retention.session_age.min(retention.history_age).min(Duration::from_secs(10 * 60));
        let is_due = self.last.is_none_or(|last| last.elapsed() >= period)
            || self.bytes_since >= retention.session_bytes.min(retention.history_bytes) / 8;
        if is_due {
            *self = Self { last: Some(Instant::now()), bytes_since: 0 };
        }
        is_due
    }
}
