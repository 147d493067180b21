//! A program's timers. The host keeps them, so that their place among results can be recorded.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

#[derive(Default)]
pub(super) struct Timers {
    due: HashMap<u32, Instant>,
    order: BTreeSet<(Instant, u32)>,
}

impl Timers {
    pub(super) fn set(&mut self, timer: u32, delay_ms: u32, now: Instant) {
        self.clear(timer);
        let due = now + Duration::from_millis(delay_ms.into());
        self.due.insert(timer, due);
        self.order.insert((due, timer));
    }

    pub(super) fn clear(&mut self, timer: u32) {
        if let Some(due) = self.due.remove(&timer) {
            self.order.remove(&(due, timer));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.due.len()
    }

    pub(super) fn next_due(&self) -> Option<Instant> {
        self.order.first().map(|&(due, _)| due)
    }

    pub(super) fn pop_due(&mut self, now: Instant) -> Option<u32> {
        let &(_, timer) = self.order.first().filter(|(due, _)| *due <= now)?;
        self.clear(timer);
        Some(timer)
    }

    /// Each timer with the milliseconds that it has left.
    pub(super) fn remaining(&self, now: Instant) -> Vec<(u32, u32)> {
        self.order.iter().map(|&(due, timer)| (timer, due.saturating_duration_since(now).as_millis() as u32)).collect()
    }
}
