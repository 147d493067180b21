//! A call as a model sends it, and its result.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    journal::{PendingBatch, Suspended},
    json::Json,
    tool::{Access, Answer, CallKey, CallStatus, ErrorCode, Image, Need, Recorded, ToolError, Wait},
};

/// The arguments of a [`ToolCall`], unchecked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arguments {
    /// JSON text, which may be malformed. Empty text means `{}`.
    Text(String),
    /// A value that is already parsed.
    Value(Value),
}

impl From<String> for Arguments {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Arguments {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Value> for Arguments {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

/// A tool call as the model sent it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The model's id for the call.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments.
    pub arguments: Arguments,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) raw: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) answer: Option<Answer>,
    #[serde(default, skip_serializing_if = "CallKey::is_unset")]
    pub(crate) key: CallKey,
    /// Set if the tool's body has left this call pending before.
    #[serde(skip)]
    pub(crate) wait: Option<Box<Wait>>,
}

impl ToolCall {
    /// A call with arguments as JSON text or as a [`Value`].
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<Arguments>) -> Self {
        let (id, name, arguments) = (id.into(), name.into(), arguments.into());
        Self { id, name, arguments, raw: false, answer: None, key: CallKey::default(), wait: None }
    }

    /// Asks an MCP tool for its whole result, as `tools.x.raw()` does in a program.
    #[must_use]
    pub fn raw(self) -> Self {
        Self { raw: true, ..self }
    }

    /// Attaches the answer for a call that came back [`CallStatus::Pending`], so that the call can be executed again.
    /// For a `run_code` call, the answer goes to the pending calls of its suspended program, which then continues.
    /// A stored session takes answers only through [`Session::continue_batch`](crate::Session::continue_batch).
    #[must_use]
    pub fn answered(self, answer: Answer) -> Self {
        Self { answer: Some(answer), ..self }
    }
}

/// What the scheduler is to do with a call.
#[derive(Clone)]
pub(crate) enum Plan {
    Run,
    /// Run the call. A write first waits for [`Scheduler::release`](super::Scheduler::release).
    RunWhenReleased,
    /// The call carries an answer. Run it only if the policy asks for approval; otherwise refuse it with this reason.
    RunIfAsked(&'static str),
    /// Validate the call and show it to the policy, then give this result without running the tool.
    Reuse(Recorded),
    Refuse(ToolError),
}

/// The result of one [`ToolCall`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallResult {
    /// The id of the call.
    pub id: String,
    /// The name that was called.
    pub tool: String,
    /// Whether the tool ran and finished. It is `Ok` for a finished tool even if `result` was then refused.
    pub status: CallStatus,
    /// What the model or the program gets.
    pub result: Result<Json, ToolError>,
    /// Images for the model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Advice for the model, which a step shows after its output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
    /// `None` if the call failed before its access was known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) access: Option<Access>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) reused: bool,
    /// Whether the call was not started because an earlier one is pending.
    #[serde(skip)]
    pub(crate) is_held: bool,
    /// What a pending call waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) wait: Option<Box<Wait>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) suspended: Option<Suspended>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pending_batch: Option<Arc<PendingBatch>>,
}

impl CallResult {
    pub(crate) fn new(id: String, tool: String, status: CallStatus, result: Result<Json, ToolError>) -> Self {
        Self {
            id,
            tool,
            status,
            result,
            images: Vec::new(),
            notes: Vec::new(),
            access: None,
            reused: false,
            is_held: false,
            wait: None,
            suspended: None,
            pending_batch: None,
        }
    }

    /// A result for a call that the host answers itself, such as one whose real result it has lost. Its status is
    /// `Unknown` if `error` says [so](ToolError::outcome_unknown), and otherwise `NotStarted`.
    pub fn failed(call: &ToolCall, error: ToolError) -> Self {
        let status = if error.outcome_unknown { CallStatus::Unknown } else { CallStatus::NotStarted };
        Self::new(call.id.clone(), call.name.clone(), status, Err(error))
    }

    /// Whether the model should be told that the call failed.
    pub fn is_error(&self) -> bool {
        self.result.is_err()
    }

    /// Whether the call is pending because an approver answered [`Approval::Later`](crate::Approval::Later), about
    /// it or about a call of its program.
    pub fn needs_approval(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.need == Need::Approval)
    }

    /// The program of a pending `run_code` call.
    pub fn suspended(&self) -> Option<&Suspended> {
        self.suspended.as_ref()
    }

    /// For a pending call: all that its batch waits for, and the id with which to
    /// [continue](crate::Session::continue_batch) it.
    pub fn pending_batch(&self) -> Option<&PendingBatch> {
        self.pending_batch.as_deref()
    }

    /// The text for the model.
    pub fn text(&self) -> String {
        self.notes.iter().fold(self.text_without_notes(), |text, note| text + "\n" + note)
    }

    fn text_without_notes(&self) -> String {
        let error = match &self.result {
            Ok(value) => return value.to_text(),
            Err(error) => error,
        };
        let summary = if error.code == ErrorCode::ToolError { error.message.clone() } else { error.to_string() };
        match &error.data {
            Some(data) if !summary.contains(data.as_str()) => format!("{summary}\n{data}"),
            _ => summary,
        }
    }
}
