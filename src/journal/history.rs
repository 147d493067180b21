//! What a resumed run inherits from the runs before it, and which run a session resumes.

use std::{collections::HashSet, mem::take, sync::Arc};

use super::{
    entry::{CallEntry, Effect, Entry, Outcome, Start, last_write},
    record::Journal,
    resume::{Resume, replaces},
};
use crate::tool::{Access, CallStatus};

impl Journal {
    /// Builds the `Start` record for a new run that resumes this journal's run.
    pub(crate) fn resumed(&self, step: String, source: String) -> Start {
        let clock = if self.has_new_writes() { self.clock() } else { self.start.clock.clone() };
        let effects = self.history();
        Start {
            adds_catch: count_catches(&source) > count_catches(&self.start.source),
            kept_failures: Default::default(),
            step,
            source,
            resumed: true,
            clock,
            effects,
            seed: self.start.seed,
            superseded: self.start.superseded.clone(),
        }
    }

    /// The writes that finished or may have finished, in this run and in the runs that it resumes.
    pub(crate) fn writes(&self) -> Vec<CallEntry> {
        self.history().into_iter().filter(Effect::is_write).map(|effect| effect.call).collect()
    }

    /// The calls that a resumed run must retrace. If this run wrote nothing new, they are the calls that it inherited.
    pub(crate) fn history(&self) -> Vec<Effect> {
        if self.has_new_writes() { up_to_last_write(self.effects()) } else { self.start.effects.clone() }
    }

    /// This run's calls in the order of their results, and then the inherited ones that it did not reach.
    fn effects(&self) -> Vec<Effect> {
        let Resume { matching, order, .. } = Resume::new(self);
        let (mut calls, mut effects, mut timers) = (Vec::<&CallEntry>::new(), Vec::<Effect>::new(), Vec::new());
        let effect = |call: &CallEntry, number, access, outcome| {
            let (error, images, timers) = Default::default();
            Effect {
                call: call.clone(),
                number,
                settled_at: u32::MAX,
                access,
                outcome,
                error,
                handled: false,
                images,
                timers,
            }
        };
        // The index in `effects` of the failed call whose error the program has just received.
        let mut failure: Option<usize> = None;
        for entry in &self.entries {
            match entry {
                Entry::Call(_) | Entry::Handled(_) => {
                    failure.take().into_iter().for_each(|index| effects[index].handled = true);
                    calls.extend(if let Entry::Call(call) = entry { Some(call) } else { None });
                }
                Entry::Fire(timer) => {
                    failure = None;
                    timers.push(*timer);
                }
                Entry::Settle(settled) => {
                    failure = None;
                    let matched = matching.effect_of(settled.call).map(|index| &self.start.effects[index]);
                    // Leave out a new write that was stopped before it started. If it were recorded as failed, the next
                    // resumed run would take it as safe to retry.
                    if matched.is_none() && settled.status == CallStatus::NotStarted && !matching.is_complete() {
                        continue;
                    }
                    let Some(call) = calls
                        .get(settled.call as usize)
                        .filter(|_| matched.is_none_or(|matched| replaces(settled, matched)))
                    else {
                        continue;
                    };
                    let made = match settled.reused.and_then(|index| self.start.effects.get(index)) {
                        Some(reused) => reused.clone(),
                        // A call that was refused before it was classified may have been meant as a write.
                        None => Effect {
                            error: settled.result.clone().err().filter(|_| settled.outcome() == Outcome::Failed),
                            images: settled.images.clone(),
                            ..effect(call, 0, settled.access.unwrap_or(Access::Exclusive), settled.outcome())
                        },
                    };
                    failure = (made.outcome == Outcome::Failed).then_some(effects.len());
                    effects.push(Effect {
                        number: settled.call,
                        settled_at: calls.len() as u32,
                        timers: take(&mut timers),
                        ..made
                    });
                }
                _ => {}
            }
        }
        let in_flight = self.writes_in_flight();
        let settled: HashSet<u32> = effects.iter().map(|effect| effect.number).collect();
        for (call, number) in calls.iter().zip(0..).filter(|(_, number)| !settled.contains(number)) {
            let unsettled = match (in_flight.contains(&number), matching.effect_of(number)) {
                (true, _) => effect(call, number, Access::Exclusive, Outcome::Unknown),
                (false, None) if matching.is_complete() => effect(call, number, Access::ReadOnly, Outcome::Failed),
                (false, _) => continue,
            };
            effects.push(Effect { settled_at: calls.len() as u32, timers: take(&mut timers), ..unsettled });
        }
        let after_this_run = |number: u32| number.saturating_add(calls.len() as u32);
        for (place, timer) in order.iter() {
            let (inherited, call) = (&self.start.effects[place.effect], matching.call_of(place.effect));
            match timer {
                Some(timer) => timers.push(timer),
                None if call.is_some_and(|call| in_flight.contains(&call)) => {}
                // Drop an inherited read or failed call that this run skipped.
                None if call.is_none() && !inherited.is_write() && matching.has_passed(place.effect) => {}
                None => effects.push(Effect {
                    number: call.unwrap_or_else(|| after_this_run(inherited.number)),
                    settled_at: after_this_run(inherited.settled_at),
                    timers: take(&mut timers),
                    ..inherited.clone()
                }),
            }
        }
        effects
    }
}

/// How many `catch` clauses and `.catch()` calls a program has.
fn count_catches(source: &str) -> usize {
    source.split("catch").skip(1).filter(|rest| rest.trim_start().starts_with(['(', '{'])).count()
}

/// Drops the calls that were made after the last finished write, so that the resumed run makes them afresh.
fn up_to_last_write(effects: Vec<Effect>) -> Vec<Effect> {
    let last_write = last_write(&effects);
    let (mut kept, mut timers) = (Vec::new(), Vec::new());
    for mut effect in effects {
        timers.append(&mut effect.timers);
        if Some(effect.number) <= last_write {
            kept.push(Effect { timers: take(&mut timers), ..effect });
        }
    }
    kept
}

/// The session's last failed run, which `resume: true` resumes.
#[derive(Default)]
pub(crate) enum LastFailure {
    #[default]
    None,
    /// The run was too large for its journal, so it cannot be resumed.
    Outgrown,
    Recorded {
        journal: Arc<Journal>,
        /// How many writes the session had made when the run ended.
        writes: u64,
    },
}

impl LastFailure {
    /// Keeps the journal of a failed run, which is `None` if the run outgrew it.
    pub(crate) fn remember(&mut self, journal: Option<Journal>, writes: u64) {
        let Some(mut journal) = journal else { return *self = Self::Outgrown };
        match self {
            // Keep a journal that has writes when a later run fails without any, such as a run that only inspects data.
            Self::Outgrown if !journal.has_writes() => return,
            Self::Recorded { journal: earlier, .. } if earlier.has_writes() && !journal.has_writes() => return,
            Self::Recorded { journal: earlier, .. }
                if earlier.start.seed != journal.start.seed && earlier.has_writes() =>
            {
                journal.start.superseded = earlier.writes();
            }
            _ => {}
        }
        *self = Self::Recorded { journal: Arc::new(journal), writes };
    }
}
