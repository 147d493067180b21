//! Busy-waiting before a sleep, because waking a sleeping core takes several times as long as a quick tool call.

use std::time::{Duration, Instant};

const MAX_SPIN: Duration = Duration::from_micros(200);
/// How long the host spins before it lets other tasks run.
const SLICE: Duration = Duration::from_micros(25);

/// Decides whether to spin before a sleep. Spinning is wasted while the peer has no core, so each spin that times out
/// doubles the number of later waits that skip spinning.
#[derive(Default)]
pub(crate) struct Spinner {
    backoff: u32,
    waits_to_skip: u32,
}

impl Spinner {
    /// The deadline for this wait's spinning, or `None` if it should sleep at once.
    pub(crate) fn begin(&mut self) -> Option<Instant> {
        let should_spin = self.waits_to_skip == 0;
        self.waits_to_skip = self.waits_to_skip.saturating_sub(1);
        should_spin.then(|| Instant::now() + MAX_SPIN)
    }

    /// Spins for one slice. Returns `false` once `is_ready` holds or `deadline` has passed.
    pub(crate) fn spin(&mut self, deadline: Instant, is_ready: impl Fn() -> bool) -> bool {
        let slice_end = Instant::now() + SLICE;
        while !is_ready() {
            std::hint::spin_loop();
            let now = Instant::now();
            if now >= deadline {
                (self.waits_to_skip, self.backoff) = (self.backoff, (self.backoff * 2 + 1).min(255));
                return false;
            } else if now >= slice_end {
                return true;
            }
        }
        self.backoff = 0;
        false
    }
}
