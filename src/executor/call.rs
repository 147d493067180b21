//! A call as a model sends it, and its result.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    journal::Suspended,
    json::Json,
    tool::{Access, CallStatus, ErrorCode, Image, Need, Recorded, ToolError},
};

/// The arguments of a [`ToolCall`], unchecked.
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    /// The model's id for the call.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments.
    pub arguments: Arguments,
    pub(crate) raw: bool,
    pub(crate) answer: Option<Answer>,
}

impl ToolCall {
    /// A call with arguments as JSON text or as a [`Value`].
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<Arguments>) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into(), raw: false, answer: None }
    }

    /// Asks an MCP tool for its whole result, as `tools.x.raw()` does in a program.
    #[must_use]
    pub fn raw(self) -> Self {
        Self { raw: true, ..self }
    }

    /// Attaches the answer for a call that came back [`CallStatus::Pending`], so that the call can be executed again.
    /// For a `run_code` call, the answer goes to the pending calls of its suspended program, which then continues.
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

/// What a pending call was waiting for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The call may run, unless the policy now denies it.
    Approve,
    /// The call may not run, for this reason.
    Deny(String),
    /// The result of an [external](crate::Tool::external) tool.
    Result(Json),
    /// The failure of an external tool.
    Error(ToolError),
}

impl Answer {
    pub(crate) fn is_result(&self) -> bool {
        matches!(self, Self::Result(_) | Self::Error(_))
    }

    pub(crate) fn fits(&self, need: Need) -> bool {
        match self {
            Self::Deny(_) => true,
            Self::Approve => need == Need::Approval,
            Self::Result(_) | Self::Error(_) => need == Need::Result,
        }
    }

    pub(super) fn into_result(self) -> Option<Result<Json, ToolError>> {
        match self {
            Self::Result(value) => Some(Ok(value)),
            Self::Error(error) => Some(Err(error)),
            Self::Approve | Self::Deny(_) => None,
        }
    }
}

/// The result of one [`ToolCall`].
#[derive(Clone, Debug)]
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
    pub images: Vec<Image>,
    /// Advice for the model, which a step shows after its output.
    pub(crate) notes: Vec<String>,
    /// `None` if the call failed before its access was known.
    pub(crate) access: Option<Access>,
    pub(crate) reused: bool,
    /// What a pending call waits for.
    pub(crate) need: Option<Need>,
    pub(crate) suspended: Option<Suspended>,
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
            need: None,
            suspended: None,
        }
    }

    /// Whether the model should be told that the call failed.
    pub fn is_error(&self) -> bool {
        self.result.is_err()
    }

    /// Whether the call is pending because an approver answered [`Approval::Later`](crate::Approval::Later), about
    /// it or about a call of its program.
    pub fn needs_approval(&self) -> bool {
        self.need == Some(Need::Approval)
    }

    /// The program of a pending `run_code` call.
    pub fn suspended(&self) -> Option<&Suspended> {
        self.suspended.as_ref()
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
