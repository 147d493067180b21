//! Between the library's types and the protocol's, which must not change when the library does.

use super::protocol::{self as wire, JsonText};
use crate::{
    Answer, CallResult, CallSummary, ErrorCode, Event, Image, PendingBatch, PendingCall, Request, Step, StepError,
    Suspended, ToolError, sdk::ToolDefinition,
};

impl From<wire::Image> for Image {
    fn from(wire::Image { mime_type, data }: wire::Image) -> Self {
        Self { mime_type, data }
    }
}

impl From<Image> for wire::Image {
    fn from(Image { mime_type, data }: Image) -> Self {
        Self { mime_type, data }
    }
}

impl From<wire::Failure> for ToolError {
    fn from(wire::Failure { message, code, data, outcome_unknown }: wire::Failure) -> Self {
        Self { code: code.unwrap_or(ErrorCode::ToolError), message, data: data.map(|data| data.0), outcome_unknown }
    }
}

impl From<ToolError> for wire::Failure {
    fn from(ToolError { code, message, data, outcome_unknown, .. }: ToolError) -> Self {
        Self { code: Some(code), message, data: data.map(JsonText), outcome_unknown }
    }
}

impl From<wire::Answer> for Answer {
    fn from(answer: wire::Answer) -> Self {
        match answer {
            wire::Answer::Approve {} => Self::Approve,
            wire::Answer::Deny { reason } => Self::Deny(reason),
            wire::Answer::Result { value } => Self::Result(value.0),
            wire::Answer::Error { error } => Self::Error(error.into()),
        }
    }
}

impl From<Answer> for wire::Answer {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Approve => Self::Approve {},
            Answer::Deny(reason) => Self::Deny { reason },
            Answer::Result(value) => Self::Result { value: JsonText(value) },
            Answer::Error(error) => Self::Error { error: error.into() },
        }
    }
}

impl From<ToolDefinition> for wire::ToolDefinition {
    fn from(ToolDefinition { name, description, input_schema }: ToolDefinition) -> Self {
        Self { name, description, input_schema }
    }
}

impl From<CallResult> for wire::CallResult {
    fn from(result: CallResult) -> Self {
        Self {
            text: result.text(),
            suspended: result.suspended().map(Into::into),
            id: result.id,
            tool: result.tool,
            status: result.status,
            value: result.result.clone().ok().map(JsonText),
            error: result.result.err().map(Into::into),
            images: result.images.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<Step> for wire::Step {
    fn from(step: Step) -> Self {
        let error = |StepError { kind, message, line, column }| wire::StepError { kind, message, line, column };
        let call = |CallSummary { id, tool, status, reused, .. }| wire::CallSummary { id, tool, status, reused };
        Self {
            ok: step.ok,
            output: step.output,
            value: step.value.map(JsonText),
            error: step.error.map(error),
            calls: step.calls.into_iter().map(call).collect(),
            images: step.attachments.into_iter().map(Into::into).collect(),
            suspended: step.suspended.as_ref().map(Into::into),
        }
    }
}

impl From<&Suspended> for wire::Suspended {
    fn from(suspended: &Suspended) -> Self {
        let state = serde_json::to_string(suspended).expect("a suspended run always serialises");
        Self { pending: suspended.pending().iter().map(Into::into).collect(), state }
    }
}

impl From<&PendingBatch> for wire::PendingBatch {
    fn from(batch: &PendingBatch) -> Self {
        Self { id: batch.id.clone(), calls: batch.calls.iter().map(Into::into).collect() }
    }
}

impl From<&PendingCall> for wire::PendingCall {
    fn from(call: &PendingCall) -> Self {
        let PendingCall { id, tool, arguments, needs, reason, state, idempotency_key } = call.clone();
        Self {
            id,
            tool,
            arguments: JsonText(arguments.into()),
            needs,
            reason,
            state: state.map(JsonText),
            idempotency_key,
        }
    }
}

impl From<&Request> for wire::CallRequest {
    fn from(request: &Request) -> Self {
        Self {
            id: request.id().into(),
            parent_id: request.parent_id().map(Into::into),
            session_id: request.session_id().into(),
            tool: request.tool().name().into(),
            arguments: JsonText(request.arguments().clone().into()),
            access: request.access(),
            reused: request.is_reused(),
            reason: request.reason().map(Into::into),
            queued: request.queued(),
        }
    }
}

impl From<Event> for wire::Event {
    fn from(event: Event) -> Self {
        let ms = |elapsed: std::time::Duration| elapsed.as_secs_f64() * 1000.0;
        match event {
            Event::StepStart { session, unix_ms, id } => Self::StepStart { session, unix_ms, id },
            Event::StepEnd { session, unix_ms, id, ok, suspended, elapsed } => {
                Self::StepEnd { session, unix_ms, id, ok, suspended, elapsed_ms: ms(elapsed) }
            }
            Event::CallStart { session, unix_ms, id, parent, tool } => {
                Self::CallStart { session, unix_ms, id, parent, tool }
            }
            Event::CallEnd { session, unix_ms, id, parent, tool, status, elapsed } => {
                Self::CallEnd { session, unix_ms, id, parent, tool, status, elapsed_ms: ms(elapsed) }
            }
            Event::Console { session, unix_ms, step, text } => Self::Console { session, unix_ms, step, text },
            Event::Dropped { count, .. } => Self::Dropped { count },
        }
    }
}
