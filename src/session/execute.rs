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
    run_code::{Answers, one_for_each, spread},
    state::SessionState,
    work::{Work, unsaved},
};
use crate::{
    executor::{Arguments, CallResult, ToolCall, invalid_arguments, parse_arguments},
    images::ImageFilter,
    journal::JournalError,
    json::Json,
    tool::{Access, Answer, CallKey, CallStatus, ErrorCode, Mode, RUN_CODE, TOOL_HELP, ToolError},
};

pub(super) async fn execute(session: &SessionState, calls: Vec<ToolCall>, options: Options) -> Vec<CallResult> {
    // Help needs nothing from storage, so it does not wait for a process that has the session.
    if session.shared.is_stored() && calls.iter().all(|call| call.name == TOOL_HELP && call.answer.is_none()) {
        let mut work = Work::unclaimed(session, options.clone());
        let (mut slots, starts) = take_up(&mut work, calls.clone());
        let mut results = Box::pin(Round::new(&work).run(&mut slots, starts)).await;
        if !slots.iter().any(Slot::is_pending) {
            restore_ids(&mut results, shared_ids(&slots));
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
    conclude(work, None, slots, results).await
}

pub(super) async fn continue_batch(
    session: &SessionState,
    id: &str,
    answers: Vec<(String, Answer)>,
    options: Options,
) -> Result<Vec<CallResult>, SessionError> {
    let answers = one_for_each(answers)?;
    let mut work = Work::begin(session, options).await?;
    let (mut slots, starts) = match take_batch(&mut work, id, answers) {
        Ok(taken) => taken,
        Err(error) => return work.finish().await.and(Err(error)),
    };
    let round = Round::continuing(&work);
    let mut results = round.run(&mut slots, starts).await;
    let failure = round.into_failure();
    for (slot, result) in slots.iter_mut().zip(&mut results).filter(|(slot, _)| slot.is_pending()) {
        match (&slot.result, &result.result) {
            _ if result.status == CallStatus::Pending => {}
            // The call was cancelled or held back before it began, so it still waits.
            (Some(pending), Err(error)) if error.code == ErrorCode::AbortedBeforeDispatch => *result = pending.clone(),
            // The policy now denies the program, or its calls were all denied and it could not be told so.
            _ => {
                result.notes.extend(slot.suspended().map(account::of_abandoned));
                slot.result = Some(result.clone());
            }
        }
    }
    let results = conclude(work, Some(id), slots, results).await;
    failure.map_or(Ok(results), |error| Err(error.into()))
}

/// Gives each new call its key, and decides how it starts.
fn take_up(work: &mut Work<'_>, calls: Vec<ToolCall>) -> (Vec<Slot>, Vec<Start>) {
    let (session, is_alone) = (work.session, calls.len() == 1);
    let (mut ids, mut slots, mut starts) = (HashSet::new(), Vec::new(), Vec::new());
    for (index, call) in calls.into_iter().enumerate() {
        let mut slot = Slot::new(ToolCall { key: CallKey::random(), ..without_blanks(session, call) });
        // Answers and the history go by id, so no two calls may share one.
        if !is_alone && !ids.insert(slot.call.id.clone()) {
            let own = format!("{}~{}", slot.call.id, index + 1);
            slot.shared_id = Some(std::mem::replace(&mut slot.call.id, own));
        }
        starts.push(match session.shared.is_stored() {
            false if slot.call.answer.is_some() => take_answered(work, &mut slot),
            false => Start::New,
            // Such an answer names no pending call of a program, so if it came twice it would approve the next one.
            true if slot.call.answer.is_some() => {
                Start::Refused(not_started("a stored session takes answers through Session::continue_batch".into()))
            }
            true => refusal_after_crash(work, &slot.call).map_or(Start::New, |text| Start::Refused(not_started(text))),
        });
        slots.push(slot);
    }
    (slots, starts)
}

fn refusal_after_crash(work: &mut Work<'_>, call: &ToolCall) -> Option<String> {
    match (&*call.name, &call.arguments) {
        (RUN_CODE, Arguments::Value(arguments)) => work.refusal_after_crash(arguments["resume"] == true),
        (name, _) if work.session.scope.get(name)?.fixed_access() != Some(Access::ReadOnly) => {
            work.refusal_after_crash(false)
        }
        _ => None,
    }
}

/// Puts the waiting call that a call with an answer stands for, if there is one, in its slot.
fn take_answered(work: &mut Work<'_>, slot: &mut Slot) -> Start {
    let (session, call) = (work.session, &slot.call);
    let batches = &mut session.shared.contents().batches;
    let is_same = |old: &&Slot| {
        let is_equal = || call.name == RUN_CODE || arguments(&old.call) == arguments(call);
        old.call.id == call.id && old.call.name == call.name && is_equal()
    };
    let (Some(old), Some(answer)) = (batches.pending_slots().find(is_same).cloned(), &call.answer) else {
        return Start::New;
    };
    let answers = match old.suspended().map(|suspended| spread(answer, suspended)) {
        Some(Ok(answers)) => answers,
        Some(Err(problem)) => return Start::Refused(invalid_arguments(RUN_CODE, problem)),
        None => [(call.id.clone(), answer.clone())].into(),
    };
    work.take(batches, old.call.key);
    *slot = old;
    Start::Answered(answers)
}

/// Checks the answers against a waiting batch, and takes it.
fn take_batch(work: &mut Work<'_>, id: &str, mut answers: Answers) -> Result<(Vec<Slot>, Vec<Start>), SessionError> {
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
        work.told.extend(contents.cut_off.iter().filter(|(key, _)| *key == slot.call.key.to_string()).cloned());
    }
    Ok((batch.slots, starts))
}

/// Keeps the batch waiting if a call is pending, saves the session, and fits the results to what a model may be shown.
async fn conclude(
    mut work: Work<'_>,
    continued: Option<&str>,
    slots: Vec<Slot>,
    mut results: Vec<CallResult>,
) -> Vec<CallResult> {
    let shared_ids = shared_ids(&slots);
    let next = slots.iter().any(Slot::is_pending).then(|| Batch::new(continued, slots));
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
            let text = result.result.as_ref().map_or_else(|error| error.message.clone(), Json::to_text);
            result.result = Err(ToolError::with_code(ErrorCode::Aborted, [text, unsaved(&error)].join("\n")));
        }
    }
    restore_ids(&mut results, shared_ids);
    results
}

fn shared_ids(slots: &[Slot]) -> Vec<(usize, String)> {
    slots.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.shared_id.clone()?))).collect()
}

fn restore_ids(results: &mut [CallResult], shared_ids: Vec<(usize, String)>) {
    shared_ids.into_iter().for_each(|(index, id)| results[index].id = id);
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
