//! A run as a state machine. Reports and progress go in, and actions come out.
//!
//! The worker is not trusted, so every limit is checked here, whatever the worker has checked.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::Instant,
};

use super::{
    action::{Action, Lane},
    calls::Calls,
    end::{End, Task},
    preflight,
    transcript::Transcript,
    values::{Values, look_up},
    watch::Watch,
};
use crate::{
    executor::{CallResult, Event, Pipeline, Plan, Progress, ToolCall},
    failure::{ErrorKind, Failure},
    images::ImageSource,
    ipc::protocol::{Question, Report, Returned},
    journal::{CallEntry, Course, Entry, Journal, Keys, Moment, Next, Recorder, Route, Settled, Stop, Timer, Timers},
    json::Json,
    pool::LinkError,
    session::state::SessionState,
    text::clip,
    tool::{Answer, CallKey, CallStatus, Image, Wait},
};

/// A timer takes at least this much of a program's heap, which bounds how many an honest worker can set.
const TIMER_BYTES: usize = 128;
/// Tool names from the worker are cut to this length to bound memory. No real tool has a name this long.
const NAME_BYTES: usize = 1024;

pub(super) struct Machine<'a> {
    pub(super) session: &'a SessionState,
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) id: Arc<str>,
    pub(super) task: Task,
    pub(super) watch: Watch,
    pub(super) timers: Timers,
    pub(super) course: Course,
    pub(super) recorder: Recorder,
    pub(super) calls: Calls,
    pub(super) transcript: Transcript,
    pub(super) values: Values,
    /// The host's answers to the pending calls of a suspended run, by id.
    answers: HashMap<String, Answer>,
    /// Why those calls were pending, where that is more than their need.
    waits: BTreeMap<u32, Wait>,
    keys: Keys,
    writes_held: bool,
    pub(super) actions: VecDeque<Action>,
}

impl<'a> Machine<'a> {
    /// `journal` has entries if the run was suspended. The last of them is then the suspension.
    pub(super) fn new(
        session: &'a SessionState,
        pipeline: Arc<Pipeline>,
        task: Task,
        mut journal: Journal,
        answers: HashMap<String, Answer>,
    ) -> Self {
        let mut course = Course::new(&journal);
        if task == Task::Rehearse {
            course.rehearse();
        }
        let waits = match journal.entries.pop() {
            Some(Entry::Suspend(suspension)) => suspension.waits,
            _ => BTreeMap::new(),
        };
        Self {
            keys: Keys::new(journal.start.seed),
            waits,
            id: journal.start.step.as_str().into(),
            watch: Watch::new(session.limits()),
            timers: Timers::default(),
            recorder: Recorder::new(journal, session.limits().journal_bytes),
            calls: Calls::default(),
            transcript: Transcript::default(),
            values: Values::default(),
            writes_held: false,
            actions: VecDeque::new(),
            session,
            pipeline,
            task,
            course,
            answers,
        }
    }

    /// Handles one report from the worker.
    pub(super) fn on_report(&mut self, report: Report<'_>) -> Result<(), End> {
        let limits = self.session.limits();
        match report {
            Report::Call { tool, arguments, raw } => {
                self.on_call(CallEntry {
                    tool: clip(tool, NAME_BYTES).into_owned(),
                    arguments: arguments.to_owned(),
                    raw,
                })?;
            }
            Report::Idle { handled } => {
                self.watch.worker_waits(handled);
                if self.watch.is_worker_idle() {
                    self.course.note_idle();
                    self.update_hold();
                }
            }
            Report::Print(text) => {
                self.transcript.print(text, limits)?;
                if !self.course.is_replaying() {
                    self.pipeline.emit(|session, unix_ms| Event::Console {
                        session,
                        unix_ms,
                        step: self.id.to_string(),
                        text: text.to_owned(),
                    });
                }
            }
            Report::CallSites(sites) => {
                let sites = serde_json::from_str::<Vec<_>>(sites).unwrap_or_default();
                let checked = preflight::check(&self.pipeline, &sites, &mut self.calls.misused);
                self.actions.push_back(Action::Proceed(checked.is_ok() && self.task == Task::Run));
                checked?;
                if self.task == Task::Check {
                    return Err(End::Checked);
                }
            }
            Report::Image { mime_type, data } => {
                let image = Image { mime_type: mime_type.into(), data: data.into() };
                self.transcript.add_image(ImageSource::Program, image, limits)?;
            }
            Report::SetTimer { .. } if self.timers.len() > limits.memory / TIMER_BYTES => {
                return Err(Failure::out_of_memory(limits.memory).into());
            }
            Report::SetTimer { timer, delay_ms } => {
                self.timers.set(Timer { id: timer, delay_ms }, Instant::now());
                self.course.last_error().into_iter().for_each(|call| self.record(Entry::Handled(call)));
            }
            Report::ClearTimer { timer } => self.timers.clear(timer),
            Report::Store { key, value } => {
                let stored = self.values.changes.set(key.to_owned(), value.map(json).transpose()?, limits.stored_bytes);
                stored.map_err(|full| Failure::new(ErrorKind::Limit, full.to_string()))?;
            }
            Report::Ask(question) => self.on_question(&question)?,
            Report::Clock(readings) => self.record(Entry::Clock(readings)),
            Report::Finished(returned) => return Err(finished(returned)?),
            Report::Failed(failure) => return Err(failure.into()),
            // The driver handles `Heap` and the pool handles `Ready`, so neither is valid here.
            Report::Heap { .. } | Report::Ready { .. } => return Err(LinkError::Malformed.into()),
        }
        Ok(())
    }

    /// Handles one progress report from a scheduler.
    pub(super) fn on_progress(&mut self, lane: Lane, progress: Progress) -> Result<(), End> {
        match (lane, progress) {
            (Lane::Reread, Progress::Done(number, result)) => {
                self.course.add_reread(number, result.status, &result.result)?
            }
            // This lane holds only reads, so the tool must have become a write. End the run before the call starts.
            (Lane::Reread, Progress::Writing(_)) => {
                return Err(Failure::new(
                    ErrorKind::Diverged,
                    "a tool that the failed run read from is no longer read-only",
                )
                .into());
            }
            (Lane::Reread, _) | (_, Progress::Asking) => {}
            (_, Progress::NeedsRelease(number)) => self.course.add_waiting_write(number as u32),
            (_, Progress::Writing(number)) => {
                self.record(Entry::Dispatch(number as u32));
                self.actions.push_back(Action::SyncJournal);
            }
            (_, Progress::Preview(number, value)) => {
                if self.calls.records[number].summary.status == CallStatus::Pending {
                    self.calls.staged.insert(number as u32, value.clone());
                    self.send(Action::Stage { call: number as u32, value });
                }
            }
            (_, Progress::Done(number, CallResult { wait: Some(wait), .. })) => {
                self.calls.pending.push((number as u32, *wait));
                self.course.add_pending(number as u32);
            }
            (_, Progress::Done(number, CallResult { access, status, result, images, notes, reused, .. })) => {
                self.calls.add_notes(notes);
                self.course
                    .add_result(Settled { call: number as u32, access, status, result, images, reused: None }, reused);
                self.update_hold();
            }
        }
        Ok(())
    }

    /// Queues the due actions, and returns the time of the next timer. `has_running_calls` may err towards true.
    pub(super) fn advance(&mut self, has_running_calls: bool) -> Result<Option<Instant>, End> {
        loop {
            // An action that the driver has not carried out yet may start a call.
            let (is_idle, has_running_calls) =
                (self.watch.is_worker_idle(), has_running_calls || !self.actions.is_empty());
            match self.course.next(Moment { now: self.watch.now, timers: &self.timers, is_idle, has_running_calls })? {
                Next::Deliver(settled) => self.deliver(settled)?,
                Next::Fire(timer) => {
                    self.timers.clear(timer.id);
                    self.record(Entry::Fire(timer));
                    self.send(Action::Fire { timer: timer.id });
                }
                Next::UseRealClock => self.send(Action::UseRealClock),
                Next::Reread(reads) => reads.into_iter().for_each(|(number, read)| self.reread(number, read)),
                Next::StartWrite { call, stands_in_for } => {
                    stands_in_for.into_iter().for_each(|effect| self.record(Entry::StandIn { call, effect }));
                    self.actions.push_back(Action::ReleaseWrite);
                }
                Next::EndRehearsal => return Err(End::Rehearsed),
                Next::EndReplay { calls, timers } => self.end_replay(calls, timers)?,
                Next::Wait(_)
                    if is_idle && !has_running_calls && !self.calls.pending.is_empty() && self.course.can_suspend() =>
                {
                    return Err(End::Suspended);
                }
                Next::Wait(until) => {
                    self.update_hold();
                    return Ok(until);
                }
            }
        }
    }

    /// Records the results that the program did not get because it had ended.
    pub(super) fn settle_undelivered(&mut self) {
        while let Some(settled) = self.course.take_undelivered() {
            self.calls.settle(&settled);
            self.record(Entry::Settle(settled));
        }
    }

    /// Adds `entry` to the journal, except during a replay, whose entries are there already.
    pub(super) fn record(&mut self, entry: Entry) {
        if !self.course.is_replaying() {
            self.recorder.record(entry);
        }
    }

    fn on_call(&mut self, call: CallEntry) -> Result<(), End> {
        let number = self.calls.add(&self.id, &call, &mut self.keys, self.session.limits())?;
        let route = self.course.add_call(number, &call)?;
        self.submit(number, &call, route);
        self.record(Entry::Call(call));
        Ok(())
    }

    fn submit(&mut self, number: u32, call: &CallEntry, route: Route) {
        let (lane, plan) = match route {
            Route::Live => (Lane::Live, Plan::Run),
            Route::LiveOnceSafe => (Lane::Live, Plan::RunWhenReleased),
            Route::Reused(recorded) => (Lane::Reused, Plan::Reuse(recorded)),
            Route::Replayed => return,
        };
        let record = &self.calls.records[number as usize];
        let (id, key) = (record.summary.id.clone(), record.key);
        let wait = self.waits.remove(&number).filter(|wait| wait.state.is_some()).map(Box::new);
        let answer = match &wait {
            _ if self.answers.is_empty() => None,
            Some(wait) => self.answers.remove(&wait.pending_id(&id)),
            None => self.answers.remove(&id),
        };
        let call = ToolCall { raw: call.raw, answer, key, wait, ..ToolCall::new(id, &call.tool, &*call.arguments) };
        self.actions.push_back(Action::Submit { lane, number: number as usize, call, plan });
    }

    /// Makes a reused read again. It counts as approved, because the earlier run was allowed to make it.
    fn reread(&mut self, number: usize, read: CallEntry) {
        let call = ToolCall::new(format!("{}/reread-{}", self.id, number + 1), read.tool, read.arguments);
        let call = ToolCall { raw: read.raw, key: CallKey::random(), ..call.answered(Answer::Approve) };
        self.actions.push_back(Action::Submit { lane: Lane::Reread, number, call, plan: Plan::Run });
    }

    fn deliver(&mut self, settled: Settled) -> Result<(), End> {
        let call = settled.call;
        let staged = if self.calls.staged.is_empty() { None } else { self.calls.staged.remove(&call) };
        self.send(match &settled.result {
            Ok(value) if staged.is_some_and(|staged| staged.is_same(value)) => Action::ResolveStaged { call },
            Ok(value) => Action::Resolve { call, value: value.clone() },
            Err(error) => Action::Reject { call, error: serde_json::to_string(error).unwrap_or_default() },
        });
        self.calls.settle(&settled);
        let images = settled.images.clone();
        self.record(Entry::Settle(settled));
        images
            .into_iter()
            .try_for_each(|image| Ok(self.transcript.add_image(ImageSource::Tool, image, self.session.limits())?))
    }

    fn end_replay(&mut self, calls: Vec<(u32, CallEntry, Route)>, timers: Vec<Timer>) -> Result<(), End> {
        for (number, call, _) in &calls {
            let answer = self.answers.get(&self.calls.records[*number as usize].summary.id);
            if answer.is_some_and(Answer::is_result)
                && self.pipeline.find(&call.tool).is_none_or(|tool| tool.body().is_some())
            {
                return Err(Stop::Diverged(format!("{} is no longer executed elsewhere", call.tool)).into());
            }
        }
        self.actions.push_back(Action::OpenJournal);
        self.timers = Timers::default();
        timers.into_iter().for_each(|timer| self.timers.set(timer, self.watch.now));
        calls.into_iter().for_each(|(number, call, route)| self.submit(number, &call, route));
        Ok(())
    }

    fn on_question(&mut self, question: &Question<'_>) -> Result<(), End> {
        if let Some(known) = self.values.known(question) {
            self.actions.push_back(Action::Answer(known.map(str::to_owned)));
            return Ok(());
        }
        let answer = self.course.recorded_answer()?.unwrap_or_else(|| look_up(question, self.session, &self.pipeline));
        self.values.remember(question, answer.as_deref(), self.session);
        self.actions.push_back(Action::Answer(answer.clone()));
        self.record(Entry::Answer(answer));
        Ok(())
    }

    /// Queues a command for the program, and marks the worker as busy.
    fn send(&mut self, action: Action) {
        self.watch.command_sent();
        self.actions.push_back(action);
    }

    fn update_hold(&mut self) {
        if self.writes_held != self.course.holds_back_writes() {
            self.writes_held = !self.writes_held;
            self.actions.push_back(Action::HoldWrites(self.writes_held));
        }
    }
}

fn finished(returned: Returned<'_>) -> Result<End, End> {
    let (text, value) = match returned {
        Returned::Nothing => (None, None),
        Returned::String(text) => (Some(text), Json::new(text).ok()),
        Returned::Json(text) => (Some(text), Some(json(text)?)),
        Returned::Other { text, json: value } => (Some(text), value.map(json).transpose()?),
    };
    Ok(End::Finished { text: text.map(str::to_owned), value })
}

fn json(text: &str) -> Result<Json, End> {
    text.parse().map_err(|_| LinkError::Malformed.into())
}
