//! Which recorded results a resumed run may use in place of calls.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    sync::Arc,
};

use serde_json::Value;

use super::{CallEntry, Effect, Entry, Journal, JournalError, Start};
use crate::{Access, CallStatus, ErrorCode, ToolError, executor::Recorded, protocol::Reading};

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
        let (mut effects, mut reused, mut in_flight) = (Vec::new(), HashSet::new(), BTreeSet::new());
        let mut has_written = false;
        let mut add = |call: u32, access, result, images: &[_]| {
            effects.extend(calls.get(call as usize).map(|&call| Effect {
                call: call.clone(),
                access,
                result,
                images: images.to_vec(),
            }));
        };
        for entry in &self.entries {
            match entry {
                Entry::Dispatch(call) => has_written |= in_flight.insert(*call),
                Entry::Settle(settled) => {
                    in_flight.remove(&settled.call);
                    reused.extend(settled.reused);
                    match (settled.status, settled.access) {
                        (_, None) => {}
                        (CallStatus::Ok, Some(Access::ReadOnly)) if settled.result.is_err() => {}
                        (CallStatus::Ok, Some(access)) => {
                            add(settled.call, access, Some(settled.result.clone()), &settled.images)
                        }
                        (CallStatus::Unknown, Some(access)) if access != Access::ReadOnly => {
                            add(settled.call, access, None, &[])
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        in_flight.into_iter().for_each(|call| add(call, Access::Exclusive, None, &[]));
        // A read from before a new write may be out of date.
        let still_holds =
            |(index, effect): &(usize, &Effect)| !reused.contains(index) && (effect.is_write() || !has_written);
        effects.extend(self.start.effects.iter().enumerate().filter(still_holds).map(|(_, effect)| effect.clone()));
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
        self.start.effects.iter().any(Effect::is_write)
            || self.entries.iter().any(|entry| matches!(entry, Entry::Dispatch(_)))
    }
}

/// The effects that a resumed run has inherited, and which of them its calls have claimed.
pub(crate) struct Reuse {
    effects: Vec<Effect>,
    /// The n-th call with the same tool and arguments gets the n-th effect. Failures do not count, so a retry loop
    /// that succeeded at its second try is not tried again.
    unclaimed: HashMap<(String, String), VecDeque<usize>>,
    unclaimed_writes: usize,
    used: Vec<bool>,
}

impl Reuse {
    pub(crate) fn new(effects: Vec<Effect>) -> Self {
        let mut unclaimed: HashMap<_, VecDeque<_>> = HashMap::new();
        for (index, effect) in effects.iter().enumerate() {
            unclaimed.entry(key(&effect.call)).or_default().push_back(index);
        }
        let unclaimed_writes = effects.iter().filter(|effect| effect.is_write()).count();
        Self { used: vec![false; effects.len()], effects, unclaimed, unclaimed_writes }
    }

    pub(crate) fn claim(&mut self, call: &CallEntry) -> Option<usize> {
        let index = self.unclaimed.get_mut(&key(call))?.pop_front()?;
        self.unclaimed_writes -= usize::from(self.effects[index].is_write());
        Some(index)
    }

    /// What a call gets from the effect that it claimed, if it need not run.
    pub(crate) fn recorded(&self, index: usize, call: &CallEntry) -> Option<Recorded> {
        let (effect, tool) = (&self.effects[index], &call.tool);
        let (status, result) = match &effect.result {
            Some(result) if effect.call.raw == call.raw => (CallStatus::Ok, result.clone()),
            Some(_) if !effect.is_write() => return None,
            Some(_) => {
                let form = if effect.call.raw { "with" } else { "without" };
                let message =
                    format!("{tool} finished in the earlier run; call it {form} .raw, as then, for its result");
                (CallStatus::Ok, Err(ToolError::with_code(ErrorCode::InvalidOutput, message)))
            }
            None => {
                let message = format!(
                    "{tool} was started by the earlier run, and its outcome is unknown. \
                     Check whether it took effect; if it did not, catch this error and call it again"
                );
                (CallStatus::Unknown, Err(ToolError::with_code(ErrorCode::Aborted, message)))
            }
        };
        Some(Recorded { access: effect.access, status, result, images: effect.images.clone() })
    }

    pub(crate) fn mark_used(&mut self, index: usize) {
        if let Some(used) = self.used.get_mut(index) {
            *used = true;
        }
    }

    pub(crate) fn has_unclaimed_writes(&self) -> bool {
        self.unclaimed_writes > 0
    }

    pub(crate) fn has_writes(&self) -> bool {
        self.effects.iter().any(Effect::is_write)
    }

    pub(crate) fn unrepeated_writes(&self) -> impl Iterator<Item = &Effect> {
        self.effects
            .iter()
            .zip(&self.used)
            .filter(|(effect, used)| effect.is_write() && !**used)
            .map(|(effect, _)| effect)
    }
}

/// The order of keys does not make another call.
fn key(call: &CallEntry) -> (String, String) {
    let mut arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    arguments.sort_all_objects();
    (call.tool.clone(), arguments.to_string())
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
