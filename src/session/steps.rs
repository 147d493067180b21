//! Runs and continues a program outside any batch.

use serde_json::json;

use super::{
    account,
    batch::{Batch, Slot},
    options::Options,
    run::{self, Task},
    run_code::{Programs, need_of, one_for_each, result_of},
    state::SessionState,
    step::Step,
    work::{Work, unsaved},
};
use crate::{
    executor::{CallResult, Caller, ToolCall, review_call},
    failure::ErrorKind,
    journal::{JournalError, Suspended},
    tool::{Answer, CallKey, CallStatus, RUN_CODE},
};

pub(super) async fn run(session: &SessionState, code: &str, task: Task, options: Options) -> Step {
    let mut work = match Work::begin(session, options).await {
        Ok(work) => work,
        Err(error) => return Step::failed(ErrorKind::Aborted, format!("{error}; nothing was run")),
    };
    let id = session.shared.contents().next_step_id();
    let cut_off = if task == Task::Run { work.refusal_after_crash(work.options.resume.is_some()) } else { None };
    if session.shared.is_stored() && task == Task::Run {
        work.options.key = CallKey::random();
        work.with_history(|draft| draft.begin(&id, RUN_CODE, Some(code), None));
    }
    let step = match cut_off {
        Some(account) => Step::failed(ErrorKind::Aborted, account),
        None => run::start(session, id.clone(), code, task, work.options.clone()).await,
    };
    conclude(work, &id, step, session.shared.is_stored()).await
}

pub(super) async fn continue_run(
    session: &SessionState,
    suspended: &Suspended,
    answers: Vec<(String, Answer)>,
    options: Options,
) -> Result<Step, JournalError> {
    let answers = one_for_each(answers)?;
    if suspended.session.as_ref().is_some_and(|owner| *owner != session.shared.id) {
        return Err(JournalError::OtherSession);
    }
    let mut work = Work::begin(session, options).await?;
    let kept = {
        let batches = &mut session.shared.contents().batches;
        let is_this = |slot: &&Slot| slot.suspended().is_some_and(|kept| kept.is_same(suspended));
        let kept = batches.pending_slots().find(is_this).map(|slot| slot.call.key);
        kept.inspect(|&key| work.take(batches, key))
    };
    work.options.key = kept.unwrap_or_else(CallKey::random);
    let continued = match (kept, &suspended.session) {
        (None, Some(_)) => Err(JournalError::NotWaiting),
        _ => run::check_answers(suspended, &answers, session),
    };
    let id = suspended.step_id();
    let continued = match continued {
        Ok(()) => {
            work.with_history(|draft| draft.begin(id, RUN_CODE, Some(&suspended.journal.start.source), None));
            work.with_history(|draft| draft.learn_secrets(suspended.journal.calls().map(|call| &*call.arguments)));
            run::continue_from(session, suspended, answers, work.options.clone()).await
        }
        Err(error) => Err(error),
    };
    match continued {
        Ok(step) => {
            let step = review(&work, suspended, step).await;
            Ok(conclude(work, id, step, kept.is_some() || session.shared.is_stored()).await)
        }
        Err(error) => {
            _ = work.finish().await;
            Err(error)
        }
    }
}

/// Shows the after-hook a continued step, as the result of a `run_code` call.
async fn review(work: &Work<'_>, suspended: &Suspended, mut step: Step) -> Step {
    let (session, options) = (work.session, &work.options);
    if step.suspended.is_some() || session.runtime.settings.after_call.is_none() {
        return step;
    }
    let (original, images) = (result_of(&step), std::mem::take(&mut step.attachments));
    let result = CallResult::new(suspended.step_id().to_owned(), RUN_CODE.into(), status_of(&step), original.clone());
    let pipeline = session.pipeline(Caller::Model, vec![Programs::new(session, options).tool()], options);
    let reviewed = review_call(&pipeline, call_of(suspended), CallResult { images, ..result }, &options.cancel).await;
    if reviewed.result != original {
        // The value and the error repeat parts of the output, so they may hold what the hook has removed.
        (step.output, step.value) = (reviewed.text(), None);
        step.error.iter_mut().for_each(|error| error.message = step.output.clone());
    }
    Step { attachments: reviewed.images, ..step }
}

/// Saves the session. With `keeps`, the session keeps a suspended program as a batch of one call.
async fn conclude(mut work: Work<'_>, id: &str, mut step: Step, keeps: bool) -> Step {
    let batch = step.suspended.as_ref().filter(|_| keeps).map(|suspended| {
        let result = CallResult {
            wait: Some(Box::new(need_of(suspended).into())),
            suspended: Some(suspended.clone()),
            ..CallResult::new(id.to_owned(), RUN_CODE.into(), CallStatus::Pending, result_of(&step))
        };
        let call = ToolCall { key: work.options.key, ..call_of(suspended) };
        Batch::new(None, vec![Slot { result: Some(result), ..Slot::new(call) }])
    });
    if let Err(reason) = work.settle(None, batch) {
        step = failed_after_all(step, ErrorKind::Limit, reason);
    }
    work.with_history(|draft| draft.end(id, status_of(&step), step.output.clone()));
    match work.finish().await {
        Ok(()) => step,
        Err(error) => failed_after_all(step, ErrorKind::Aborted, unsaved(&error)),
    }
}

fn failed_after_all(step: Step, kind: ErrorKind, message: String) -> Step {
    let before = step.suspended.as_ref().map_or(step.output, account::of_abandoned);
    let output = [before, message.clone()].join("\n").trim_start().to_owned();
    Step { output, calls: step.calls, attachments: step.attachments, ..Step::failed(kind, message) }
}

fn call_of(suspended: &Suspended) -> ToolCall {
    ToolCall::new(suspended.step_id(), RUN_CODE, json!({ "code": suspended.journal.start.source }))
}

fn status_of(step: &Step) -> CallStatus {
    match step {
        Step { suspended: Some(_), .. } => CallStatus::Pending,
        Step { ok: true, .. } => CallStatus::Ok,
        _ => CallStatus::Error,
    }
}
