//! Brings a suspended program back to where it was, by giving it what it got before in the same order.

use std::collections::{BTreeMap, VecDeque};

use super::{
    entry::{CallEntry, Entry, Timer},
    record::Journal,
    steering::{Next, Stop},
};
use crate::text::clip;

#[derive(Default)]
pub(super) struct Replay {
    /// The calls that the program has yet to make again.
    expected: VecDeque<CallEntry>,
    /// The calls that the program has made again and whose results it has not yet received.
    pub(super) unsettled: BTreeMap<u32, CallEntry>,
    /// The results and timers still to deliver, in the recorded order.
    inputs: VecDeque<Next>,
    /// The recorded answers to the program's questions, such as `load`.
    answers: VecDeque<Option<String>>,
    /// The timers that were set when the program was suspended.
    pub(super) timers: Vec<Timer>,
}

impl Replay {
    pub(super) fn new(journal: &Journal) -> Self {
        let mut replay = Self::default();
        for entry in journal.entries.iter().cloned() {
            match entry {
                Entry::Call(call) => replay.expected.push_back(call),
                Entry::Settle(settled) => replay.inputs.push_back(Next::Deliver(settled)),
                Entry::Fire(timer) => replay.inputs.push_back(Next::Fire(timer)),
                Entry::Answer(answer) => replay.answers.push_back(answer),
                Entry::Suspend(suspension) => replay.timers = suspension.timers,
                _ => {}
            }
        }
        replay
    }

    pub(super) fn add_call(&mut self, number: u32, call: &CallEntry) -> Result<(), Stop> {
        let expected = self.expected.pop_front().filter(|expected| expected == call).ok_or_else(|| {
            let made = format!("{}({})", call.tool, clip(&call.arguments, 200));
            Stop::Diverged(format!("its call {} is {made}, which is not what was recorded", number + 1))
        })?;
        self.unsettled.insert(number, expected);
        Ok(())
    }

    pub(super) fn next_answer(&mut self) -> Result<Option<String>, Stop> {
        self.answers.pop_front().ok_or_else(|| Stop::Diverged("it loads more than was recorded".into()))
    }

    /// The next input for an idle program, or `None` when it has had them all.
    pub(super) fn next(&mut self) -> Result<Option<Next>, Stop> {
        let input = self.inputs.pop_front();
        let is_on_course = match &input {
            Some(Next::Deliver(settled)) => self.unsettled.remove(&settled.call).is_some(),
            Some(_) => true,
            None => self.expected.is_empty(),
        };
        if is_on_course { Ok(input) } else { Err(Stop::Diverged("it makes fewer calls than were recorded".into())) }
    }
}
