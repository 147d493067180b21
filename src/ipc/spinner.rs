//! Waiting without sleeping.

use std::time::{Duration, Instant};

/// Waking a core takes ten times as long as a quick call does, but spinning only pays while
/// the peer has a core of its own, so each miss doubles the number of waits that go without.
#[derive(Default)]
pub(crate) struct Spinner {
    penalty: u32,
    skips: u32,
}

impl Spinner {
    const PATIENCE: Duration = Duration::from_micros(200);
    const SLICE: Duration = Duration::from_micros(25);

    /// When to give up, if this wait should spin at all.
    pub(crate) fn begin(&mut self) -> Option<Instant> {
        let skips = self.skips;
        self.skips = skips.saturating_sub(1);
        (skips == 0).then(|| Instant::now() + Self::PATIENCE)
    }

    /// Spins for a moment. Returns whether `is_ready` came true, or `None` if it is worth trying again.
    pub(crate) fn spin(&mut self, until: Instant, is_ready: impl Fn() -> bool) -> Option<bool> {
        let pause_at = Instant::now() + Self::SLICE;
        loop {
            if is_ready() {
                self.penalty = 0;
                return Some(true);
            }
            std::hint::spin_loop();
            let now = Instant::now();
            if now >= until {
                self.skips = self.penalty;
                self.penalty = (self.penalty * 2 + 1).min(255);
                return Some(false);
            }
            if now >= pause_at {
                return None;
            }
        }
    }
}
