//! The settings of one batch or one run.

use std::{
    fmt,
    num::NonZeroUsize,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use tokio_util::sync::CancellationToken;

use super::stored::WriteAhead;
use crate::{
    executor::{Approval, Approver, CallLog, EventSender, Request, boxed},
    journal::Journal,
    storage::Write,
    tool::{Call, CallKey, NamePatterns},
};

/// The settings of one batch or one run, where they differ from the runtime's.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(super) cancel: CancellationToken,
    pub(super) events: Option<EventSender>,
    pub(super) approver: Option<Approver>,
    pub(super) parallel_calls: Option<NonZeroUsize>,
    pub(super) journal: Option<PathBuf>,
    pub(super) resume: Option<Resume>,
    pub(super) one_shot: bool,
    pub(super) depth: usize,
    pub(super) ask: Option<NamePatterns>,
    pub(super) log: Option<CallLog>,
    pub(super) notes_empty_store: bool,
    pub(super) marker: Option<Arc<Write>>,
    /// The session sets this and the following fields for each batch or run.
    pub(super) write_ahead: Option<WriteAhead>,
    /// The key of the `run_code` call, under which its program's journal is stored.
    pub(super) key: CallKey,
    pub(super) has_written: Arc<AtomicBool>,
}

#[derive(Clone)]
pub(super) enum Resume {
    LastFailure,
    From(Arc<Journal>),
}

impl Options {
    /// Options that override none of the runtime's settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// When `cancel` fires, nothing more starts, running tools are signalled and awaited, and the result says so.
    pub fn cancel(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }

    /// Where events go.
    pub fn events(self, events: EventSender) -> Self {
        Self { events: Some(events), ..self }
    }

    /// Sets the approver that is asked when the policy says `Decision::Ask`, in place of the runtime's approver.
    pub fn approver<F>(self, approver: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Approval> + Send + 'static,
    {
        Self { approver: Some(boxed(approver)), ..self }
    }

    /// How many calls may overlap; 1 is serial.
    ///
    /// # Panics
    ///
    /// If `limit` is zero.
    pub fn max_parallel_calls(self, limit: usize) -> Self {
        Self {
            parallel_calls: Some(NonZeroUsize::new(limit).expect("the limit on parallel calls must be positive")),
            ..self
        }
    }

    /// Records the run in a file, so that another process can resume it even if this one is killed.
    /// An earlier journal at `path` is replaced; if it records writes, it is replaced only when this run writes too.
    /// The run fails if `path` holds a file that is not a journal.
    pub fn journal(self, path: impl Into<PathBuf>) -> Self {
        Self { journal: Some(path.into()), ..self }
    }

    /// Reuses the results of the session's last failed run for the calls that the program makes again. If the
    /// program does not retrace that run, or what it read has changed, it stops before it writes anything new.
    pub fn resume(self) -> Self {
        Self { resume: Some(Resume::LastFailure), ..self }
    }

    /// Reuses the results in `journal`. Unless [`journal`](Self::journal) names another file, the run is recorded in
    /// the file that `journal` was read from, so that it can be resumed again.
    pub fn resume_from(self, journal: Journal) -> Self {
        let path = self.journal.or_else(|| journal.path.clone());
        Self { resume: Some(Resume::From(Arc::new(journal))), journal: path, ..self }
    }

    /// Declares that the session will run no later step, so that the output does not suggest `load` or edits.
    pub fn one_shot(self) -> Self {
        Self { one_shot: true, ..self }
    }

    /// Declares that `call` waits for this batch or run, as for a sub-agent's, so that it does not queue behind the
    /// run that made `call`. This is needed only outside the task that runs the tool's body.
    pub fn parent(self, call: &Call) -> Self {
        Self { depth: call.depth(), ..self }
    }
}

#[cfg(feature = "mcp")]
impl Options {
    /// More tools whose calls need approval.
    pub(crate) fn ask_about(self, tools: NamePatterns) -> Self {
        Self { ask: Some(tools), ..self }
    }

    pub(crate) fn log(self, log: CallLog) -> Self {
        Self { log: Some(log), ..self }
    }

    /// In a stored session, `marker` is applied to storage before the first write starts.
    pub(crate) fn marker(self, marker: Write) -> Self {
        Self { marker: Some(Arc::new(marker)), ..self }
    }

    /// Makes the output say so if a program loads a value in a session that has never stored any.
    pub(crate) fn note_empty_store(self) -> Self {
        Self { notes_empty_store: true, ..self }
    }
}

impl From<CancellationToken> for Options {
    fn from(cancel: CancellationToken) -> Self {
        Self::new().cancel(cancel)
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("journal", &self.journal)
            .field("resume", &self.resume.is_some())
            .finish_non_exhaustive()
    }
}
