//! One pass of the scheduler over the calls of a batch that have no final result yet.

use std::sync::{Mutex, atomic::Ordering::Relaxed};

use super::{
    account::spell,
    batch::{Slot, arguments},
    help::tool_help,
    run_code::{Answers, Program, Programs},
    work::Work,
};
use crate::{
    executor::{Arguments, CallResult, Caller, Plan, Scheduler, ToolCall},
    journal::JournalError,
    sync::lock,
    tool::{Answer, CallStatus, ErrorCode, Mode, RUN_CODE, TOOL_HELP, ToolError},
};

/// How a call enters a round.
pub(super) enum Start {
    New,
    /// The call is pending. These are the answers for it, or for its program's calls.
    Answered(Answers),
    Refused(ToolError),
}

pub(super) struct Round<'a> {
    work: &'a Work<'a>,
    programs: Programs,
}

impl<'a> Round<'a> {
    pub(super) fn new(work: &'a Work<'a>) -> Self {
        Self { programs: Programs::new(work.session, &work.options), work }
    }

    /// A round in which a program that cannot be replayed stays pending, and so holds back the calls after it.
    pub(super) fn continuing(work: &'a Work<'a>) -> Self {
        let mut round = Self::new(work);
        round.programs.replay_failure = Some(Default::default());
        round
    }

    /// Why a program could not be replayed, if one could not.
    pub(super) fn into_failure(self) -> Option<JournalError> {
        self.programs.replay_failure.and_then(|failure| lock(&failure).take())
    }

    /// Runs the open calls, and gives a result for every slot. A pending slot whose call could not be taken up again
    /// stays pending, whatever result is given for it.
    pub(super) async fn run(&self, slots: &mut [Slot], starts: Vec<Start>) -> Vec<CallResult> {
        let (session, options) = (self.work.session, &self.work.options);
        let has_programs = session.scope.mode() != Mode::Native || slots.iter().any(|slot| slot.suspended().is_some());
        let reserved = if has_programs { vec![self.programs.tool(), tool_help(session)] } else { Vec::new() };
        let mut scheduler = Scheduler::new(session.pipeline(Caller::Model, reserved, options), &options.cancel);
        for (number, (slot, start)) in slots.iter_mut().zip(starts).enumerate().filter(|(_, (slot, _))| slot.is_open())
        {
            let (call, plan) = self.prepare(slot, start, has_programs);
            scheduler.push(number, call, plan);
        }
        let (mut results, failure) = (vec![None; slots.len()], Mutex::new(None));
        let is_program = |call: &ToolCall| has_programs && call.name == RUN_CODE;
        let before_write = |number: usize| {
            let (call, failure) = (&slots[number].call, &failure);
            async move {
                is_program(call) || self.before_write(call).await.map_err(|error| *lock(failure) = Some(error)).is_ok()
            }
        };
        let on_done = |number: usize, result: CallResult| {
            let call = &slots[number].call;
            if let Some(write_ahead) = &options.write_ahead
                && result.access.is_some_and(|access| access.may_write())
                && !is_program(call)
                && (result.status != CallStatus::Pending
                    || result.wait.as_ref().is_some_and(|wait| wait.state.is_some()))
            {
                write_ahead.note_direct(call.key, spelt(call), Some(result.clone()));
            }
            results[number] = Some(result);
        };
        scheduler.run_batch(before_write, on_done).await;
        let failure = lock(&failure).take();
        let finish = |(slot, result): (&mut Slot, Option<CallResult>)| match result {
            Some(result) => Some(self.finish(slot, result, failure.as_ref())),
            None => slot.result.clone(),
        };
        slots.iter_mut().zip(results).filter_map(finish).collect()
    }

    /// The call for the scheduler. The slot keeps it without its answer, in case it must wait.
    fn prepare(&self, slot: &mut Slot, start: Start, has_programs: bool) -> (ToolCall, Plan) {
        let (mut plan, mut wait) = (Plan::Run, None);
        match (start, slot.suspended().cloned()) {
            (Start::Refused(error), _) => plan = Plan::Refuse(error),
            (Start::New, _) if has_programs && slot.call.name == RUN_CODE => {
                plan = self.programs.prepare(&mut slot.call)
            }
            (Start::New, _) => {}
            (Start::Answered(answers), Some(suspended)) => {
                self.work
                    .with_history(|draft| draft.learn_secrets(suspended.journal.calls().map(|call| &*call.arguments)));
                self.programs.prepare_to_continue(slot.call.key, suspended, answers);
                // The `run_code` call was approved when its program started, so do not ask again.
                slot.call.answer = Some(Answer::Approve);
            }
            (Start::Answered(answers), None) => {
                slot.call.answer = answers.into_values().next();
                wait = slot.result.as_ref().and_then(|result| result.wait.clone()).filter(|wait| wait.state.is_some());
            }
        }
        let call = ToolCall { answer: slot.call.answer.take(), wait, ..slot.call.clone() };
        let text = |key| match &call.arguments {
            Arguments::Value(arguments) if call.name == RUN_CODE => arguments.get(key)?.as_str(),
            _ => None,
        };
        if call.name != TOOL_HELP {
            self.work.with_history(|draft| draft.begin(&call.id, &call.name, text("code"), text("description")));
        }
        (call, plan)
    }

    async fn before_write(&self, call: &ToolCall) -> Result<(), ToolError> {
        if let Some(write_ahead) = &self.work.options.write_ahead {
            write_ahead.note_direct(call.key, spelt(call), None);
            let refusal =
                |error| ToolError::with_code(ErrorCode::AbortedBeforeDispatch, format!("not started: {error}"));
            write_ahead.save().await.map_err(refusal)?;
        }
        self.work.options.has_written.store(true, Relaxed);
        Ok(())
    }

    /// Puts a call's result in its slot. `failure` is why storage stopped the round, if it did.
    fn finish(&self, slot: &mut Slot, mut result: CallResult, failure: Option<&ToolError>) -> CallResult {
        let was_stopped = result.status == CallStatus::NotStarted
            && result.result.as_ref().is_err_and(|error| error.code == ErrorCode::AbortedBeforeDispatch);
        if let Some(failure) = failure.filter(|_| was_stopped) {
            result.result = Err(failure.clone());
        }
        match self.programs.finish(slot.call.key) {
            Some(Program::ToContinue(..)) => return result,
            Some(Program::Suspended(suspended)) => result.suspended = Some(suspended),
            None if was_stopped && (slot.is_pending() || result.is_held) => return result,
            None => {}
        }
        slot.result = Some(result.clone());
        result
    }
}

fn spelt(call: &ToolCall) -> String {
    spell(&(&call.name, &arguments(call).to_string()))
}
