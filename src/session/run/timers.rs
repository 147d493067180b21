//! A program's timers. The host keeps them, so that their place among results can be recorded.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use crate::journal::Timer;

#[derive(Default)]
pub(super) struct Timers {
    by_id: HashMap<u32, (Instant, Timer)>,
    order: BTreeSet<(Instant, u32)>,
}

impl Timers {
    pub(super) fn set(&mut self, timer: Timer, now: Instant) {
        self.clear(timer.id);
        let due = now + Duration::from_millis(timer.delay_ms.into());
        self.by_id.insert(timer.id, (due, timer));
        self.order.insert((due, timer.id));
    }

    pub(super) fn clear(&mut self, id: u32) {
        if let Some((due, _)) = self.by_id.remove(&id) {
            self.order.remove(&(due, id));
        }
    }

    pub(super) fn is_set(&self, timer: Timer) -> bool {
        self.by_id.get(&timer.id).is_some_and(|(_, set)| *set == timer)
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    /// The timer that is due first, and when.
    pub(super) fn first(&self) -> Option<(Instant, Timer)> {
        self.order.first().map(|(_, id)| self.by_id[id])
    }

    /// Each timer with the time that it has left.
    pub(super) fn remaining(&self, now: Instant) -> Vec<Timer> {
        self.order
            .iter()
            .map(|&(due, id)| Timer { id, delay_ms: due.saturating_duration_since(now).as_millis() as u32 })
            .collect()
    }
}
