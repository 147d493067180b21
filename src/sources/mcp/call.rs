//! Calls a tool of an upstream MCP server. A request that may have run is not retried after a failure.

use std::{sync::Arc, time::Duration};

use rmcp::{
    RoleClient, ServiceError,
    model::{CallToolRequest, CallToolRequestParams, ClientRequest, ServerResult},
    service::{PeerRequestOptions, RequestHandle},
};
use serde_json::{Value, value::RawValue};
use tokio::{runtime::Handle, sync::OwnedMutexGuard, time::timeout};

use super::{
    http,
    link::{Link, describe},
    relay::Listener,
    result::ToolResult,
    server::Server,
    wire,
};
use crate::{
    json::Json,
    sync::lock,
    tool::{Access, Call, ErrorCode, ToolError},
};

/// A server never answers a cancelled call, so the next exclusive call waits this long for it to stop.
const TIME_TO_STOP: Duration = Duration::from_secs(2);
const TIME_TO_NOTIFY: Duration = Duration::from_millis(500);
/// The most requests for one call. From protocol 2026-07-28, a server may answer by asking for the request again.
const MOST_ROUNDS: usize = 10;

pub(super) struct RemoteTool {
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
        let waited = call.cancellation().run_until_cancelled(self.wait_for_turn()).await;
        let mut exchange = waited.ok_or_else(|| not_sent("cancelled before it was sent".to_owned()))??;
        let may_ask_again = exchange.link.peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize());
        for _ in 0..MOST_ROUNDS {
            let again = may_ask_again.then(|| params.clone());
            let text = match call
                .cancellation()
                .run_until_cancelled(exchange.send(params, self.server.relay.listener(call.id())))
                .await
            {
                Some(Ok(result)) => wire::result_text(result),
                Some(Err(error)) => return Err(self.failure(error, &exchange.link).await),
                None => {
                    _ = timeout(TIME_TO_NOTIFY, exchange.cancel()).await;
                    let message = format!("cancelled after it was sent{}", self.doubt());
                    return Err(ToolError::with_code(ErrorCode::Aborted, message).outcome_unknown());
                }
            };
            let reply = ToolResult::parse(&text)?;
            match (reply.state_to_return()?, again) {
                (Some(state), Some(again)) => params = again.with_request_state(state),
                _ if call.wants_raw() && reply.is_error() => return Ok(self.redact(text.parse()?)),
                _ if call.wants_raw() => return Ok(RawValue::from_string(text)?.into()),
                _ => return reply.into_value(&self.public_name, self.output_schema.as_ref(), call),
            }
        }
        Err(ToolError::new(format!("the server gave no result in {MOST_ROUNDS} rounds")))
    }

    async fn wait_for_turn(&self) -> Result<Exchange, ToolError> {
        let turn =
            if self.access == Access::Exclusive { Some(self.server.turn.clone().lock_owned().await) } else { None };
        let link = self.server.link().await.map_err(|reason| self.unavailable(&reason))?;
        Ok(Exchange { link, turn, request: None })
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
            && matches!(http::failure(error), Some(http::Failure::Forgotten(_)))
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
            ServiceError::TransportSend(error) if http::failure(&error).is_some_and(http::Failure::nothing_ran) => {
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

/// One call's connection, exclusive lock and request. Dropping it cancels a request that is still in flight.
struct Exchange {
    link: Link,
    turn: Option<OwnedMutexGuard<()>>,
    request: Option<RequestHandle<RoleClient>>,
}

impl Exchange {
    async fn send(
        &mut self,
        params: CallToolRequestParams,
        listener: Option<Listener>,
    ) -> Result<ServerResult, ServiceError> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let request = self.link.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        lock(&self.link.routes).extend(listener.map(|listener| (request.progress_token.clone(), listener)));
        let reply = (&mut self.request.insert(request).rx).await;
        self.take_request();
        reply.unwrap_or(Err(ServiceError::TransportClosed))
    }

    fn take_request(&mut self) -> Option<RequestHandle<RoleClient>> {
        self.request.take().inspect(|request| _ = lock(&self.link.routes).remove(&request.progress_token))
    }

    /// Starts the cancellation; the future ends once the server has been told.
    fn cancel(&mut self) -> impl Future<Output = ()> + use<> {
        let notifying = self.take_request().zip(Handle::try_current().ok()).map(|(request, tokio)| {
            if let Some(turn) = self.turn.take() {
                let closed = self.link.liveness.closed.clone();
                tokio.spawn(async move {
                    _ = timeout(TIME_TO_STOP, closed.cancelled()).await;
                    drop(turn);
                });
            }
            tokio.spawn(request.cancel(None))
        });
        async move {
            if let Some(notifying) = notifying {
                _ = notifying.await;
            }
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        drop(self.cancel());
    }
}
