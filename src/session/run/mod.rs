//! One run, on the host's side: between a worker's reports and the scheduler's results.
//!
//! `driver` is the loop, `reports` takes what the worker says, `calls` follows each call to its result, and
//! `conclusion` makes the step. `resumption` and `replay` steer a run that repeats an earlier one.

mod calls;
mod conclusion;
mod driver;
mod preflight;
mod replay;
mod reports;
mod resumption;
mod timers;
mod watch;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Instant,
};

use tracing::Instrument;

use self::{replay::Replay, resumption::Resumption, timers::Timers, watch::Watch};
use super::{Need, Options, Session, Step, Suspended, account::CallRecord, options::Resume, store::Changes};
use crate::{
    executor::{Answer, Caller, Event, Pipeline, Scheduler},
    failure::{ErrorKind, Failure},
    images::RunImages,
    journal::{Journal, JournalError, Recorder, Start},
    json::Json,
    limits::Limits,
    sync::lock,
    text::byte_size,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    Run,
    Check,
}

/// Why the loop of a run stops.
enum End {
    Finished { text: Option<String>, value: Option<Json> },
    Checked,
    Suspended,
    Failed(Failure),
    Diverged(String),
}

impl End {
    /// Only a worker that has ended the run by itself, within its limits, is known to be fit for another.
    fn leaves_worker_fit(&self) -> bool {
        use ErrorKind::{Exception, Preflight, Stalled, Syntax};
        match self {
            Self::Finished { .. } | Self::Checked => true,
            Self::Failed(failure) => matches!(failure.kind, Syntax | Preflight | Exception | Stalled),
            Self::Suspended | Self::Diverged(_) => false,
        }
    }
}

impl From<Failure> for End {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<JournalError> for End {
    fn from(error: JournalError) -> Self {
        Failure::new(ErrorKind::Aborted, error.to_string()).into()
    }
}

type Flow = Result<(), End>;

struct Run<'a> {
    session: &'a Session,
    limits: &'a Limits,
    options: Options,
    task: Task,
    id: Arc<str>,
    source: &'a str,
    pipeline: Arc<Pipeline>,
    scheduler: Scheduler,
    watch: Watch,
    timers: Timers,
    recorder: Recorder,
    /// Set while a suspended run is brought back to where it was.
    replay: Option<Replay>,
    /// Set if the run resumes a failed one.
    resumption: Option<Resumption>,

    calls: Vec<CallRecord>,
    /// What the arguments of the calls that have no result yet take in memory.
    outstanding_bytes: usize,
    /// Large results that the worker has been given to decode ahead, by call.
    staged: HashMap<u32, Json>,
    pending: Vec<(u32, Need)>,
    /// The first message about invalid arguments for each tool.
    misused: BTreeMap<String, String>,

    notes: indexmap::IndexSet<String>,
    printed: Option<String>,
    images: RunImages,
    /// The stored values that the run has read. They stay the same for it, and are recorded once.
    loaded: HashMap<String, String>,
    changes: Changes,
    /// Whether the session should keep the journal if this run is dropped or fails.
    resumable: bool,
}

pub(super) async fn start(session: &Session, id: String, source: &str, task: Task, options: Options) -> Step {
    let limit = session.runtime.limits().source_bytes;
    let start = if source.len() > limit {
        Err(Failure::new(ErrorKind::Limit, format!("the program is longer than {}", byte_size(limit))))
    } else {
        opening(session, id.clone(), source.to_owned(), &options)
    };
    let (start, refusal) = match start {
        Ok(start) => (start, None),
        Err(refusal) => (fresh(id, String::new(), [0; 32]), Some(refusal)),
    };
    let run = Run::new(session, source, task, options, Journal { start, entries: Vec::new(), path: None });
    run.complete(refusal).await.expect("only a replay can diverge")
}

pub(super) async fn continue_from(
    session: &Session,
    suspended: &Suspended,
    answers: HashMap<String, Answer>,
    options: Options,
) -> Result<Step, JournalError> {
    let mut journal = Journal::clone(&suspended.journal);
    journal.entries.pop();
    let mut run = Run::new(session, &suspended.journal.start.source, Task::Run, options, journal);
    run.replay = Some(Replay::new(suspended, answers, &run.pipeline)?);
    run.complete(None).await
}

fn opening(session: &Session, step: String, source: String, options: &Options) -> Result<Start, Failure> {
    match &options.resume {
        Some(Resume::From(journal)) => Ok(journal.resumed(step, source)),
        Some(Resume::LastFailure) => {
            let resumed = lock(&session.state.last_failure).resumed(step, source, session.state.gate.writes());
            resumed.map_err(|reason| Failure::new(ErrorKind::Preflight, reason))
        }
        None => {
            let mut seed = [0; 32];
            getrandom::fill(&mut seed)
                .map_err(|error| Failure::new(ErrorKind::Crashed, format!("no random seed: {error}")))?;
            Ok(fresh(step, source, seed))
        }
    }
}

fn fresh(step: String, source: String, seed: [u8; 32]) -> Start {
    Start { step, source, seed, resumed: false, clock: Vec::new(), effects: Vec::new() }
}

impl<'a> Run<'a> {
    fn new(session: &'a Session, source: &'a str, task: Task, options: Options, journal: Journal) -> Self {
        let (id, limits) = (Arc::<str>::from(&*journal.start.step), session.runtime.limits());
        let reserved = vec![session.runtime.0.reserved.tool_help(session)];
        let pipeline = session.pipeline(Caller::Program { step: id.clone() }, reserved, &options);
        Self {
            scheduler: Scheduler::new(pipeline.clone(), &options.cancel),
            watch: Watch::new(limits),
            timers: Timers::default(),
            resumption: journal.start.resumed.then(|| Resumption::new(&journal.start)),
            recorder: Recorder::new(journal, limits.journal_bytes),
            replay: None,
            calls: Vec::new(),
            outstanding_bytes: 0,
            staged: HashMap::new(),
            pending: Vec::new(),
            misused: BTreeMap::new(),
            notes: Default::default(),
            printed: None,
            images: RunImages::default(),
            loaded: HashMap::new(),
            changes: Changes::default(),
            resumable: false,
            session,
            limits,
            options,
            task,
            id,
            source,
            pipeline,
        }
    }

    async fn complete(mut self, refusal: Option<Failure>) -> Result<Step, JournalError> {
        let (started, span) = (Instant::now(), tracing::info_span!("run_program", ptc.step.id = &*self.id));
        self.pipeline.emit(|| Event::StepStart { id: self.id.to_string() });
        let end = match refusal {
            Some(refusal) => refusal.into(),
            None => self.drive().instrument(span).await,
        };
        let step = self.conclude(end).await;
        let ok = step.as_ref().is_ok_and(|step| step.ok);
        self.pipeline.emit(|| Event::StepEnd { id: self.id.to_string(), ok, elapsed: started.elapsed() });
        step
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if self.resumable {
            let state = &self.session.state;
            lock(&state.last_failure).remember(self.recorder.take(), state.gate.writes());
        }
    }
}
