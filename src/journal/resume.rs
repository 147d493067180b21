//! Steers a resumed run: it retraces the failed run, or stops before it writes anything new.
//!
//! Until every finished write has been matched, the program gets one result or timer at a time, in the recorded order.
//! A new write waits until no more recorded inputs can be delivered, and until the reused reads have been made again.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    time::Instant,
};

use super::{
    entry::{CallEntry, Effect, Entry, Outcome, Settled, Timer},
    matching::Matching,
    order::{Order, Place},
    record::Journal,
    rehearsal::Rehearsal,
    staleness::OwnWrites,
    steering::{Moment, Next, Route, Stop},
    target::without_generated_values,
};
use crate::{
    json::Json,
    tool::{Access, CallStatus, ErrorCode, ToolError},
};

pub(super) struct Resume {
    pub(super) matching: Matching,
    pub(super) order: Order,
    /// Results that are held back until their turn in the recorded order.
    held: BTreeMap<Place, Settled>,
    /// Results with no position in the recorded order. They are delivered when the program cannot go on without them.
    unplaced: VecDeque<Settled>,
    /// The running calls that are new in the mended program.
    added_calls: HashSet<u32>,
    /// The results of calls that are new in the mended program. They are delivered before any recorded input, so that
    /// the code after a new call draws the same random values as it did in the earlier run.
    added_results: VecDeque<Settled>,
    /// The calls that wait for an answer from outside.
    pending: HashSet<u32>,
    /// The new write that is next to start.
    waiting_write: Option<u32>,
    reads: ReadCheck,
    repeats_clock: bool,
    adds_catch: bool,
    /// The writes of unknown outcome that the program has not yet checked with a read, each with its `settled_at`. This
    /// stays empty if the mended program adds a `catch`, which is assumed to handle such a write.
    unchecked_writes: HashMap<(String, String), u32>,
    pub(super) rehearsal: Option<Rehearsal>,
}

/// The progress of making the reused reads again, to see whether they have changed.
enum ReadCheck {
    NotStarted,
    Running { left: BTreeSet<usize>, own_writes: Box<OwnWrites> },
    Passed,
}

impl Resume {
    /// Builds the state of a resumed run by applying the entries that `journal` already has.
    pub(super) fn new(journal: &Journal) -> Self {
        let mut resume = Self {
            matching: Matching::new(&journal.start),
            order: Order::new(&journal.start.effects),
            held: BTreeMap::new(),
            unplaced: VecDeque::new(),
            added_calls: HashSet::new(),
            added_results: VecDeque::new(),
            pending: HashSet::new(),
            waiting_write: None,
            reads: if journal.has_new_writes() { ReadCheck::Passed } else { ReadCheck::NotStarted },
            repeats_clock: !journal.start.clock.is_empty(),
            adds_catch: journal.start.adds_catch,
            unchecked_writes: HashMap::new(),
            rehearsal: None,
        };
        let mut calls = 0..;
        for entry in &journal.entries {
            match entry {
                Entry::Call(call) => drop(resume.matching.add_call(calls.next().unwrap_or_default(), call)),
                Entry::StandIn { call, effect } => resume.matching.pair(*call, *effect),
                Entry::Fire(timer) => resume.pass_timer(*timer),
                Entry::Settle(settled) => {
                    resume.matching.add_result(settled);
                    if let Some(effect) = resume
                        .matching
                        .effect_of(settled.call)
                        .filter(|&effect| replaces(settled, &journal.start.effects[effect]))
                    {
                        resume.order.remove(Place::of_result(effect));
                    }
                }
                _ => {}
            }
        }
        resume
    }

    pub(super) fn add_call(&mut self, number: u32, call: &CallEntry) -> Result<Route, Stop> {
        let is_past_checks = self.matching.is_complete() && matches!(self.reads, ReadCheck::Passed);
        if let Some(recorded) = self.matching.add_call(number, call) {
            if !self.adds_catch && recorded.status == CallStatus::Unknown {
                let told_at =
                    self.matching.effect_of(number).map_or(0, |effect| self.matching.effects[effect].settled_at);
                self.unchecked_writes.insert(without_generated_values(call), told_at);
            }
            return Ok(Route::Reused(recorded));
        }
        // Stop a blind retry. A loop that retries after any error could repeat a write that did take effect.
        if !self.unchecked_writes.is_empty() && self.unchecked_writes.contains_key(&without_generated_values(call)) {
            return Err(Stop::BlindRetry { new: call.clone() });
        }
        if self.matching.is_added(number) {
            self.added_calls.insert(number);
        }
        Ok(match &self.rehearsal {
            Some(rehearsal) => Route::Reused(rehearsal.result(call)),
            None if is_past_checks => Route::Live,
            None => Route::LiveOnceSafe,
        })
    }

    /// How a call gets its result if it was still unanswered when the run was suspended.
    pub(super) fn route(&self, number: u32, call: &CallEntry) -> Route {
        self.matching.reused_by(number, call).map_or(Route::LiveOnceSafe, Route::Reused)
    }

    /// Keeps a result until its turn, or gives it back if the order no longer matters.
    pub(super) fn add_result(&mut self, mut settled: Settled, is_reused: bool) -> Option<Settled> {
        let effect = self.matching.effect_of(settled.call);
        settled.reused = effect.filter(|_| is_reused && !self.matching.is_early(settled.call));
        if settled.access == Some(Access::ReadOnly) && settled.result.is_ok() {
            // A reused read can show a write's outcome only if it was first made after the program got the write's
            // error.
            let made_at = settled.reused.map_or(u32::MAX, |effect| self.matching.effects[effect].number);
            self.unchecked_writes.retain(|_, told_at| *told_at > made_at);
        }
        if self.matching.is_complete() && !self.holds_results() {
            return Some(settled);
        }
        let is_added = self.added_calls.remove(&settled.call);
        let has_recovered = self.matching.add_result(&settled);
        match effect {
            // The earlier run did nothing after this call failed. Code that runs now that it succeeds would use up the
            // random values and clock readings recorded for other calls, so deliver the result as late as possible.
            Some(effect) if has_recovered && !self.matching.effects[effect].handled => {
                self.order.remove(Place::of_result(effect));
                self.unplaced.push_back(settled);
            }
            Some(effect) => drop(self.held.insert(Place::of_result(effect), settled)),
            None if is_added => self.added_results.push_back(settled),
            None => self.unplaced.push_back(settled),
        }
        None
    }

    pub(super) fn add_pending(&mut self, call: u32) {
        self.pending.insert(call);
    }

    pub(super) fn add_waiting_write(&mut self, call: u32) {
        self.waiting_write = Some(call);
    }

    /// Takes the result of a read that was made again.
    pub(super) fn add_reread(
        &mut self,
        effect: usize,
        status: CallStatus,
        fresh: &Result<Json, ToolError>,
    ) -> Result<(), Stop> {
        let ReadCheck::Running { left, own_writes } = &mut self.reads else { return Ok(()) };
        let read = &self.matching.effects[effect];
        let is_same = matches!(&read.outcome, Outcome::Finished(old) if old == fresh);
        let is_answer = status == CallStatus::Ok
            || (status == CallStatus::Error && fresh.as_ref().is_err_and(|error| error.code != ErrorCode::Timeout));
        let still_holds = is_same || (is_answer && own_writes.explain(read, fresh));
        if !still_holds {
            return Err(match fresh {
                Ok(_) => Stop::Stale { read: read.call.clone() },
                Err(error) => Stop::Unverified { read: read.call.clone(), reason: error.message.clone() },
            });
        }
        left.remove(&effect);
        if left.is_empty() {
            self.reads = ReadCheck::Passed;
        }
        Ok(())
    }

    fn holds_results(&self) -> bool {
        !self.held.is_empty() || !self.unplaced.is_empty() || !self.added_results.is_empty()
    }

    /// Whether any held result came from a live call. Such a result is not in the journal, so suspending would lose it.
    pub(super) fn holds_live_results(&self) -> bool {
        self.held.values().chain(&self.unplaced).chain(&self.added_results).any(|settled| settled.reused.is_none())
    }

    /// Takes the held result that is first in the recorded order, or else a result with no position in that order.
    pub(super) fn take_held(&mut self) -> Option<Settled> {
        let Some((place, settled)) = self.held.pop_first() else {
            return self.added_results.pop_front().or_else(|| self.unplaced.pop_front());
        };
        self.order.remove(place);
        Some(settled)
    }

    /// Takes a held result, but only once every finished write is matched and the recorded order no longer matters.
    pub(super) fn take_released(&mut self) -> Option<Settled> {
        if self.matching.is_complete() { self.take_held() } else { None }
    }

    /// What to do next, or `None` if the run can go on as a live one does.
    pub(super) fn next(&mut self, moment: Moment<'_>) -> Result<Option<Next>, Stop> {
        if !self.matching.is_complete() {
            let must_wait = !moment.is_idle || matches!(self.reads, ReadCheck::Running { .. });
            return Ok(Some(if must_wait { Next::Wait(None) } else { self.retrace(moment)? }));
        }
        if self.rehearsal.is_some() {
            return Ok(Some(Next::EndRehearsal));
        }
        if std::mem::take(&mut self.repeats_clock) {
            return Ok(Some(Next::UseRealClock));
        }
        // The first new write waits for running calls, because a reused error may still end the program.
        let is_first_write = !matches!(self.reads, ReadCheck::Passed);
        match self.waiting_write {
            Some(call) if moment.is_idle && !(is_first_write && moment.has_running_calls) => {
                self.matching.check_write(call)?;
                Ok(Some(self.start_write(call, None)))
            }
            _ => Ok(None),
        }
    }

    fn retrace(&mut self, moment: Moment<'_>) -> Result<Next, Stop> {
        if let Some(settled) = self.added_results.pop_front() {
            return Ok(Next::Deliver(settled));
        }
        if moment.has_running_calls && !self.added_calls.is_empty() {
            return Ok(Next::Wait(None));
        }
        let Some((first, recorded_timer)) = self.order.iter().next() else { return self.leave_order(moment, false) };
        if let Some(timer) = recorded_timer.and_then(|recorded| moment.timers.like(recorded)) {
            return Ok(self.fire(first, timer, moment));
        }
        if self.held.contains_key(&first) {
            return Ok(self.take_held().map_or(Next::Wait(None), Next::Deliver));
        }
        let awaited = self.matching.call_of(first.effect).filter(|_| recorded_timer.is_none());
        if awaited.is_some_and(|call| self.pending.contains(&call)) && !self.holds_live_results() {
            return Ok(Next::Wait(None));
        }
        self.leave_order(moment, awaited.is_some())
    }

    /// Decides what to do when the next recorded result or timer is not available. `is_awaited` says that the program
    /// has made the call whose result is next.
    fn leave_order(&mut self, moment: Moment<'_>, is_awaited: bool) -> Result<Next, Stop> {
        if !is_awaited && let Some(settled) = self.unplaced.pop_front() {
            return Ok(Next::Deliver(settled));
        }
        if moment.has_running_calls {
            return Ok(Next::Wait(None));
        }
        let refusal = match self.waiting_write.map(|call| (call, self.matching.check_write(call))) {
            Some((call, Ok(stands_in_for))) => return Ok(self.start_write(call, stands_in_for)),
            Some((_, Err(stop))) => Some(stop),
            None => None,
        };
        // The mended program may lack the expected call or timer, so take the earliest input that is available.
        let placed_timer = moment
            .timers
            .iter()
            .filter_map(|timer| Some((self.order.place_of(timer.1)?, timer)))
            .min_by_key(|(place, _)| *place);
        if let Some((place, timer)) =
            placed_timer.filter(|(place, _)| self.held.keys().next().is_none_or(|held| place < held))
        {
            return Ok(self.fire(place, timer, moment));
        }
        if let Some(settled) = self.take_held() {
            return Ok(Next::Deliver(settled));
        }
        if let Some(stop) = refusal.filter(|_| self.pending.is_empty()) {
            return Err(stop);
        }
        let first = self.order.iter().next();
        Ok(match (first, moment.timers.iter().next()) {
            // The recorded order expects a timer but none has its delay, so assume that the program's delay was edited.
            (Some((place, Some(_))), Some(timer)) => self.fire(place, timer, moment),
            (_, Some((_, timer))) if self.rehearsal.is_some() => {
                match self.rehearsal.as_mut().is_some_and(Rehearsal::allows_timer) {
                    true => Next::Fire(timer),
                    false => Next::EndRehearsal,
                }
            }
            (_, timer) => Next::when_due(timer, moment.now),
        })
    }

    /// Fires a recorded timer without waiting. Once new writes have begun the delay is kept, since it may pace them.
    fn fire(&mut self, place: Place, (due, timer): (Instant, Timer), moment: Moment<'_>) -> Next {
        if matches!(self.reads, ReadCheck::Passed) && due > moment.now {
            return Next::Wait(Some(due));
        }
        self.order.remove(place);
        Next::Fire(timer)
    }

    fn pass_timer(&mut self, timer: Timer) {
        if let Some(place) = self.order.place_of(timer) {
            self.order.remove(place);
        }
    }

    /// Starts a write that has passed `check_write`. The first such write waits until the reused reads are checked.
    fn start_write(&mut self, call: u32, stands_in_for: Option<usize>) -> Next {
        match self.reads {
            ReadCheck::Passed => {}
            ReadCheck::Running { .. } => return Next::Wait(None),
            ReadCheck::NotStarted => {
                let (left, effects) = (self.matching.reads_in_use(), &self.matching.effects);
                if !left.is_empty() {
                    let reads = left.iter().map(|&index| (index, effects[index].call.clone())).collect();
                    self.reads = ReadCheck::Running { left, own_writes: Box::new(OwnWrites::new(effects)) };
                    return Next::Reread(reads);
                }
                self.reads = ReadCheck::Passed;
            }
        }
        stands_in_for.into_iter().for_each(|effect| self.matching.pair(call, effect));
        self.waiting_write = None;
        Next::StartWrite { call, stands_in_for }
    }
}

/// Whether a call's result supersedes the earlier run's record of that call, `effect`. It does unless the earlier call
/// was a write that was not reused, which has happened all the same, or this call was cancelled before it started.
pub(super) fn replaces(settled: &Settled, effect: &Effect) -> bool {
    let is_cancelled = settled.result.as_ref().is_err_and(|error| error.code == ErrorCode::AbortedBeforeDispatch);
    settled.reused.is_some() || !(effect.is_write() || is_cancelled)
}
