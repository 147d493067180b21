//! The two clocks that bound a run, and whether its worker is computing or waiting.

use std::time::{Duration, Instant};

use crate::{
    failure::{ErrorKind, Failure},
    limits::Limits,
};

/// A time limit that can be paused.
struct Countdown {
    limit: Duration,
    left: Duration,
    since: Option<Instant>,
}

impl Countdown {
    fn new(limit: Duration) -> Self {
        Self { limit, left: limit, since: None }
    }

    fn set_running(&mut self, running: bool, now: Instant) {
        if let Some(since) = std::mem::replace(&mut self.since, running.then_some(now)) {
            self.left = self.left.saturating_sub(now.saturating_duration_since(since));
        }
    }

    fn ends_at(&self) -> Option<Instant> {
        self.since?.checked_add(self.left)
    }
}

pub(super) struct Watch {
    /// The time of the loop's current turn.
    pub(super) now: Instant,
    run: Countdown,
    compute: Countdown,
    sent: u64,
}

impl Watch {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            now: Instant::now(),
            run: Countdown::new(limits.timeout),
            compute: Countdown::new(limits.compute),
            sent: 0,
        }
    }

    pub(super) fn start(&mut self) {
        self.now = Instant::now();
        self.run.set_running(true, self.now);
        self.compute.set_running(true, self.now);
    }

    /// Pauses the run's time limit while an approver is being asked.
    pub(super) fn set_asking(&mut self, asking: bool) {
        if self.run.since.is_some() == asking {
            self.now = Instant::now();
            self.run.set_running(!asking, self.now);
        }
    }

    pub(super) fn command_sent(&mut self) {
        self.sent += 1;
        if self.is_worker_idle() {
            self.compute.set_running(true, Instant::now());
        }
    }

    /// Notes that the worker has handled `handled` commands. It is idle only if that covers every command sent.
    pub(super) fn worker_waits(&mut self, handled: u64) {
        if handled == self.sent {
            self.compute.set_running(false, self.now);
        }
    }

    pub(super) fn is_worker_idle(&self) -> bool {
        self.compute.since.is_none()
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.run.ends_at().into_iter().chain(self.compute.ends_at()).min()
    }

    pub(super) fn check(&self) -> Result<(), Failure> {
        for (countdown, verb) in [(&self.run, "ran"), (&self.compute, "computed")] {
            if countdown.ends_at().is_some_and(|end| end <= self.now) {
                return Err(Failure::new(
                    ErrorKind::Timeout,
                    format!("timeout: the program {verb} for more than {:?}", countdown.limit),
                ));
            }
        }
        Ok(())
    }
}
