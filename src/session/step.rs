//! The result of a program.

use serde::{Deserialize, Serialize};

use crate::{
    failure::ErrorKind,
    journal::Suspended,
    json::Json,
    tool::{CallStatus, Image},
};

/// The result of running one program. It serialises as `ptc run --json` prints it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// Whether the program ran to its end.
    pub ok: bool,
    /// The text for the model: what was printed and returned, and on failure the error and an account of the calls.
    pub output: String,
    /// The returned value, if JSON can carry it.
    pub value: Option<Json>,
    /// Why the program failed.
    pub error: Option<StepError>,
    /// The program's calls, in the order made.
    pub calls: Vec<CallSummary>,
    /// The images that the model is shown. [`output`](Self::output) says which others were left out.
    pub attachments: Vec<Image>,
    /// Set if the program waits for answers that come later. It is then neither `ok` nor failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspended: Option<Suspended>,
}

impl Step {
    pub(super) fn new(ok: bool, output: String) -> Self {
        Self { ok, output, value: None, error: None, calls: Vec::new(), attachments: Vec::new(), suspended: None }
    }

    /// A failure that has no place in the program.
    pub(super) fn failed(kind: ErrorKind, message: String) -> Self {
        Self {
            error: Some(StepError { kind, message: message.clone(), line: None, column: None }),
            ..Self::new(false, message)
        }
    }
}

/// Why a program failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct StepError {
    /// The kind of failure.
    pub kind: ErrorKind,
    /// What went wrong.
    pub message: String,
    /// The line in the source as it was sent, from 1.
    pub line: Option<u32>,
    /// The column, from 1.
    pub column: Option<u32>,
}

/// One call of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallSummary {
    /// The step's id, a slash, and the call's number from 1.
    pub id: String,
    /// The name that was called.
    pub tool: String,
    /// What became of the call.
    pub status: CallStatus,
    /// Whether the result came from the journal of an earlier run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
}
