//! Builds the `Step` of a run that has ended.

use std::{borrow::Cow, collections::BTreeSet, mem::take};

use super::{driver::Driver, end::End, machine::Machine};
use crate::{
    failure::{ErrorKind, Failure},
    journal::{Entry, Flush, Journal, JournalError, LastFailure, Stop, Suspended, Suspension},
    sdk::Detail,
    session::{
        account::{self, CallRecord, LISTED_WRITES_BYTES},
        options::Options,
        output::{describe_failure, shorten},
        state::SessionState,
        step::{Step, StepError},
    },
    text::{count, member},
    tool::CallStatus,
};

/// An error message up to this long is never shortened, however small the output limit is.
const MESSAGE_BYTES: usize = 2000;
const SEND_THE_REST: &str = "Send only the remaining work, without resume.";

/// Builds the step of an ended run. An error means that a replay diverged, and that nothing new was done.
pub(super) async fn conclude(driver: &mut Driver<'_>, end: End) -> Result<Step, JournalError> {
    let (session, options) = (driver.machine.session, driver.options);
    let (returned, value, failure) = match end {
        End::Stopped(Stop::Diverged(how)) => return Err(JournalError::Diverged(how)),
        End::Failed(failure) if driver.machine.course.is_replaying() => {
            return Err(JournalError::Diverged(failure.message));
        }
        _ if driver.machine.course.is_replaying() => {
            return Err(JournalError::Diverged("it ends earlier than was recorded".into()));
        }
        End::Checked | End::Rehearsed => return Ok(Step::new(true, "No faults found.".into())),
        End::Refused(failure) => return Ok(refusal(session, failure, None, options)),
        End::Suspended => match suspend(driver).await {
            Ok(step) => return Ok(step),
            Err(error) => (None, None, Some(Failure::new(ErrorKind::Limit, format!("cannot suspend: {error}")))),
        },
        End::Stopped(stop) => {
            close(driver, false).await;
            let failure = Failure::new(ErrorKind::Diverged, account::of_stop(&stop, &driver.machine.calls.records));
            let step = refusal(session, failure, driver.machine.recorder.journal(), options);
            return Ok(with_calls(step, &mut driver.machine));
        }
        End::Finished { text, value } => {
            let committed = session
                .shared
                .contents()
                .store
                .commit(take(&mut driver.machine.values.changes), session.limits().stored_bytes);
            (text, value, committed.err().map(|full| Failure::new(ErrorKind::Limit, full.to_string())))
        }
        End::Failed(failure) => (None, None, Some(failure)),
    };
    close(driver, failure.is_none()).await;
    let body = match (driver.machine.transcript.printed.take(), returned) {
        (Some(printed), Some(returned)) => Some(printed + "\n" + &returned),
        (printed, returned) => printed.or(returned),
    };
    let failure = failure.map(|failure| {
        let message =
            shorten(&failure.message, MESSAGE_BYTES.max(session.limits().output_bytes / 4), false).into_owned();
        Failure { message, ..failure }
    });
    let mut notes = notes(driver, body.as_deref(), failure.as_ref());
    let images = take(&mut driver.machine.transcript.images).finish(session.limits(), !options.one_shot);
    if let Some(note) = images.note {
        notes.push(note);
        session.shared.contents().store.left_out_images = Some(images.loadable.into());
    }
    let output = fit(session, body.unwrap_or_default(), &notes.join("\n"), session.limits().output_bytes, options);
    let step = Step {
        value,
        error: failure.as_ref().map(step_error),
        attachments: images.shown,
        ..Step::new(failure.is_none(), output)
    };
    Ok(with_calls(step, &mut driver.machine))
}

/// The step of a run that was refused or stopped. It lists the writes of `earlier`, which the model must not repeat.
pub(super) fn refusal(session: &SessionState, failure: Failure, earlier: Option<&Journal>, options: &Options) -> Step {
    let output = match earlier {
        Some(journal) => {
            let text = [failure.message.clone(), account::of_standing_writes(journal)].join("\n");
            fit(
                session,
                text.trim_end().to_owned(),
                SEND_THE_REST,
                LISTED_WRITES_BYTES.min(session.limits().output_bytes),
                options,
            )
        }
        None => failure.message.clone(),
    };
    Step { error: Some(step_error(&failure)), ..Step::new(false, output) }
}

/// Waits for the run's calls, and finishes its journal.
async fn close(driver: &mut Driver<'_>, succeeded: bool) {
    driver.wind_down().await;
    let calls = &mut driver.machine.calls;
    // A tool that waits in the middle of its work has started.
    for (number, _) in calls.pending.iter().filter(|(_, wait)| wait.state.is_some()) {
        calls.records[*number as usize].summary.status = CallStatus::Unknown;
    }
    for call in calls.records.iter_mut().filter(|call| call.summary.status == CallStatus::Pending) {
        call.summary.status = CallStatus::NotStarted;
    }
    if succeeded {
        driver.machine.record(Entry::Finished);
        driver.is_resumable = false;
        if driver.machine.course.unmatched_writes().is_some_and(|unmatched| unmatched.is_empty()) {
            driver.machine.session.shared.contents().last_failure = LastFailure::None;
        }
    }
    if let Err(error) = flush_at_end(driver).await {
        tracing::warn!(%error, "the journal lacks the end of the run");
    }
}

async fn flush_at_end(driver: &mut Driver<'_>) -> Result<(), JournalError> {
    let has_writes = driver.has_journal_file() && driver.machine.recorder.journal().is_none_or(Journal::has_writes);
    driver.write_journal(Flush::End { has_writes }).await
}

async fn suspend(driver: &mut Driver<'_>) -> Result<Step, JournalError> {
    let machine = &mut driver.machine;
    let names: BTreeSet<&str> = machine.calls.records.iter().map(|call| &*call.summary.tool).collect();
    let signature = |name: &str| Some((name.to_owned(), machine.pipeline.scope.get(name)?.spec().signature()));
    let suspension = Suspension {
        pending: machine.calls.pending.iter().map(|(number, wait)| (*number, wait.need)).collect(),
        waits: machine.calls.pending.iter().filter(|(_, wait)| *wait != wait.need.into()).cloned().collect(),
        timers: machine.timers.remaining(machine.watch.now),
        signatures: names.into_iter().filter_map(signature).collect(),
        fingerprints: Default::default(),
    };
    machine.record(Entry::Suspend(suspension));
    flush_at_end(driver).await?;
    let shared = &driver.machine.session.shared;
    let owner = shared.is_stored().then(|| shared.id.clone());
    let suspended = Suspended::new(driver.machine.recorder.take().ok_or(JournalError::Outgrown)?, owner)?;
    driver.is_resumable = false;
    let output = format!("The program is suspended, with {} pending.", count(suspended.pending().len(), "call"));
    Ok(with_calls(Step { suspended: Some(suspended), ..Step::new(false, output) }, &mut driver.machine))
}

/// The notes that follow the program's own output: the error, an account of the calls, and advice.
fn notes(driver: &Driver<'_>, body: Option<&str>, failure: Option<&Failure>) -> Vec<String> {
    let Machine { session, calls, course, transcript, values, .. } = &driver.machine;
    let mut notes = Vec::new();
    let is_silent = body.is_none_or(str::is_empty) && transcript.images.is_empty();
    match failure {
        // A preflight message already gives the line of each fault.
        Some(failure) if failure.kind == ErrorKind::Preflight => notes.push(failure.message.clone()),
        Some(failure) => {
            notes.push(describe_failure(failure, driver.source));
            notes.extend(account::of_failure(&calls.records));
        }
        None => {
            notes.extend(is_silent.then(|| account::of_silence(&calls.records)));
            // A resumed program may have caught this error without having been written for it.
            notes.extend(course.unmatched_writes().and_then(|_| account::of_unknown_outcomes(&calls.records)));
        }
    }
    notes.extend(values.missed.as_ref().filter(|_| driver.options.notes_empty_store).map(|key| {
        format!("Note: load({key:?}) found nothing. This session had never stored anything, so it may be a new one.")
    }));
    notes.extend(calls.notes.iter().cloned());
    notes.extend(course.unmatched_writes().map(|unmatched| account::of_reuse(&calls.records, unmatched)));
    notes.extend(failure.and_then(|failure| advice(driver, failure)));
    // Show a misused tool's definition, unless the program caught the argument error and printed something else.
    let is_shown = |message: &str| failure.is_some() || is_silent || body.is_some_and(|body| body.contains(message));
    let mut room = session.limits().output_bytes / 2;
    for (tool, _) in calls.misused.iter().filter(|(_, message)| is_shown(message)) {
        let sdk = session.sdk();
        let Some(definition) = sdk.short_definition(tool).filter(|_| sdk.detail(tool) != Some(Detail::Complete)) else {
            continue;
        };
        notes.push(match room.checked_sub(definition.len()) {
            Some(left) => {
                room = left;
                format!("Complete definition:\n{definition}")
            }
            None => format!("tool_help has the complete definition of tools{}.", member(tool)),
        });
    }
    notes
}

/// How to go on after a failure without repeating writes.
fn advice(driver: &Driver<'_>, failure: &Failure) -> Option<String> {
    let Machine { recorder, calls, course, .. } = &driver.machine;
    let Some(journal) = recorder.journal() else {
        return Some("This run outgrew its journal, so it cannot be resumed.".into());
    };
    if !journal.has_writes() {
        return None;
    }
    let is_own_bug = ["TypeError", "ReferenceError"].iter().any(|name| failure.message.starts_with(name));
    let is_refused = calls.denials.values().any(|denial| failure.message.contains(denial))
        || (!is_own_bug && course.last_error().is_some_and(|call| calls.denials.contains_key(&call)));
    // Another resume would only repeat the same failure.
    let is_stuck = calls.repeated_errors.iter().any(|error| failure.message.contains(error))
        || (!is_own_bug && calls.records.iter().any(CallRecord::is_repeated_failure));
    let path = driver.options.journal.as_ref().filter(|_| driver.has_journal_file());
    Some(match (driver.options.one_shot, path) {
        _ if is_refused => {
            "The refusal is a decision, not a bug to mend. The finished writes stand; do not repeat them.".into()
        }
        _ if is_stuck => SEND_THE_REST.into(),
        (false, _) => {
            "Send edits or the mended program with resume: true, and finished calls are reused, not repeated.".into()
        }
        (true, Some(path)) => {
            format!("Resume from the journal {}, and finished calls are reused, not repeated.", path.display())
        }
        (true, None) => "Running it again repeats the writes; only a run with a journal can be resumed.".into(),
    })
}

/// Joins `body` and `notes`, shortening only `body` to fit `max_bytes`. The next program can `load` the full body.
fn fit(session: &SessionState, body: String, notes: &str, max_bytes: usize, options: &Options) -> String {
    let separator = if body.is_empty() || notes.is_empty() { "" } else { "\n" };
    let shown = match shorten(&body, max_bytes.saturating_sub(notes.len() + separator.len()), !options.one_shot) {
        Cow::Borrowed(_) => body,
        Cow::Owned(shortened) => {
            session.shared.contents().store.cut_output = Some(body.into());
            shortened
        }
    };
    shown + separator + notes
}

fn step_error(failure: &Failure) -> StepError {
    let place = failure.trace.first();
    StepError {
        kind: failure.kind,
        message: failure.message.clone(),
        line: place.map(|place| place.line),
        column: place.map(|place| place.column),
    }
}

fn with_calls(step: Step, machine: &mut Machine<'_>) -> Step {
    Step { calls: take(&mut machine.calls.records).into_iter().map(|call| call.summary).collect(), ..step }
}
