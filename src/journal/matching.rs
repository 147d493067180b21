//! Pairs the calls of a resumed run with those of the earlier runs, and decides whether a new write is safe.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::OnceLock,
};

use super::{
    entry::{CallEntry, Effect, Outcome, Settled, Start},
    steering::Stop,
    target::{Target, scalars},
};
use crate::tool::{CallStatus, ErrorCode, Recorded, ToolError};

/// Which call of the resumed run matches which effect. An effect is identified by its index, and a call by its number.
pub(super) struct Matching {
    pub(super) effects: Vec<Effect>,
    targets: Vec<OnceLock<Target>>,
    /// The effects that no call has matched, by tool and arguments, in the order made.
    unmatched: HashMap<(String, String), VecDeque<usize>>,
    /// The finished writes that no call has matched, as (call number in the earlier run, effect index).
    unmatched_writes: BTreeSet<(u32, usize)>,
    effect_of: HashMap<u32, usize>,
    call_of: Vec<Option<u32>>,
    /// The number of the last finished write that has been matched, plus one.
    matched_up_to: u32,
    /// The live calls that were made while a finished write was unmatched, each with `matched_up_to` at that time.
    early_calls: HashMap<u32, (CallEntry, u32)>,
    recoveries: Vec<Recovery>,
    kept_failures: BTreeSet<usize>,
}

/// A call that failed in the earlier run and has now succeeded, either unchanged or in a mended form.
struct Recovery {
    effect: usize,
    is_unchanged: bool,
    target: Target,
    /// The strings and numbers in the call's arguments and result.
    values: Vec<String>,
}

impl Matching {
    pub(super) fn new(start: &Start) -> Self {
        let effects = start.effects.clone();
        let in_order: BTreeSet<(u32, usize)> = effects.iter().map(|effect| effect.number).zip(0..).collect();
        let mut unmatched: HashMap<_, VecDeque<_>> = HashMap::new();
        in_order
            .iter()
            .for_each(|&(_, index)| unmatched.entry(effects[index].call.key()).or_default().push_back(index));
        Self {
            targets: effects.iter().map(|_| OnceLock::new()).collect(),
            unmatched,
            unmatched_writes: in_order.into_iter().filter(|&(_, index)| effects[index].is_write()).collect(),
            effect_of: HashMap::new(),
            call_of: vec![None; effects.len()],
            matched_up_to: 0,
            early_calls: HashMap::new(),
            recoveries: Vec::new(),
            kept_failures: start.kept_failures.clone(),
            effects,
        }
    }

    /// Whether every finished write has been matched. From then on, all calls are live.
    pub(super) fn is_complete(&self) -> bool {
        self.unmatched_writes.is_empty()
    }

    pub(super) fn unmatched_writes(&self) -> impl Iterator<Item = &Effect> {
        self.unmatched_writes.iter().map(|&(_, index)| &self.effects[index])
    }

    pub(super) fn effect_of(&self, call: u32) -> Option<usize> {
        self.effect_of.get(&call).copied()
    }

    pub(super) fn call_of(&self, effect: usize) -> Option<u32> {
        self.call_of[effect]
    }

    /// Whether the call is new in the mended program. Once a failed call has succeeded, no call counts as new, because
    /// that success may have led to it.
    pub(super) fn is_added(&self, call: u32) -> bool {
        !self.is_complete() && self.effect_of(call).is_none() && self.recoveries.is_empty()
    }

    /// Whether the run has gone beyond the point at which the earlier run made this call.
    pub(super) fn has_passed(&self, effect: usize) -> bool {
        self.is_complete()
            || self.effects[effect].number < self.matched_up_to
            || self.recoveries.iter().any(|recovery| self.effects[recovery.effect].call == self.effects[effect].call)
    }

    /// Pairs a call with the first unmatched effect that has its tool and arguments, and gives the result to reuse.
    pub(super) fn add_call(&mut self, number: u32, call: &CallEntry) -> Option<Recorded> {
        if self.is_complete() {
            return None;
        }
        let alike = self.unmatched.entry(call.key()).or_default();
        let found = std::iter::from_fn(|| alike.pop_front()).find(|&effect| self.call_of[effect].is_none());
        let recorded = found.and_then(|effect| {
            self.pair(number, effect);
            self.recorded(effect, call)
        });
        if recorded.is_none() {
            self.early_calls.insert(number, (call.clone(), self.matched_up_to));
        }
        recorded
    }

    pub(super) fn pair(&mut self, call: u32, effect: usize) {
        let Some(number) = self.effects.get(effect).map(|effect| effect.number) else { return };
        self.effect_of.insert(call, effect);
        self.call_of[effect] = Some(call);
        if self.unmatched_writes.remove(&(number, effect)) {
            self.matched_up_to = self.matched_up_to.max(number.saturating_add(1));
        }
    }

    /// Whether the call was made before the last finished write was matched, and got no recorded result.
    pub(super) fn is_early(&self, call: u32) -> bool {
        self.early_calls.contains_key(&call)
    }

    /// The result that [`add_call`](Self::add_call) gave for this call.
    pub(super) fn reused_by(&self, number: u32, call: &CallEntry) -> Option<Recorded> {
        self.recorded(self.effect_of(number).filter(|_| !self.is_early(number))?, call)
    }

    fn recorded(&self, index: usize, call: &CallEntry) -> Option<Recorded> {
        let (effect, tool) = (&self.effects[index], &call.tool);
        let (status, result) = match &effect.outcome {
            Outcome::Failed => {
                (CallStatus::Error, Err(effect.error.as_ref().filter(|_| self.must_fail_again(index))?.clone()))
            }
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
                     Check whether it took effect, and catch this error; call it again only if it did not"
                );
                (CallStatus::Unknown, Err(ToolError::with_code(ErrorCode::Aborted, message)))
            }
        };
        Some(Recorded { access: effect.access, status, result, images: effect.images.clone() })
    }

    /// Whether a failed call gets its recorded error instead of running again. It does if finished writes depend on the
    /// failure, or if the program went on to the same target, as with a retry or "create it if it is missing".
    fn must_fail_again(&self, index: usize) -> bool {
        let failed = &self.effects[index];
        let is_write = failed.access.may_write();
        let builds_on_it = |(other, later): (usize, &Effect)| {
            later.number >= failed.settled_at
                && later.outcome != Outcome::Failed
                && (is_write || later.is_write())
                && self.target(index).overlaps(self.target(other))
        };
        self.kept_failures.contains(&index)
            || ((failed.handled || !is_write) && self.effects.iter().enumerate().any(builds_on_it))
    }

    /// Notes the result of a live call. Returns whether it succeeded where the earlier run's call had failed.
    pub(super) fn add_result(&mut self, settled: &Settled) -> bool {
        let effect = self.effect_of(settled.call).filter(|&effect| self.effects[effect].outcome == Outcome::Failed);
        let (Some(effect), Some((call, _)), Ok(result)) =
            (effect, self.early_calls.get(&settled.call), &settled.result)
        else {
            return false;
        };
        let values = [scalars(&call.parsed_arguments()), scalars(&result.parse().unwrap_or_default())].concat();
        let is_unchanged = call.key() == self.effects[effect].call.key();
        self.recoveries.push(Recovery { effect, is_unchanged, target: Target::of_call(call), values });
        true
    }

    /// Checks that the new write `call` may start now. Returns the index of the failed write that it replaces, if any.
    pub(super) fn check_write(&self, call: u32) -> Result<Option<usize>, Stop> {
        let Some((new, matched_up_to)) = self.early_calls.get(&call) else { return Ok(None) };
        let target = Target::of_call(new);
        let comes_later = |&index: &usize| match self.call_of[index] {
            Some(other) => other > call && self.effects[index].outcome != Outcome::Failed,
            None => {
                self.effects[index].outcome != Outcome::Failed
                    && self.effects[index].number >= *matched_up_to
                    && !self.is_complete()
            }
        };
        if let Some(later) =
            (0..self.effects.len()).filter(comes_later).find(|&index| self.target(index).overlaps(&target))
        {
            return Err(Stop::SameTarget { new: new.clone(), later: self.effects[later].call.clone() });
        }
        let Some(&(next_finished, finished)) = self.unmatched_writes.first() else { return Ok(None) };
        let is_retry = self
            .effect_of(call)
            .is_some_and(|failed| self.effects[failed].number < next_finished && !self.kept_failures.contains(&failed));
        // A call that now succeeds may lead to further writes on its target, which the earlier run never reached.
        let follows_up =
            |recovery: &Recovery| recovery.target.overlaps(&target) || target.is_named_by(&recovery.values);
        if is_retry || self.recoveries.iter().any(follows_up) {
            return Ok(None);
        }
        let replaced = self.failed_write_to_replace(*matched_up_to..next_finished, new, &target);
        replaced
            .map(Some)
            .ok_or_else(|| Stop::Unmatched { new: new.clone(), finished: self.effects[finished].call.clone() })
    }

    /// Finds a failed write of which `new` seems to be the mended form, among the calls whose numbers are in `gap`.
    fn failed_write_to_replace(&self, gap: std::ops::Range<u32>, new: &CallEntry, target: &Target) -> Option<usize> {
        let in_gap = |index: usize| gap.contains(&self.effects[index].number);
        let recovered: Vec<&Recovery> = self.recoveries.iter().filter(|recovery| in_gap(recovery.effect)).collect();
        // If an unchanged call now succeeds, later failed writes may have been its retries, so replace none.
        if recovered.iter().any(|recovery| recovery.is_unchanged) {
            return None;
        }
        let is_replaceable = |&index: &usize| {
            let effect = &self.effects[index];
            in_gap(index)
                && self.call_of[index].is_none()
                && effect.outcome == Outcome::Failed
                && effect.access.may_write()
                && !self.kept_failures.contains(&index)
                && (effect.call.tool == new.tool || self.target(index).overlaps(target))
                && recovered.iter().all(|recovery| self.effects[recovery.effect].call != effect.call)
        };
        (0..self.effects.len()).find(is_replaceable)
    }

    /// The recorded reads that a new write may depend on: those that were reused, or may yet be. Of several reads with
    /// the same arguments only the last counts, because its result superseded the others in the earlier run.
    pub(super) fn reads_in_use(&self) -> BTreeSet<usize> {
        let mut last: HashMap<_, usize> = HashMap::new();
        for (index, effect) in self.effects.iter().enumerate().filter(|(_, effect)| !effect.access.may_write()) {
            let is_in_use = match self.call_of[index] {
                Some(call) => !self.is_early(call),
                None => !self.is_complete() && self.recorded(index, &effect.call).is_some(),
            };
            if is_in_use {
                last.insert(effect.call.key(), index);
            }
        }
        last.into_values().collect()
    }

    fn target(&self, index: usize) -> &Target {
        self.targets[index].get_or_init(|| Target::of_call(&self.effects[index].call))
    }
}
