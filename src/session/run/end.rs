//! What a run is for, and the ways in which it ends.

use crate::{
    failure::{ErrorKind, Failure},
    journal::{JournalError, Stop},
    json::Json,
    pool::LinkError,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Run,
    /// Only parse the program and check its calls.
    Check,
    /// Run a resumed program without tools, to see whether it retraces.
    Rehearse,
}

/// Why a run is over. Functions return it as their error, so that `?` ends the run.
pub(super) enum End {
    Finished {
        text: Option<String>,
        value: Option<Json>,
    },
    Checked,
    Rehearsed,
    Suspended,
    /// The program was not started.
    Refused(Failure),
    Failed(Failure),
    Stopped(Stop),
}

impl End {
    pub(super) fn cancelled() -> Self {
        Failure::new(ErrorKind::Aborted, "the run was cancelled").into()
    }

    /// Whether the worker can take another run: it ended this run by itself and within its limits. Otherwise it is
    /// killed.
    pub(super) fn leaves_worker_reusable(&self) -> bool {
        use ErrorKind::{Exception, Preflight, Stalled, Syntax};
        match self {
            Self::Finished { .. } | Self::Checked => true,
            Self::Failed(failure) => matches!(failure.kind, Syntax | Preflight | Exception | Stalled),
            Self::Rehearsed | Self::Refused(_) | Self::Suspended | Self::Stopped(_) => false,
        }
    }
}

impl From<Failure> for End {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Stop> for End {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl From<JournalError> for End {
    fn from(error: JournalError) -> Self {
        Failure::new(ErrorKind::Aborted, error.to_string()).into()
    }
}

impl From<LinkError> for End {
    fn from(error: LinkError) -> Self {
        Failure::new(ErrorKind::Crashed, error.to_string()).into()
    }
}
