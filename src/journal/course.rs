//! The one place that decides, for a live, a resumed or a replayed run, what the program gets and when.

use std::collections::VecDeque;

use super::{
    entry::{CallEntry, Effect, Settled},
    record::Journal,
    rehearsal::Rehearsal,
    replay::Replay,
    resume::Resume,
    steering::{Moment, Next, Route, Stop},
};
use crate::{
    json::Json,
    tool::{CallStatus, ToolError},
};

/// Decides how each call of a run gets its result, and in which order the program receives results and timers.
///
/// An error is delivered alone: the program is idle before it, and gets nothing else until it is idle again. So no
/// write starts after an error that ends the program, and the journal shows what the program did about each error.
#[derive(Default)]
pub(crate) struct Course {
    /// Set while a suspended run is brought back to where it was.
    replay: Option<Box<Replay>>,
    /// Set if the run resumes a failed one.
    resume: Option<Box<Resume>>,
    /// Results that are ready to be delivered, in order.
    ready: VecDeque<Settled>,
    ready_bytes: usize,
    /// How many results are errors that the program has not had.
    waiting_errors: usize,
    /// The call whose error the program is dealing with.
    last_error: Option<u32>,
}

impl Course {
    /// The course of a run whose journal so far is `journal`. If that has entries, the run was suspended.
    pub(crate) fn new(journal: &Journal) -> Self {
        Self {
            replay: (!journal.entries.is_empty()).then(|| Box::new(Replay::new(journal))),
            resume: journal.start.resumed.then(|| Box::new(Resume::new(journal))),
            ..Self::default()
        }
    }

    /// Makes a resumed run a rehearsal, in which no call is executed and every new one seems to succeed.
    pub(crate) fn rehearse(&mut self) {
        self.resume.iter_mut().for_each(|resume| resume.rehearsal = Some(Rehearsal::new(&resume.matching.effects)));
    }

    /// Says how a call of the program gets its result.
    pub(crate) fn add_call(&mut self, number: u32, call: &CallEntry) -> Result<Route, Stop> {
        match (&mut self.replay, &mut self.resume) {
            (Some(replay), _) => replay.add_call(number, call).map(|()| Route::Replayed),
            (None, Some(resume)) => resume.add_call(number, call),
            (None, None) => Ok(Route::Live),
        }
    }

    /// Takes a call's result, which [`next`](Self::next) gives back when its turn has come.
    pub(crate) fn add_result(&mut self, settled: Settled, is_reused: bool) {
        self.waiting_errors += usize::from(settled.result.is_err());
        let ready = match &mut self.resume {
            Some(resume) => resume.add_result(settled, is_reused),
            None => Some(settled),
        };
        ready.into_iter().for_each(|settled| self.push_ready(settled));
    }

    /// Notes that a call waits for an answer from outside.
    pub(crate) fn add_pending(&mut self, call: u32) {
        self.resume.iter_mut().for_each(|resume| resume.add_pending(call));
    }

    /// Notes that a call with the route [`Route::LiveOnceSafe`] is a write, and is next to start.
    pub(crate) fn add_waiting_write(&mut self, call: u32) {
        self.resume.iter_mut().for_each(|resume| resume.add_waiting_write(call));
    }

    /// Takes the result of a read from [`Next::Reread`].
    pub(crate) fn add_reread(
        &mut self,
        number: usize,
        status: CallStatus,
        result: &Result<Json, ToolError>,
    ) -> Result<(), Stop> {
        self.resume.as_mut().map_or(Ok(()), |resume| resume.add_reread(number, status, result))
    }

    /// Notes that the program has dealt with all that it was given.
    pub(crate) fn note_idle(&mut self) {
        self.last_error = None;
    }

    /// The recorded answer to the program's next question, or `None` if it is to be looked up.
    pub(crate) fn recorded_answer(&mut self) -> Result<Option<Option<String>>, Stop> {
        self.replay.as_mut().map(|replay| replay.next_answer()).transpose()
    }

    /// What the run must do now. The caller repeats this call until it returns `Next::Wait`.
    pub(crate) fn next(&mut self, moment: Moment<'_>) -> Result<Next, Stop> {
        if self.last_error.is_some() || (self.replay.is_some() && !moment.is_idle) {
            return Ok(Next::Wait(None));
        }
        if let Some(replay) = &mut self.replay {
            return Ok(replay.next()?.unwrap_or_else(|| self.end_replay()));
        }
        let next = self.next_live(moment)?;
        if let Next::Deliver(Settled { call, result: Err(_), .. }) = next {
            self.waiting_errors -= 1;
            self.last_error = Some(call);
        }
        Ok(next)
    }

    fn next_live(&mut self, moment: Moment<'_>) -> Result<Next, Stop> {
        while let Some(settled) = self.resume.as_mut().and_then(|resume| resume.take_released()) {
            self.push_ready(settled);
        }
        let steered = match &mut self.resume {
            Some(resume) => resume.next(Moment { is_idle: moment.is_idle && self.ready.is_empty(), ..moment })?,
            None => None,
        };
        if let Some(next) = steered {
            return Ok(next);
        }
        Ok(match self.ready.pop_front_if(|settled| settled.result.is_ok() || moment.is_idle) {
            Some(settled) => {
                self.ready_bytes -= size(&settled);
                Next::Deliver(settled)
            }
            None if self.ready.is_empty() => Next::when_due(moment.timers.iter().next(), moment.now),
            None => Next::Wait(None),
        })
    }

    fn push_ready(&mut self, settled: Settled) {
        self.ready_bytes += size(&settled);
        self.ready.push_back(settled);
    }

    fn end_replay(&mut self) -> Next {
        let Replay { unsettled, timers, .. } = self.replay.take().map(|replay| *replay).unwrap_or_default();
        let routed = |(number, call): (u32, CallEntry)| {
            let route = self.resume.as_ref().map_or(Route::Live, |resume| resume.route(number, &call));
            (number, call, route)
        };
        Next::EndReplay { calls: unsettled.into_iter().map(routed).collect(), timers }
    }

    /// Whether the run only repeats what its journal holds, so that nothing is to be recorded or announced.
    pub(crate) fn is_replaying(&self) -> bool {
        self.replay.is_some()
    }

    /// Whether an error may be about to end the program, so that no write should start.
    pub(crate) fn holds_back_writes(&self) -> bool {
        // During a retrace, a waiting error need not hold back writes: each new write waits for `Next::StartWrite`.
        let is_retracing = self.resume.as_ref().is_some_and(|resume| !resume.matching.is_complete());
        self.last_error.is_some() || (self.waiting_errors > 0 && !is_retracing)
    }

    /// The call whose error the program is dealing with now.
    pub(crate) fn last_error(&self) -> Option<u32> {
        self.last_error
    }

    /// The bytes of the results that are ready but not yet delivered to the program.
    pub(crate) fn ready_bytes(&self) -> usize {
        self.ready_bytes
    }

    /// Whether the run can be suspended without losing the result of a call that it has made.
    pub(crate) fn can_suspend(&self) -> bool {
        self.ready.is_empty() && self.resume.as_ref().is_none_or(|resume| !resume.holds_live_results())
    }

    /// Takes the next result that was never delivered. This is called after the program has ended.
    pub(crate) fn take_undelivered(&mut self) -> Option<Settled> {
        self.ready.pop_front().or_else(|| self.resume.as_mut()?.take_held())
    }

    /// The writes of earlier runs that the program has not made again, or `None` if the run resumes nothing.
    pub(crate) fn unmatched_writes(&self) -> Option<Vec<&Effect>> {
        self.resume.as_ref().map(|resume| resume.matching.unmatched_writes().collect())
    }
}

fn size(settled: &Settled) -> usize {
    settled.result.as_ref().map_or(0, |value| value.as_str().len())
}
