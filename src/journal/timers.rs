//! A program's timers. The host keeps them, so that their order among results can be recorded and repeated.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use super::entry::Timer;

#[derive(Default)]
pub(crate) struct Timers {
    by_id: HashMap<u32, (Instant, Timer)>,
    by_due: BTreeSet<(Instant, u32)>,
}

impl Timers {
    pub(crate) fn set(&mut self, timer: Timer, now: Instant) {
        self.clear(timer.id);
        let due = now + Duration::from_millis(timer.delay_ms.into());
        self.by_id.insert(timer.id, (due, timer));
        self.by_due.insert((due, timer.id));
    }

    pub(crate) fn clear(&mut self, id: u32) {
        if let Some((due, _)) = self.by_id.remove(&id) {
            self.by_due.remove(&(due, id));
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.by_id.len()
    }

    /// Each timer with the time at which it is due, the earliest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Instant, Timer)> {
        self.by_due.iter().map(|(_, id)| self.by_id[id])
    }

    /// Finds the timer that matches one from an earlier run. The delay must be equal; an edit may have changed the id.
    pub(super) fn like(&self, recorded: Timer) -> Option<(Instant, Timer)> {
        let is_alike = |(_, timer): &(Instant, Timer)| timer.delay_ms == recorded.delay_ms;
        self.by_id.get(&recorded.id).copied().filter(is_alike).or_else(|| self.iter().find(is_alike))
    }

    /// Each timer with the time that it has left.
    pub(crate) fn remaining(&self, now: Instant) -> Vec<Timer> {
        let left = |due: Instant| due.saturating_duration_since(now).as_millis() as u32;
        self.iter().map(|(due, timer)| Timer { delay_ms: left(due), ..timer }).collect()
    }
}
