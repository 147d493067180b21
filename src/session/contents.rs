//! What a session keeps between steps.

use std::sync::Arc;

use super::{batch::Batches, store::Store};
use crate::journal::LastFailure;

#[derive(Default)]
pub(super) struct Contents {
    pub(super) store: Store,
    pub(super) last_failure: LastFailure,
    /// The program of the last `run_code` call, to which edits apply.
    pub(super) last_program: Option<Arc<str>>,
    pub(super) batches: Batches,
    /// How many steps have been given an id.
    pub(super) steps: u64,
    /// For each call whose process died after it had begun to write: its key, and what the model must be told.
    pub(super) cut_off: Vec<(String, String)>,
}

impl Contents {
    pub(super) fn next_step_id(&mut self) -> String {
        self.steps += 1;
        format!("step-{}", self.steps)
    }
}
