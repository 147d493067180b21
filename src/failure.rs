//! Why a run failed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The kind of a failed run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program does not parse.
    Syntax,
    /// The program was refused before any tool ran.
    Preflight,
    /// The program threw, or left a rejection unhandled.
    Exception,
    /// The run passed its deadline, or computed for too long.
    Timeout,
    /// The run ran out of memory.
    Memory,
    /// The run passed another of its [`Limits`](crate::Limits).
    Limit,
    /// The program waits for something that nothing could settle.
    Stalled,
    /// A resumed run could not retrace the failed one safely, and stopped.
    Diverged,
    /// The run was cancelled.
    Aborted,
    /// The worker died, or could not start.
    Crashed,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A place in the source as it was sent. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    /// Places in the program, innermost first.
    pub(crate) trace: Vec<Position>,
    pub(crate) hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), trace: Vec::new(), hint: None }
    }

    pub(crate) fn out_of_memory(limit: usize) -> Self {
        Self::new(
            ErrorKind::Memory,
            format!("the program needed more than {} of memory", crate::text::byte_size(limit)),
        )
    }

    pub(crate) fn printed_too_much(limit: usize) -> Self {
        Self::new(ErrorKind::Limit, format!("the program printed more than {}", crate::text::byte_size(limit)))
    }
}
