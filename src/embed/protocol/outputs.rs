//! The values inside the messages to the host.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Answer, Failure, Image, JsonText};
use crate::{
    failure::ErrorKind,
    tool::{Access, CallStatus, Need},
};

/// A tool as a model's API takes it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolDefinition {
    pub(crate) name: String,
    pub(crate) description: String,
    #[schemars(with = "Map<String, Value>")]
    pub(crate) input_schema: Value,
}

/// The result of a model's call.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CallResult {
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) status: CallStatus,
    /// The text for the model.
    pub(crate) text: String,
    /// Set if the call succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<JsonText>,
    /// Set if the model should be told that the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<Failure>,
    pub(crate) images: Vec<Image>,
    /// The program of a pending `run_code` call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) suspended: Option<Suspended>,
}

/// The result of a program.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Step {
    /// Whether the program ran to its end.
    pub(crate) ok: bool,
    /// The text for the model.
    pub(crate) output: String,
    /// The returned value, if JSON can carry it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<JsonText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<StepError>,
    pub(crate) calls: Vec<CallSummary>,
    pub(crate) images: Vec<Image>,
    /// Set if the program waits for answers. It is then neither `ok` nor failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) suspended: Option<Suspended>,
}

/// Why a program failed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct StepError {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) column: Option<u32>,
}

/// One call of a program.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CallSummary {
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) status: CallStatus,
    /// Whether the result came from an earlier run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) reused: bool,
}

/// A program that waits for answers.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Suspended {
    pub(crate) pending: Vec<PendingCall>,
    /// Opaque. It holds the program and its results, so keep it where only the host can read or write.
    pub(crate) state: String,
}

/// A batch that waits for answers.
#[derive(Serialize, JsonSchema)]
pub(crate) struct PendingBatch {
    pub(crate) id: String,
    pub(crate) calls: Vec<PendingCall>,
}

/// A call that waits for an answer.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PendingCall {
    /// The id under which the host gives the answer.
    pub(crate) id: String,
    pub(crate) tool: String,
    /// An approval covers exactly these.
    pub(crate) arguments: JsonText,
    pub(crate) needs: Need,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    /// What the tool gave with `wait`, if that is why the call is pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) state: Option<JsonText>,
    pub(crate) idempotency_key: String,
}

/// A validated call, as a hook sees it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CallRequest {
    pub(crate) id: String,
    /// The id of the step, if a program made the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) parent_id: Option<String>,
    pub(crate) session_id: String,
    pub(crate) tool: String,
    pub(crate) arguments: JsonText,
    pub(crate) access: Access,
    /// Whether a resumed run will give the call its recorded result instead of executing it.
    pub(crate) reused: bool,
    /// Why the policy asks for approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    /// How many calls wait behind this one.
    pub(crate) queued: usize,
}

/// The state with which a tool replied `wait`, and the answer that has come since.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Answered {
    pub(crate) state: JsonText,
    pub(crate) answer: Answer,
}

/// Something that happened.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(crate) enum Event {
    /// A program starts.
    StepStart { session: String, unix_ms: u64, id: String },
    /// A program has ended, and so have its calls.
    StepEnd { session: String, unix_ms: u64, id: String, ok: bool, suspended: bool, elapsed_ms: f64 },
    /// A tool starts.
    CallStart {
        session: String,
        unix_ms: u64,
        id: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        parent: Option<String>,
        tool: String,
    },
    /// A call has its result.
    CallEnd {
        session: String,
        unix_ms: u64,
        id: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        parent: Option<String>,
        tool: String,
        status: CallStatus,
        elapsed_ms: f64,
    },
    /// A program printed something.
    Console { session: String, unix_ms: u64, step: String, text: String },
    /// The host fell behind, and missed events here.
    Dropped { count: usize },
}
