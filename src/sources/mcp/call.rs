//! Calls a tool of an upstream MCP server. A request that may have run is not retried after a failure.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ServiceError,
    model::{CallToolRequest, CallToolRequestParams, ClientRequest},
};
use serde_json::{Value, value::RawValue};
use tokio::time::timeout;

use super::{
    exchange::Exchange,
    failure::{self, Failure},
    link::{Link, describe},
    resources,
    result::ToolResult,
    server::Server,
    tasks, wire,
};
use crate::{
    json::Json,
    tool::{Access, Call, ErrorCode, ToolError},
};

const TIME_TO_NOTIFY: Duration = Duration::from_millis(500);
/// The most requests for one call. From protocol 2026-07-28, a server may answer by asking for the request again.
const MOST_ROUNDS: usize = 10;

/// What a tool asks of its server.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Call,
    CallAsTask,
    ListResources,
    ReadResource,
}

pub(super) struct RemoteTool {
    pub(super) operation: Operation,
    pub(super) server: Arc<Server>,
    /// The name that the server uses.
    pub(super) name: String,
    /// The name in the registry.
    pub(super) public_name: String,
    pub(super) access: Access,
    pub(super) output_schema: Option<Value>,
}

impl RemoteTool {
    pub(super) async fn call(self: Arc<Self>, arguments: Value, call: Call) -> Result<Json, ToolError> {
        self.request(arguments, &call).await.map_err(|mut error| {
            error.message = self.server.redactor.text(&error.message);
            error.data = error.data.and_then(|data| data.parse().ok()).map(|data| self.redact(data));
            error
        })
    }

    fn redact(&self, mut value: Value) -> Json {
        self.server.redactor.value(&mut value);
        value.into()
    }

    async fn request(&self, arguments: Value, call: &Call) -> Result<Json, ToolError> {
        let Value::Object(arguments) = arguments else {
            return Err(ToolError::with_code(ErrorCode::InvalidArgs, "the arguments must be an object"));
        };
        let mut params = CallToolRequestParams::new(self.name.clone()).with_arguments(arguments);
        let waited = call.cancellation().run_until_cancelled(self.wait_for_turn(call)).await;
        let mut exchange = waited.ok_or_else(|| not_sent("cancelled before it was sent".to_owned()))??;
        let may_ask_again = exchange.link.is_modern();
        for _ in 0..MOST_ROUNDS {
            let again = may_ask_again.then(|| params.clone());
            let sent = call.cancellation().run_until_cancelled(self.send(&mut exchange, params)).await;
            let mut text = self.received(sent, &mut exchange).await?;
            let mut reply = ToolResult::parse(&text)?;
            if reply.is_task() {
                let followed = call.cancellation().run_until_cancelled(tasks::follow(&mut exchange, &text)).await;
                text = self.received(followed, &mut exchange).await?;
                reply = ToolResult::parse(&text)?;
            }
            if reply.has_link() {
                self.server.found_resources(&exchange.link);
            }
            match (reply.state_to_return()?, again) {
                (Some(state), Some(again)) => params = again.with_request_state(state),
                _ if call.wants_raw() && reply.is_error() => return Ok(self.redact(text.parse()?)),
                _ if call.wants_raw() => return Ok(RawValue::from_string(text)?.into()),
                _ => return reply.into_value(&self.public_name, self.output_schema.as_ref(), call),
            }
        }
        Err(ToolError::new(format!("the server gave no result in {MOST_ROUNDS} rounds")))
    }

    async fn send(&self, exchange: &mut Exchange, params: CallToolRequestParams) -> Result<String, ServiceError> {
        match self.operation {
            Operation::CallAsTask if !exchange.link.is_modern() => tasks::call(exchange, &params).await,
            Operation::Call | Operation::CallAsTask => {
                exchange.send(ClientRequest::CallToolRequest(CallToolRequest::new(params))).await
            }
            Operation::ListResources => resources::list(exchange, &self.server).await,
            Operation::ReadResource => resources::read(exchange, params.arguments.unwrap_or_default().get("uri")).await,
        }
    }

    /// The text of `reply`, or the error for it. There is no reply if the call was cancelled.
    async fn received(
        &self,
        reply: Option<Result<String, ServiceError>>,
        exchange: &mut Exchange,
    ) -> Result<String, ToolError> {
        match reply {
            Some(Ok(text)) => Ok(text),
            Some(Err(error)) => Err(self.failure(error, &exchange.link).await),
            None => {
                _ = timeout(TIME_TO_NOTIFY, exchange.cancel()).await;
                let message = format!("cancelled after it was sent{}", self.doubt());
                Err(ToolError::with_code(ErrorCode::Aborted, message).outcome_unknown())
            }
        }
    }

    async fn wait_for_turn(&self, call: &Call) -> Result<Exchange, ToolError> {
        let turn =
            if self.access == Access::Exclusive { Some(self.server.turn.clone().lock_owned().await) } else { None };
        let link = self.server.link().await.map_err(|reason| self.unavailable(&reason))?;
        Ok(Exchange::new(link, turn, self.server.relay.listener(call.id())))
    }

    /// What to add to the message of a call that got no reply. A read has changed nothing either way.
    fn doubt(&self) -> &'static str {
        if self.access.may_write() { ", so the outcome is unknown" } else { "" }
    }

    fn unavailable(&self, reason: &str) -> ToolError {
        not_sent(format!("the MCP server {} is unavailable: {reason}", self.server.name()))
    }

    async fn failure(&self, error: ServiceError, link: &Link) -> ToolError {
        let cause = describe(&error);
        if let ServiceError::TransportSend(error) = &error
            && matches!(failure::of(error), Some(Failure::Forgotten(_)))
        {
            // Mark the connection as closed, so that the supervisor opens a new session for later calls.
            link.liveness.closed.cancel();
        }
        match error {
            ServiceError::McpError(error) if error.code != wire::UNREADABLE => {
                let mut failure = ToolError::new(cause);
                failure.data = error.data.map(Json::from);
                failure
            }
            ServiceError::TransportSend(error) if failure::of(&error).is_some_and(Failure::nothing_ran) => {
                self.unavailable(&cause)
            }
            _ => {
                let cause = if link.is_open() { cause } else { link.liveness.explain(&cause).await };
                let server = self.server.name();
                ToolError::new(format!("no result from the MCP server {server}{}: {cause}", self.doubt()))
                    .outcome_unknown()
            }
        }
    }
}

fn not_sent(message: String) -> ToolError {
    ToolError::with_code(ErrorCode::AbortedBeforeDispatch, message)
}
