//! Stands in for the tools while a program is rehearsed.
//!
//! A write that followed a failure may be the next item of a loop, or a fallback for the call that failed. In the first
//! case the call should be made again, and in the second it must not be. To find out, the program is first run with no
//! tools, as if every such call succeeded. If it still matches every finished write, they do not depend on the failures.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::entry::{CallEntry, Effect, Outcome, Start, last_write};
use crate::{
    json::Json,
    tool::{Access, CallStatus, Recorded},
};

/// A rehearsal fires timers without waiting, so this limit keeps a `setInterval` from firing for ever.
const MOST_NEW_TIMERS: usize = 10_000;

/// Up to this many failures are tried one by one. More are tried in groups, since each try runs the program.
const MOST_TRIED_ALONE: usize = 12;

impl Start {
    /// The failures that came before a finished write, which may depend on them, as groups of indices into `effects`.
    pub(crate) fn failures_to_rehearse(&self) -> Vec<Vec<usize>> {
        let last_write = last_write(&self.effects);
        let came_before =
            |(_, effect): &(usize, &Effect)| effect.outcome == Outcome::Failed && Some(effect.settled_at) <= last_write;
        let failures: Vec<_> = self.effects.iter().enumerate().filter(came_before).collect();
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for &(index, effect) in &failures {
            let alone = (failures.len() <= MOST_TRIED_ALONE).then_some(index);
            groups.entry((alone, &effect.call.tool, effect.handled)).or_default().push(index);
        }
        groups.into_values().collect()
    }
}

pub(super) struct Rehearsal {
    /// A real result of each tool, which has the shape that the program expects.
    samples: HashMap<String, Json>,
    new_timers: usize,
}

impl Rehearsal {
    pub(super) fn new(effects: &[Effect]) -> Self {
        let sample = |effect: &Effect| match &effect.outcome {
            Outcome::Finished(Ok(result)) => Some((effect.call.tool.clone(), result.clone())),
            _ => None,
        };
        Self { samples: effects.iter().filter_map(sample).collect(), new_timers: 0 }
    }

    /// A made-up success for a call that would be executed.
    pub(super) fn result(&self, call: &CallEntry) -> Recorded {
        let result = self.samples.get(&call.tool).cloned().unwrap_or_else(|| json!({}).into());
        Recorded { access: Access::ReadOnly, status: CallStatus::Ok, result: Ok(result), images: Vec::new() }
    }

    /// Counts a timer that the earlier run did not have, and returns whether it may fire.
    pub(super) fn allows_timer(&mut self) -> bool {
        self.new_timers += 1;
        self.new_timers <= MOST_NEW_TIMERS
    }
}
