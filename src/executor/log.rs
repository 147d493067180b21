//! A list of calls that is kept up to date while they run, for the history and for reports on a long run.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{call::CallResult, hooks::Request};
use crate::{sync::lock, text::clip, tool::CallStatus};

/// How much of a call's arguments, or of its error, is kept.
const TEXT_BYTES: usize = 1024;

/// One call, and what has become of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LoggedCall {
    /// The id of the call.
    pub id: String,
    /// The id of the step, if a program made the call.
    #[serde(skip)]
    pub(crate) parent: Option<Arc<str>>,
    /// The name that was called.
    pub tool: String,
    /// The beginning of the arguments' JSON text. Empty if the call was refused before they were validated.
    pub arguments: String,
    /// Whether the call may change something.
    pub is_write: bool,
    /// `None` while the tool runs. Before that it is [`CallStatus::NotStarted`].
    pub status: Option<CallStatus>,
    /// How long the tool ran.
    pub elapsed: Duration,
    /// Whether the call was approved, if it needed approval and has had an answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<bool>,
    /// Whether the result came from the journal of an earlier run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// The beginning of the error's message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The calls of a batch and of its programs, in the order in which they were taken up. Clones share the list.
#[derive(Clone, Default)]
pub(crate) struct CallLog(Arc<Mutex<IndexMap<String, LoggedCall>>>);

impl CallLog {
    pub(crate) fn calls(&self) -> Vec<LoggedCall> {
        lock(&self.0).values().cloned().collect()
    }

    pub(super) fn add(&self, request: &Request) {
        // Writing stops when the buffer is full, so large arguments cost nothing extra.
        let mut buffer = std::io::Cursor::new([0; TEXT_BYTES]);
        let is_cut = serde_json::to_writer(&mut buffer, request.arguments()).is_err();
        let text = String::from_utf8_lossy(&buffer.get_ref()[..buffer.position() as usize]);
        self.update(request.id(), request.0.parent.as_ref(), request.tool().name(), |call| {
            call.arguments = [&*text, if is_cut { "…" } else { "" }].concat();
            call.is_write = request.access().may_write();
        });
    }

    pub(super) fn set_approved(&self, id: &str, parent: Option<&Arc<str>>, tool: &str, approved: bool) {
        self.update(id, parent, tool, |call| call.approved = Some(approved));
    }

    pub(super) fn start(&self, id: &str) {
        if let Some(call) = lock(&self.0).get_mut(id) {
            call.status = None;
        }
    }

    pub(super) fn end(&self, parent: Option<&Arc<str>>, result: &CallResult, elapsed: Duration) {
        self.update(&result.id, parent, &result.tool, |call| {
            (call.status, call.reused, call.elapsed) = (Some(result.status), result.reused, elapsed);
            let error = result.result.as_ref().err().filter(|_| result.status != CallStatus::Pending);
            call.error = error.map(|error| clip(&error.message, TEXT_BYTES).into_owned());
        });
    }

    fn update(&self, id: &str, parent: Option<&Arc<str>>, tool: &str, change: impl FnOnce(&mut LoggedCall)) {
        let new = || LoggedCall {
            id: id.to_owned(),
            parent: parent.cloned(),
            tool: clip(tool, TEXT_BYTES).into_owned(),
            arguments: String::new(),
            is_write: false,
            status: Some(CallStatus::NotStarted),
            elapsed: Duration::ZERO,
            approved: None,
            reused: false,
            error: None,
        };
        change(lock(&self.0).entry(id.to_owned()).or_insert_with(new));
    }
}
