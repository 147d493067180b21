//! What a replica publishes about a run that has outlived its first request, for any replica to read.
//!
//! That replica holds a claim on the run's mailbox, and keeps renewing it. If another can take it, the run is lost.

use std::time::Duration;

use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock},
};
use serde::{Deserialize, Serialize};

use super::{
    id::Id,
    printed::{Printed, Repeat},
    progress::Update,
    question::Question,
};
use crate::storage::StorageError;

/// The keys of a run's mailbox.
pub(super) const STATUS: &str = "status";
pub(super) const STOP: &str = "stop";

pub(super) type Outcome = Result<CallToolResult, ErrorData>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Status {
    /// Whether this is a `run_code` call. Any other call is answered only when it ends.
    pub(super) is_program: bool,
    /// The handle of the run's session, if the model has not been given it yet.
    pub(super) handle: Option<Id>,
    pub(super) elapsed: Duration,
    pub(super) printed: Printed,
    /// What has become of the run's calls so far, in a few lines.
    pub(super) account: Vec<String>,
    pub(super) progress: Option<Update>,
    pub(super) question: Option<Question>,
    pub(super) outcome: Option<Outcome>,
    /// Where the first block of `outcome` repeats what was printed.
    pub(super) repeats: Vec<Repeat>,
}

/// A failed result, whose text the model reads.
pub(super) fn failure(text: impl Into<String>) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

pub(super) fn not_started(error: &StorageError) -> String {
    format!("This call did nothing and can be sent again, because {error}")
}

/// The text of a result's first block, which is where a program's output is.
pub(super) fn output(outcome: &mut Outcome) -> Option<&mut String> {
    match outcome.as_mut().ok()?.content.first_mut()? {
        ContentBlock::Text(block) => Some(&mut block.text),
        _ => None,
    }
}

/// Tells the model how to come back to a session.
pub(super) fn handle_note(handle: &Id) -> ContentBlock {
    ContentBlock::text(include_str!("prompts/session.md").trim_end().replace("{handle}", &handle.to_string()))
}
