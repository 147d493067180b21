//! The host's tools and hooks, as callbacks.

use std::sync::Arc;

use serde_json::Value;

use super::{
    callbacks::Host,
    protocol::{Answered, FromHost, Id, JsonText, ToHost},
};
use crate::{
    executor::{Approval, CallResult, Decision, Request},
    json::Json,
    tool::{Call, ErrorCode, NamePatterns, ToolError},
};

/// The request that a call belongs to. It is the session's context while that request runs.
pub(super) struct Origin {
    pub(super) host: Arc<Host>,
    pub(super) request: Id,
    /// The tools that the host's policy decides about.
    pub(super) policy: NamePatterns,
}

const EVERY_CALL: &str = "every request that makes calls has an origin";

pub(super) async fn call_tool(key: Id, arguments: Value, call: Call) -> Result<Json, ToolError> {
    let origin = call.context::<Origin>().expect(EVERY_CALL);
    let header = |id| ToHost::Call {
        id,
        request: origin.request,
        key,
        call_id: call.id().into(),
        session_id: call.session_id().into(),
        idempotency_key: call.idempotency_key(),
        answered: call
            .answer()
            .map(|(state, answer)| Answered { state: JsonText(state.clone()), answer: answer.clone().into() }),
    };
    match origin.host.ask(header, Some(Json::from(arguments).as_str()), Some(&call)).await {
        Ok((FromHost::Return { images, .. }, value)) => {
            images.into_iter().flatten().for_each(|image| call.attach(image.into()));
            Ok(value)
        }
        Ok((FromHost::Throw { error, .. }, _)) => Err(error.into()),
        Ok((FromHost::Wait { reason, .. }, state)) => Err(call.wait(reason, state)),
        Ok(_) => Err(ToolError::new("the host gave a reply that does not fit a tool's call").outcome_unknown()),
        Err(error) => Err(error),
    }
}

pub(super) async fn policy(request: Request) -> Decision {
    let origin = request.context::<Origin>().expect(EVERY_CALL);
    if !origin.policy.matches(request.tool().name()) {
        return Decision::Allow;
    }
    let header = |id| ToHost::Policy { id, request: origin.request, call: (&request).into() };
    match origin.host.ask(header, None, None).await.map(|(reply, _)| reply) {
        Ok(FromHost::Allow { .. }) => Decision::Allow,
        Ok(FromHost::Ask { reason, .. }) => reason.map_or(Decision::Ask, Decision::AskBecause),
        Ok(FromHost::Deny { reason, .. }) => Decision::Deny(reason),
        other => Decision::Deny(failure("the policy", other)),
    }
}

pub(super) async fn approver(request: Request) -> Approval {
    let origin = request.context::<Origin>().expect(EVERY_CALL);
    let header = |id| ToHost::Approve { id, request: origin.request, call: (&request).into() };
    match origin.host.ask(header, None, None).await.map(|(reply, _)| reply) {
        Ok(FromHost::Allow { .. }) => Approval::Approve,
        Ok(FromHost::Later { .. }) => Approval::Later,
        Ok(FromHost::Deny { reason, .. }) => Approval::Deny(reason),
        other => Approval::Deny(failure("the approver", other)),
    }
}

pub(super) async fn after_call(request: Request, mut result: CallResult) -> CallResult {
    let origin = request.context::<Origin>().expect(EVERY_CALL);
    let header = |id| ToHost::After {
        id,
        request: origin.request,
        call: (&request).into(),
        status: result.status,
        error: result.result.clone().err().map(Into::into),
        images: result.images.iter().cloned().map(Into::into).collect(),
    };
    match origin.host.ask(header, result.result.as_ref().ok().map(Json::as_str), None).await {
        Ok((FromHost::Allow { .. }, _)) => {}
        Ok((FromHost::Return { images, .. }, value)) => {
            result.result = Ok(value);
            result.images = images.map_or(result.images, |images| images.into_iter().map(Into::into).collect());
        }
        Ok((FromHost::Throw { error, .. }, _)) => (result.result, result.images) = (Err(error.into()), Vec::new()),
        other => {
            let problem = failure("the after-hook", other.map(|(reply, _)| reply));
            result.result = Err(ToolError::with_code(ErrorCode::Denied, format!("the result was withheld: {problem}")));
            result.images.clear();
        }
    }
    result
}

/// Why a hook gave no verdict.
fn failure(hook: &str, reply: Result<FromHost, ToolError>) -> String {
    match reply {
        Ok(FromHost::Throw { error, .. }) => format!("{hook} failed: {}", error.message),
        Ok(_) => format!("{hook} gave a reply that does not fit"),
        Err(error) => format!("{hook} failed: {}", error.message),
    }
}
