//! What the host receives.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Answered, CallRequest, CallResult, Event, Failure, Id, Image, JsonText, PendingBatch, Step, ToolDefinition,
};
use crate::tool::CallStatus;

/// The reply to a request, a callback, or a notice.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(crate) enum ToHost {
    /// The runtime is ready, and each MCP server has started or failed.
    Started {
        id: Id,
        warnings: Vec<String>,
        /// Whether sessions are kept in a database, and so outlive the process.
        storage: bool,
    },
    /// The request succeeded.
    Done { id: Id },
    /// The request failed. A program or a call that fails is not a failed request.
    Failed { id: Id, message: String },
    /// The text for the system prompt, and the tools that the model calls directly.
    ModelInput { id: Id, instructions: String, tools: Vec<ToolDefinition> },
    /// One result for each call of the batch, in order.
    Results {
        id: Id,
        results: Vec<CallResult>,
        /// Set if calls wait for answers.
        #[serde(skip_serializing_if = "Option::is_none")]
        pending: Option<PendingBatch>,
    },
    /// The result of a program.
    Step { id: Id, step: Step },
    /// The batches that wait for answers.
    Batches { id: Id, batches: Vec<PendingBatch> },
    /// The stored values.
    Store { id: Id, values: BTreeMap<String, JsonText> },

    /// A callback to execute a tool. The body holds the validated arguments.
    Call {
        id: Id,
        /// The request on whose behalf the call is made.
        request: Id,
        /// The `key` of the tool's definition.
        key: Id,
        call_id: String,
        session_id: String,
        /// Unique to the call across sessions, and the same if the call is made again after a crash or a wait.
        idempotency_key: String,
        /// Set if the tool replied `wait` to this call before.
        #[serde(skip_serializing_if = "Option::is_none")]
        answered: Option<Answered>,
    },
    /// A callback to decide whether a call may run.
    Policy { id: Id, request: Id, call: CallRequest },
    /// A callback to approve a call.
    Approve { id: Id, request: Id, call: CallRequest },
    /// A callback to review what a call gave. The body holds the result, unless there is an `error`.
    After {
        id: Id,
        request: Id,
        call: CallRequest,
        status: CallStatus,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Failure>,
        images: Vec<Image>,
    },

    /// A notice that the callback `id` should stop. A tool still has the grace period in which to reply.
    Abort { id: Id },
    /// A notice of something that happened. A request's events come before its reply.
    Event { request: Id, event: Event },
}
