//! Sets up a new, a resumed or a continued run, and sees it through to its step.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use tracing::Instrument;

use super::{
    conclusion::{conclude, refusal},
    driver::Driver,
    end::Task,
    machine::Machine,
};
use crate::{
    executor::{Caller, Event, Pipeline},
    failure::{ErrorKind, Failure},
    journal::{Entry, Journal, JournalError, LastFailure, Start, Suspended},
    session::{
        help::tool_help,
        options::{Options, Resume},
        state::SessionState,
        step::Step,
    },
    text::byte_size,
    tool::Answer,
};

/// No further rehearsal starts after this long. The failures that have not been tried are then kept.
const TIME_TO_REHEARSE: Duration = Duration::from_secs(10);

pub(crate) async fn start(session: &SessionState, id: String, source: &str, task: Task, options: Options) -> Step {
    let pipeline = pipeline(session, &id, &options);
    let claim = options.resume.is_some().then(|| ResumeClaim::take(&session.shared.is_resuming));
    let run = async {
        let start = match &claim {
            Some(None) => Err(refuse("another run of this session is resuming already")),
            _ => opening(session, id.clone(), source, &options),
        };
        match start {
            Ok(mut start) => {
                let failures = start.failures_to_rehearse();
                if !failures.is_empty() {
                    start.kept_failures =
                        Box::pin(failures_to_keep(session, &pipeline, &start, &failures, &options)).await;
                }
                let machine = Machine::new(session, pipeline.clone(), task, Journal::new(start), HashMap::new());
                complete(Driver::new(machine, source, &options)).await
            }
            Err((failure, earlier)) => Ok(refusal(session, failure, earlier.as_deref(), &options)),
        }
    };
    announced(&pipeline, &id, run).await.expect("only a replay can diverge")
}

pub(crate) async fn continue_from(
    session: &SessionState,
    suspended: &Suspended,
    answers: HashMap<String, Answer>,
    options: Options,
) -> Result<Step, JournalError> {
    let (journal, id) = (&suspended.journal, suspended.step_id());
    let pipeline = pipeline(session, id, &options);
    check_answers(suspended, &answers, session)?;
    let machine = Machine::new(session, pipeline.clone(), Task::Run, Journal::clone(journal), answers);
    announced(&pipeline, id, complete(Driver::new(machine, &journal.start.source, &options))).await
}

/// Rehearses the program to find which of `failures` must fail again for it to match its finished writes.
async fn failures_to_keep(
    session: &SessionState,
    pipeline: &Pipeline,
    start: &Start,
    failures: &[Vec<usize>],
    options: &Options,
) -> BTreeSet<usize> {
    let pipeline = Arc::new(Pipeline { policy: None, events: None, log: None, ..pipeline.clone() });
    let (options, began) = (Options::new().cancel(options.cancel.clone()), Instant::now());
    let mut kept: BTreeSet<usize> = failures.iter().flatten().copied().collect();
    // The first rehearsal lets every failed call succeed. If that does not retrace, each group is tried by itself.
    let all = failures.concat();
    for group in std::iter::once(&all).chain(failures.iter().filter(|_| failures.len() > 1)) {
        let kept_failures = &kept - &group.iter().copied().collect();
        let journal = Journal::new(Start { kept_failures: kept_failures.clone(), ..start.clone() });
        let machine = Machine::new(session, pipeline.clone(), Task::Rehearse, journal, HashMap::new());
        let mut driver = Driver::new(machine, &start.source, &options);
        driver.run().await;
        if driver.machine.course.unmatched_writes().is_some_and(|unmatched| unmatched.is_empty()) {
            kept = kept_failures;
        }
        if kept.is_empty() || began.elapsed() > TIME_TO_REHEARSE {
            break;
        }
    }
    kept
}

fn pipeline(session: &SessionState, id: &str, options: &Options) -> Arc<Pipeline> {
    session.pipeline(Caller::Program { step: id.into() }, vec![tool_help(session)], options)
}

async fn complete(mut driver: Driver<'_>) -> Result<Step, JournalError> {
    let end = driver.run().await;
    conclude(&mut driver, end).await
}

/// Surrounds `run` with the events and the span of a step.
async fn announced(
    pipeline: &Pipeline,
    id: &str,
    run: impl Future<Output = Result<Step, JournalError>>,
) -> Result<Step, JournalError> {
    let started = Instant::now();
    pipeline.emit(|session, unix_ms| Event::StepStart { session, unix_ms, id: id.to_owned() });
    let step = run.instrument(tracing::info_span!("run_program", ptc.step.id = id)).await;
    let ok = step.as_ref().is_ok_and(|step| step.ok);
    let suspended = step.as_ref().is_ok_and(|step| step.suspended.is_some());
    pipeline.emit(|session, unix_ms| Event::StepEnd {
        session,
        unix_ms,
        id: id.to_owned(),
        ok,
        suspended,
        elapsed: started.elapsed(),
    });
    step
}

/// Why a run does not start, and the journal whose writes the model is to be reminded of.
type Refusal = (Failure, Option<Arc<Journal>>);

fn refuse(reason: impl std::fmt::Display) -> Refusal {
    (Failure::new(ErrorKind::Preflight, format!("{reason}; nothing was run")), None)
}

fn opening(session: &SessionState, step: String, source: &str, options: &Options) -> Result<Start, Refusal> {
    let limit = session.limits().source_bytes;
    if source.len() > limit {
        return Err((Failure::new(ErrorKind::Limit, format!("the program is longer than {}", byte_size(limit))), None));
    }
    let Some(resume) = &options.resume else {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)
            .map_err(|error| (Failure::new(ErrorKind::Crashed, format!("no random seed: {error}")), None))?;
        return Ok(Start { step, source: source.to_owned(), seed, ..Start::default() });
    };
    let journal = match (resume, &session.shared.contents().last_failure) {
        (Resume::From(given), LastFailure::Recorded { journal, .. }) if given.start.seed != journal.start.seed => {
            given.clone()
        }
        // The session's record wins over a given journal of the same run, because it knows of later writes.
        (_, LastFailure::Recorded { journal, writes }) if session.shared.gate.writes() > *writes => {
            let (failure, _) = refuse("another step has written since the run failed, so it cannot be resumed");
            return Err((failure, Some(journal.clone())));
        }
        (_, LastFailure::Recorded { journal, .. }) => journal.clone(),
        (Resume::From(given), _) => given.clone(),
        (Resume::LastFailure, LastFailure::None) => return Err(refuse("there is no failed run to resume")),
        (Resume::LastFailure, LastFailure::Outgrown) => return Err(refuse(JournalError::Outgrown)),
    };
    Ok(journal.resumed(step, source.to_owned()))
}

/// Refuses answers that fit no pending call, and tools that are no longer what the program or its approver saw.
pub(crate) fn check_answers(
    suspended: &Suspended,
    answers: &HashMap<String, Answer>,
    session: &SessionState,
) -> Result<(), JournalError> {
    let needs: HashMap<&str, _> = suspended.pending().iter().map(|call| (&*call.id, call.needs)).collect();
    if let Some((id, _)) =
        answers.iter().find(|(id, answer)| !needs.get(id.as_str()).is_some_and(|&need| answer.fits(need)))
    {
        return Err(JournalError::UnexpectedAnswer(id.clone()));
    }
    let Some(Entry::Suspend(suspension)) = suspended.journal.entries.last() else { return Ok(()) };
    // A denial must work even if the tool has changed. So skip a tool whose pending calls are all denied, and skip
    // every tool if all pending calls are denied.
    let (denied, others): (Vec<_>, Vec<_>) =
        suspended.pending().iter().partition(|call| matches!(answers.get(&call.id), Some(Answer::Deny(_))));
    let matters = |name: &String| {
        !others.is_empty()
            && (others.iter().any(|call| call.tool == *name) || denied.iter().all(|call| call.tool != *name))
    };
    let signatures = suspension
        .signatures
        .iter()
        .map(|(name, old)| (name, old, session.scope.get(name).map(|tool| tool.spec().signature())));
    let fingerprints = suspension
        .fingerprints
        .iter()
        .map(|(name, old)| (name, old, session.scope.get(name).map(|tool| tool.spec().fingerprint())));
    match signatures.chain(fingerprints).find(|(name, old, new)| new.as_ref() != Some(old) && matters(name)) {
        Some((name, ..)) => Err(JournalError::ToolChanged(name.clone())),
        None => Ok(()),
    }
}

/// Keeps two runs of a session from resuming at once, since each would make the remaining writes.
struct ResumeClaim<'a>(&'a AtomicBool);

impl<'a> ResumeClaim<'a> {
    fn take(is_resuming: &'a AtomicBool) -> Option<Self> {
        (!is_resuming.swap(true, Relaxed)).then(|| Self(is_resuming))
    }
}

impl Drop for ResumeClaim<'_> {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}
