//! Brings a suspended program back to where it was, by giving it what it got before in the same order.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::{End, Flow, Run};
use crate::{
    executor::{Answer, Pipeline},
    journal::{CallEntry, Entry, JournalError, Timer},
    pool::Lease,
    session::{Need, Suspended},
    text::clip,
};

pub(super) struct Replay {
    /// The calls that the program has yet to make again.
    expected: VecDeque<CallEntry>,
    unsettled: BTreeMap<u32, CallEntry>,
    /// Results and timers.
    inputs: VecDeque<Entry>,
    loads: VecDeque<Option<String>>,
    timers: Vec<Timer>,
    has_written: bool,
    answers: HashMap<String, Answer>,
}

impl Replay {
    pub(super) fn new(
        suspended: &Suspended,
        answers: HashMap<String, Answer>,
        pipeline: &Pipeline,
    ) -> Result<Self, JournalError> {
        for (id, answer) in &answers {
            let fits = |needs| match answer {
                Answer::Deny(_) => true,
                Answer::Approve => needs == Need::Approval,
                Answer::Result(_) | Answer::Error(_) => needs == Need::Result,
            };
            if !suspended.pending().iter().any(|call| call.id == *id && fits(call.needs)) {
                return Err(JournalError::UnexpectedAnswer(id.clone()));
            }
        }
        let (expected, unsettled, inputs, loads, timers, has_written) = Default::default();
        let mut replay = Self { expected, unsettled, inputs, loads, timers, has_written, answers };
        for entry in suspended.journal.entries.iter().cloned() {
            match entry {
                Entry::Call(call) => replay.expected.push_back(call),
                Entry::Settle(ref settled) => {
                    replay.has_written |= settled.status.is_new_write(settled.access, settled.reused.is_some());
                    replay.inputs.push_back(entry);
                }
                Entry::Fire(_) => replay.inputs.push_back(entry),
                Entry::Answer(answer) => replay.loads.push_back(answer),
                Entry::Suspend(suspension) => {
                    for (name, fingerprint) in suspension.fingerprints {
                        if pipeline.find(&name).is_none_or(|tool| tool.spec().fingerprint() != fingerprint) {
                            return Err(JournalError::ToolChanged(name));
                        }
                    }
                    replay.timers = suspension.timers;
                }
                Entry::Dispatch(_) | Entry::Clock(_) | Entry::Outgrown => {}
            }
        }
        Ok(replay)
    }

    pub(super) fn expect_call(&mut self, number: u32, call: CallEntry) -> Flow {
        if self.expected.pop_front().is_none_or(|expected| expected != call) {
            let made = format!("{}({})", call.tool, clip(&call.arguments, 200));
            return Err(End::Diverged(format!("its call {} is {made}, which is not what was recorded", number + 1)));
        }
        self.unsettled.insert(number, call);
        Ok(())
    }

    pub(super) fn next_answer(&mut self) -> Result<Option<String>, End> {
        self.loads.pop_front().ok_or_else(|| End::Diverged("it loads more than was recorded".into()))
    }
}

impl Run<'_> {
    /// Gives an idle worker its next input or, when there is none left, lets the run go on for real.
    pub(super) async fn replay_next(&mut self, lease: &mut Lease) -> Result<bool, End> {
        let Some(replay) = self.replay.as_mut().filter(|_| self.watch.is_worker_idle()) else { return Ok(false) };
        match replay.inputs.pop_front() {
            Some(Entry::Settle(settled)) if replay.unsettled.remove(&settled.call).is_some() => {
                self.deliver(lease, settled)?
            }
            Some(Entry::Fire(timer)) => self.fire(lease, timer),
            None if replay.expected.is_empty() => self.go_live().await?,
            _ => return Err(End::Diverged("it makes fewer calls than were recorded".into())),
        }
        Ok(true)
    }

    async fn go_live(&mut self) -> Flow {
        self.begin_recording().await?;
        let Some(mut replay) = self.replay.take() else { return Ok(()) };
        self.timers = Default::default();
        for timer in replay.timers {
            self.timers.set(timer, self.watch.now);
        }
        if replay.has_written {
            self.scheduler.note_write();
        }
        for (number, call) in replay.unsettled {
            let answer = replay.answers.remove(&self.calls[number as usize].summary.id);
            if answer.as_ref().is_some_and(Answer::is_result)
                && self.pipeline.find(&call.tool).is_none_or(|tool| tool.body().is_some())
            {
                return Err(End::Diverged(format!("{} is no longer executed elsewhere", call.tool)));
            }
            self.submit(number, &call, answer);
        }
        Ok(())
    }
}
