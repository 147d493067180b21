//! What a resumed run inherits from the runs before it.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use super::{CallEntry, Effect, Entry, Journal, JournalError, Outcome, Settled, Start};
use crate::{
    ipc::protocol::Reading,
    tool::{Access, CallStatus},
};

impl Journal {
    /// The start of a run that resumes this one. It inherits all that this and earlier runs did.
    pub(crate) fn resumed(&self, step: String, source: String) -> Start {
        Start {
            step,
            source,
            seed: self.start.seed,
            resumed: true,
            clock: self.inherited_clock(),
            effects: self.effects(),
        }
    }

    /// In the order in which the program got their results.
    fn effects(&self) -> Vec<Effect> {
        let calls: Vec<&CallEntry> = self.calls().collect();
        let (mut effects, mut timers, mut reused, mut in_flight) =
            (Vec::new(), Vec::new(), HashSet::new(), BTreeSet::new());
        let mut has_written = false;
        let effect = |call: u32, access, outcome| {
            Some(Effect {
                call: (*calls.get(call as usize)?).clone(),
                access,
                outcome,
                images: Vec::new(),
                timers: Vec::new(),
            })
        };
        for entry in &self.entries {
            match entry {
                Entry::Dispatch(call) => drop(in_flight.insert(*call)),
                Entry::Fire(timer) => timers.push(*timer),
                Entry::Settle(settled) => {
                    in_flight.remove(&settled.call);
                    reused.extend(settled.reused);
                    has_written |= settled.reused.is_none() && settled.status.is_new_write(settled.access, false);
                    let settled = match settled.reused {
                        Some(place) => self.start.effects.get(place).cloned(),
                        None => effect(settled.call, settled.access.unwrap_or(Access::ReadOnly), outcome(settled))
                            .map(|effect| Effect { images: settled.images.clone(), ..effect }),
                    };
                    effects.extend(settled.map(|effect| Effect { timers: std::mem::take(&mut timers), ..effect }));
                }
                _ => {}
            }
        }
        has_written |= !in_flight.is_empty();
        effects.extend(in_flight.into_iter().filter_map(|call| effect(call, Access::Exclusive, Outcome::Unknown)));
        let left: Vec<&Effect> = self
            .start
            .effects
            .iter()
            .enumerate()
            .filter(|(place, _)| !reused.contains(place))
            .map(|(_, effect)| effect)
            .collect();
        let leaves_writes = left.iter().any(|effect| effect.is_write());
        // A read from before a new write may be out of date, and an old failure matters only for the order of writes.
        let still_holds = |effect: &&Effect| match effect.outcome {
            Outcome::Failed => leaves_writes,
            _ => effect.is_write() || !has_written,
        };
        effects.extend(left.into_iter().filter(still_holds).cloned());
        effects
    }

    /// This run's readings, then those of earlier runs that it did not get as far as.
    pub(super) fn inherited_clock(&self) -> Vec<Reading> {
        let mut clock: Vec<Reading> = self.readings().collect();
        let mut passed = clock.iter().fold(0, |sum: u64, reading| sum.saturating_add(reading.times));
        for &Reading { unix_ms, times } in &self.start.clock {
            clock.extend((times > passed).then(|| Reading { unix_ms, times: times - passed }));
            passed = passed.saturating_sub(times);
        }
        clock
    }

    fn has_writes(&self) -> bool {
        let is_write = |entry: &Entry| match entry {
            Entry::Settle(settled) => settled.status.is_new_write(settled.access, false),
            _ => matches!(entry, Entry::Dispatch(_)),
        };
        self.start.effects.iter().any(Effect::is_write) || self.entries.iter().any(is_write)
    }
}

fn outcome(settled: &Settled) -> Outcome {
    let is_write = settled.access.is_some_and(Access::may_write);
    match settled.status {
        CallStatus::Ok if is_write || settled.result.is_ok() => Outcome::Finished(settled.result.clone()),
        CallStatus::Unknown if is_write => Outcome::Unknown,
        _ => Outcome::Failed,
    }
}

/// The run that `resume: true` refers to.
#[derive(Default)]
pub(crate) enum LastFailure {
    #[default]
    None,
    Outgrown,
    Recorded {
        journal: Arc<Journal>,
        /// How many writes the session had started when the run ended.
        writes: u64,
    },
}

impl LastFailure {
    /// `journal` is `None` if the run outgrew it.
    pub(crate) fn remember(&mut self, journal: Option<Journal>, writes: u64) {
        // A step that fails while looking into a failure must not cost the record of that failure's writes.
        let matters_more = match self {
            Self::None => false,
            Self::Outgrown => true,
            Self::Recorded { journal, .. } => journal.has_writes(),
        };
        *self = match journal {
            Some(journal) if matters_more && !journal.has_writes() => return,
            Some(journal) => Self::Recorded { journal: Arc::new(journal), writes },
            None => Self::Outgrown,
        };
    }

    /// The start of the resumed run, or why there can be none.
    pub(crate) fn resumed(&self, step: String, source: String, writes_now: u64) -> Result<Start, String> {
        let (journal, writes) = match self {
            Self::None => return Err("there is no failed run to resume; nothing was run".into()),
            Self::Outgrown => return Err(format!("{}; nothing was run", JournalError::Outgrown)),
            Self::Recorded { journal, writes } => (journal, *writes),
        };
        let mut start = journal.resumed(step, source);
        if writes_now != writes {
            // Other steps have written since. Reads that no recorded write can depend on had better be made again.
            start.effects.truncate(start.effects.iter().rposition(Effect::is_write).map_or(0, |last| last + 1));
        }
        Ok(start)
    }
}
