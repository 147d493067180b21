//! The journal of one run.

use std::{collections::BTreeSet, path::PathBuf};

use super::entry::{CallEntry, Entry, Start};
use crate::ipc::protocol::Reading;

/// The calls and results of one run. Its text, through `Display` and `FromStr`, is what a journal file holds.
#[derive(Clone, Debug)]
pub struct Journal {
    pub(crate) start: Start,
    pub(crate) entries: Vec<Entry>,
    /// The file that the journal was read from, if any.
    pub(crate) path: Option<PathBuf>,
}

impl Journal {
    pub(crate) fn new(start: Start) -> Self {
        Self { start, entries: Vec::new(), path: None }
    }

    /// Roughly the memory that the journal takes.
    pub(crate) fn weight(&self) -> usize {
        self.start.weight() + self.entries.iter().map(Entry::weight).sum::<usize>()
    }

    /// Whether the program ran to its end.
    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.entries.last(), Some(Entry::Finished))
    }

    /// The calls, in the order made.
    pub(crate) fn calls(&self) -> impl Iterator<Item = &CallEntry> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Call(call) => Some(call),
            _ => None,
        })
    }

    /// The clock readings for a run that repeats this one: its own, then the inherited ones that it did not reach.
    pub(crate) fn clock(&self) -> Vec<Reading> {
        let own = self.entries.iter().flat_map(|entry| match entry {
            Entry::Clock(readings) => readings.as_slice(),
            _ => &[],
        });
        let mut clock: Vec<Reading> = own.copied().collect();
        let mut passed = clock.iter().fold(0, |sum: u64, reading| sum.saturating_add(reading.times));
        for &Reading { unix_ms, times } in &self.start.clock {
            clock.extend((times > passed).then(|| Reading { unix_ms, times: times - passed }));
            passed = passed.saturating_sub(times);
        }
        clock
    }

    /// Whether this run, or one that it resumes, has changed something or may have.
    pub(crate) fn has_writes(&self) -> bool {
        self.start.effects.iter().any(|effect| effect.is_write()) || self.has_new_writes()
    }

    /// Whether this run itself has changed something, or may have.
    pub(crate) fn has_new_writes(&self) -> bool {
        let is_new_write = |entry: &Entry| matches!(entry, Entry::Settle(settled) if settled.is_new_write());
        self.entries.iter().any(is_new_write) || !self.writes_in_flight().is_empty()
    }

    /// The writes that were started and have no result, because the run was killed or dropped.
    pub(super) fn writes_in_flight(&self) -> BTreeSet<u32> {
        let mut in_flight = BTreeSet::new();
        for entry in &self.entries {
            match entry {
                Entry::Dispatch(call) => in_flight.insert(*call),
                Entry::Settle(settled) => in_flight.remove(&settled.call),
                _ => false,
            };
        }
        in_flight
    }
}

/// The id of a program's call: the step's id, a slash, and the call's number counted from 1.
pub(crate) fn call_id(step: &str, number: u32) -> String {
    [step, "/", itoa::Buffer::new().format(u64::from(number) + 1)].concat()
}
