//! Which recorded results a resumed run may use in place of calls.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use super::{CallEntry, Effect, Outcome};
use crate::{
    executor::Recorded,
    tool::{CallStatus, ErrorCode, ToolError},
};

/// The effects that a resumed run has inherited, and which of them its calls have claimed.
pub(crate) struct Reuse {
    effects: Vec<Effect>,
    /// The n-th call with the same tool and arguments gets the n-th effect. Failures come last, so a retry loop that
    /// succeeded at its second try is not tried again.
    unclaimed: HashMap<(String, String), VecDeque<usize>>,
    unclaimed_writes: usize,
    used: Vec<bool>,
}

impl Reuse {
    pub(crate) fn new(effects: Vec<Effect>) -> Self {
        let mut unclaimed: HashMap<_, VecDeque<_>> = HashMap::new();
        let (failed, others): (Vec<_>, Vec<_>) =
            effects.iter().enumerate().partition(|(_, effect)| effect.outcome == Outcome::Failed);
        for (index, effect) in others.into_iter().chain(failed) {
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
        let (status, result) = match &effect.outcome {
            Outcome::Failed => return None,
            Outcome::Finished(result) if effect.call.raw == call.raw => (CallStatus::Ok, result.clone()),
            Outcome::Finished(_) if !effect.is_write() => return None,
            Outcome::Finished(_) => {
                let form = if effect.call.raw { "with" } else { "without" };
                let message =
                    format!("{tool} finished in the earlier run; call it {form} .raw, as then, for its result");
                (CallStatus::Ok, Err(ToolError::with_code(ErrorCode::InvalidOutput, message)))
            }
            Outcome::Unknown => {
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
