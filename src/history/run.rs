//! One entry of the history.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    executor::LoggedCall,
    storage::{Storage, StorageError},
    tool::CallStatus,
};

/// A program's run, or a call that a model made directly. Secrets are redacted, and long texts are cut.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LoggedRun {
    /// An id that is greater than those of earlier runs.
    pub id: String,
    /// The id of the session.
    pub session: String,
    /// The name given to [`Session::with_user`](crate::Session::with_user).
    pub user: Option<String>,
    /// When the run began, in milliseconds since 1970.
    pub unix_ms: u64,
    /// The tool that the model called: `run_code` for a program.
    pub tool: String,
    /// What the model said that the program is for.
    pub description: Option<String>,
    /// The program's source.
    pub program: Option<String>,
    /// `None` if the run had not ended when it was last recorded. See [`is_cut_off`](Self::is_cut_off).
    pub status: Option<CallStatus>,
    /// For a run that has not ended: the time by which its process records it again, unless that process has died.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) alive_until: Option<u64>,
    /// The time from the beginning to the end, or to when the run was last recorded.
    pub elapsed: Duration,
    /// The program's calls, or the one direct call.
    pub calls: Vec<LoggedCall>,
    /// What the model was told.
    pub output: String,
}

impl LoggedRun {
    /// Whether the run's process died before it ended. The calls of its last second or so may then be missing.
    pub fn is_cut_off(&self) -> bool {
        self.alive_until.is_some_and(|until| until < crate::ids::unix_ms())
    }
}

/// The latest runs in `storage` whose ids start with `prefix`: at most `limit`, the newest first.
pub async fn runs(storage: &dyn Storage, prefix: &str, limit: usize) -> Result<Vec<LoggedRun>, StorageError> {
    let parse = |text: &String| serde_json::from_str(text).map_err(StorageError::new);
    storage.history(prefix, limit).await?.iter().map(parse).collect()
}
