//! How a call fails, and what became of it.

use std::{error::Error, fmt};

use serde::{Deserialize, Serialize};

use crate::{json::Json, text::with_causes};

/// Why a call failed. Programs see this as `ToolCallError.code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ErrorCode {
    /// No visible tool has this name.
    UnknownTool,
    /// The arguments are not JSON, or do not fit the schema.
    InvalidArgs,
    /// The policy, the approver or the after-hook refused.
    Denied,
    /// The tool failed.
    ToolError,
    /// The result is too big, or does not fit the declared schema.
    InvalidOutput,
    /// The tool ran past its own timeout.
    Timeout,
    /// The call was cancelled while it ran.
    Aborted,
    /// The call was cancelled before it started.
    AbortedBeforeDispatch,
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Whether a call's tool ran and finished, which tells whether the call is safe to repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// The tool finished its work, even if its result was then refused.
    Ok,
    /// The tool ran and reported a failure.
    Error,
    /// The tool never ran.
    NotStarted,
    /// The tool stopped because it was told to.
    Interrupted,
    /// The tool may or may not have done its work.
    Unknown,
    /// The call waits for an approval or a result that comes later.
    Pending,
}

impl fmt::Display for CallStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a pending call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// [`Answer::Approve`](crate::Answer::Approve) or [`Answer::Deny`](crate::Answer::Deny).
    Approval,
    /// The host must execute the call, and give [`Answer::Result`](crate::Answer::Result) or
    /// [`Answer::Error`](crate::Answer::Error).
    Result,
}

/// A failed call. Any error or string converts into one, so `?` works in a tool's body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolError {
    /// The kind of failure.
    pub code: ErrorCode,
    /// What the model reads.
    pub message: String,
    /// Details for a program, as `ToolCallError.data`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    #[serde(default, rename = "outcomeUnknown", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) outcome_unknown: bool,
}

impl ToolError {
    /// A failure of the tool itself.
    pub fn new(message: impl Into<String>) -> Self {
        Self::with_code(ErrorCode::ToolError, message)
    }

    /// A failure with the given code. [`ErrorCode::AbortedBeforeDispatch`] says that nothing was done, and
    /// [`ErrorCode::InvalidOutput`] that the work was done but its result cannot be used.
    pub fn with_code(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None, outcome_unknown: false }
    }

    /// Adds details for a program.
    #[must_use]
    pub fn data(mut self, data: impl Into<Json>) -> Self {
        self.data = Some(data.into());
        self
    }

    /// Says that the work may have been done all the same, as when a request was sent and no reply came.
    /// A resumed run does not repeat such a write, but gives the program an error that says so.
    #[must_use]
    pub fn outcome_unknown(mut self) -> Self {
        self.outcome_unknown = true;
        self
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

// `ToolError` must not implement `Error`, because this impl would then overlap with `From<T> for T`.
impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(with_causes(&*error.into()))
    }
}
