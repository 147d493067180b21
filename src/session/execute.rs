//! Executes a batch: a new one, or one that has waited for answers.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value;

use super::{
    account,
    batch::{Batch, Slot, arguments},
    error::SessionError,
    options::Options,
    round::{Round, Start},
    run,
    run_code::{Answers, spread},
    state::SessionState,
    work::{Work, unsaved},
};
use crate::{
    executor::{Arguments, CallResult, ToolCall, invalid_arguments, parse_arguments},
    images::ImageFilter,
    journal::JournalError,
    tool::{Access, CallKey, CallStatus, ErrorCode, Mode, RUN_CODE, TOOL_HELP, ToolError},
};

pub(super) async fn execute(session: &SessionState, calls: Vec<ToolCall>, options: Options) -> Vec<CallResult> {
    // Help needs nothing from storage, so it does not wait for a process that has the session.
    if session.shared.is_stored() && calls.iter().all(|call| call.name == TOOL_HELP && call.answer.is_none()) {
        let mut work = Work::unclaimed(session, options.clone());
        let (mut slots, starts) = take_up(&mut work, calls.clone());
        let results = Box::pin(Round::new(&work).run(&mut slots, starts)).await;
        if !slots.iter().any(Slot::is_pending) {
            return results;
        }
    }
    let mut work = match Work::begin(session, options).await {
        Ok(work) => work,
        Err(error) => {
            let error = not_started(format!("{error}; nothing was run"));
            return calls.iter().map(|call| CallResult::failed(call, error.clone())).collect();
        }
    };
    let (mut slots, starts) = take_up(&mut work, calls);
    let results = Round::new(&work).run(&mut slots, starts).await;
    let next = slots.iter().any(Slot::is_pending).then(|| Batch::new(slots));
    conclude(work, None, next, results).await
}

pub(super) async fn continue_batch(
    session: &SessionState,
    id: &str,
    answers: Answers,
    options: Options,
) -> Result<Vec<CallResult>, SessionError> {
    let mut work = Work::begin(session, options).await?;
    let (mut batch, starts) = match take_batch(&mut work, id, answers) {
        Ok(taken) => taken,
        Err(error) => return work.finish().await.and(Err(error)),
    };
    let mut results = Round::new(&work).run(&mut batch.slots, starts).await;
    for (slot, result) in batch.slots.iter_mut().zip(&mut results).filter(|(slot, _)| slot.is_pending()) {
        match (&slot.result, &result.result) {
            _ if result.status == CallStatus::Pending => {}
            // The call was cancelled or held back before it began, so it still waits.
            (Some(pending), Err(error)) if error.code == ErrorCode::AbortedBeforeDispatch => *result = pending.clone(),
            // The program cannot be continued, and another try would fail in the same way.
            _ => {
                result.notes.extend(slot.suspended().map(account::of_abandoned));
                slot.result = Some(result.clone());
            }
        }
    }
    let next = batch.slots.iter().any(Slot::is_pending).then_some(batch);
    Ok(conclude(work, Some(id), next, results).await)
}

/// Gives each new call its key, and decides how it starts.
fn take_up(work: &mut Work<'_>, calls: Vec<ToolCall>) -> (Vec<Slot>, Vec<Start>) {
    let session = work.session;
    let calls: Vec<_> = calls.into_iter().map(|call| without_blanks(session, call)).collect();
    let writes_anew = |call: &ToolCall| match (&*call.name, &call.arguments) {
        _ if call.answer.is_some() => false,
        (RUN_CODE, Arguments::Value(arguments)) => arguments["resume"] != true,
        (name, _) => session.scope.get(name).is_some_and(|tool| tool.fixed_access() != Some(Access::ReadOnly)),
    };
    let may_repeat = session.shared.is_stored() && calls.iter().any(writes_anew);
    let cut_off = if may_repeat { session.shared.contents().take_cut_off() } else { None };
    let take_up = |call: ToolCall| {
        let slot = Slot::new(ToolCall { key: CallKey::random(), ..call });
        match &cut_off {
            Some(account) if writes_anew(&slot.call) => (slot, Start::Refused(not_started(account.clone()))),
            _ if slot.call.answer.is_some() => take_answered(work, slot),
            _ => (slot, Start::New),
        }
    };
    calls.into_iter().map(take_up).unzip()
}

/// Finds the waiting call that a call with an answer stands for.
fn take_answered(work: &mut Work<'_>, new: Slot) -> (Slot, Start) {
    let (session, call) = (work.session, &new.call);
    let batches = &mut session.shared.contents().batches;
    let is_same = |old: &&Slot| {
        let is_equal = || call.name == RUN_CODE || arguments(&old.call) == arguments(call);
        old.call.id == call.id && old.call.name == call.name && is_equal()
    };
    let matches: Vec<_> = batches.pending_slots().filter(is_same).collect();
    let (old, answer) = match (&matches[..], &call.answer) {
        ([old], Some(answer)) => ((*old).clone(), answer.clone()),
        _ if !session.shared.is_stored() => return (new, Start::New),
        ([], _) => {
            return (new, Start::Refused(not_started("it has an answer, but is not waiting in this session".into())));
        }
        _ => {
            return (
                new,
                Start::Refused(not_started("several waiting calls have its id; use Session::continue_batch".into())),
            );
        }
    };
    let answers = match old.suspended().map(|suspended| spread(&answer, suspended)) {
        Some(Ok(answers)) => answers,
        Some(Err(problem)) => return (new, Start::Refused(invalid_arguments(RUN_CODE, problem))),
        None => [(call.id.clone(), answer)].into(),
    };
    work.take(batches, old.call.key);
    (old, Start::Answered(answers))
}

/// Checks the answers against a waiting batch, and takes it.
fn take_batch(work: &mut Work<'_>, id: &str, mut answers: Answers) -> Result<(Batch, Vec<Start>), SessionError> {
    let session = work.session;
    let mut contents = session.shared.contents();
    let batch = Batch::clone(contents.batches.waiting().find(|batch| batch.id == id).ok_or(SessionError::NotWaiting)?);
    let mut starts = Vec::new();
    for slot in &batch.slots {
        let mut own = Answers::new();
        for call in slot.pending_calls() {
            if answers.get(&call.id).is_some_and(|answer| answer.fits(call.needs)) {
                own.extend(answers.remove_entry(&call.id));
            }
        }
        if let Some(suspended) = slot.suspended() {
            run::check_answers(suspended, &own, session)?;
        }
        starts.push(if slot.is_pending() { Start::Answered(own) } else { Start::New });
    }
    let used: HashSet<&String> = batch.slots.iter().flat_map(|slot| &slot.answered).collect();
    if let Some(id) = answers.into_keys().find(|id| !used.contains(id)) {
        return Err(JournalError::UnexpectedAnswer(id).into());
    }
    for slot in &batch.slots {
        work.take(&mut contents.batches, slot.call.key);
        // The call's result gives the same account.
        contents.cut_off.retain(|(key, _)| *key != slot.call.key.to_string());
    }
    Ok((batch, starts))
}

/// Keeps `next` waiting, saves the session, and fits the results to what a model may be shown.
async fn conclude(
    mut work: Work<'_>,
    continued: Option<&str>,
    next: Option<Batch>,
    mut results: Vec<CallResult>,
) -> Vec<CallResult> {
    let pending = next.as_ref().map(|batch| Arc::new(batch.describe()));
    let settled = work.settle(continued, next);
    let mut filter = ImageFilter::new(work.session.limits());
    for result in &mut results {
        match &settled {
            Err(reason) if result.status == CallStatus::Pending => stop_waiting(result, reason),
            _ if result.status == CallStatus::Pending => result.pending_batch.clone_from(&pending),
            _ => {}
        }
        result.images.retain_mut(|image| filter.admit(&mut image.mime_type, &mut image.data));
        result.notes.extend(filter.take_note());
        work.with_history(|draft| draft.end(&result.id, result.status, result.text()));
    }
    if let Err(error) = work.finish().await {
        for result in
            results.iter_mut().filter(|result| result.tool == RUN_CODE || result.status == CallStatus::Pending)
        {
            if result.status == CallStatus::Pending {
                stop_waiting(result, "it could not be kept waiting");
            }
            result.result = Err(ToolError::with_code(ErrorCode::Aborted, [result.text(), unsaved(&error)].join("\n")));
            result.notes.clear();
        }
    }
    results
}

/// Turns a pending result into an error.
fn stop_waiting(result: &mut CallResult, reason: &str) {
    let status = if result.suspended.is_some() { CallStatus::Error } else { CallStatus::NotStarted };
    let error = ToolError::with_code(ErrorCode::Aborted, reason);
    let mut stopped = CallResult::new(result.id.clone(), result.tool.clone(), status, Err(error));
    stopped.notes.extend(result.suspended().map(account::of_abandoned));
    *result = stopped;
}

fn not_started(message: String) -> ToolError {
    ToolError::with_code(ErrorCode::AbortedBeforeDispatch, message)
}

/// Removes arguments of `run_code` and `tool_help` that are `null` or `""`. A model that must fill every field sends
/// those to mean "not given".
fn without_blanks(session: &SessionState, mut call: ToolCall) -> ToolCall {
    if ![RUN_CODE, TOOL_HELP].contains(&&*call.name) || session.scope.mode() == Mode::Native {
        return call;
    }
    if let Arguments::Text(text) = &call.arguments
        && let Ok(value) = parse_arguments(text, session.limits().value_bytes)
    {
        call.arguments = Arguments::Value(value);
    }
    if let Arguments::Value(Value::Object(arguments)) = &mut call.arguments {
        arguments.retain(|key, value| !value.is_null() && (value != "" || key == "code"));
    }
    call
}
