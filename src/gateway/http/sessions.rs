//! The `Mcp-Session-Id` sessions of one user, before protocol 2026-07-28.
//!
//! rmcp's own manager keeps a task for each session, to which the session's cancellations and responses must come. Here
//! any replica can take any message: each request is served by itself, and the rest goes through mailboxes.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::Stream;
use rmcp::{
    ErrorData,
    model::{
        ClientCapabilities, ClientJsonRpcMessage, ClientNotification, ClientRequest, Implementation,
        InitializeRequestParams, InitializedNotification, JsonRpcMessage, JsonRpcRequest, RequestId,
        ServerJsonRpcMessage, ServerNotification, ServerResult, ToolListChangedNotification,
    },
    service::serve_directly_with_ct,
    transport::streamable_http_server::session::{ServerSseMessage, SessionId, SessionManager},
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::exchange::{Exchange, Peer, events};
use crate::{
    gateway::{
        approval::{self, Ticket},
        client::{self, Client, Registration},
        handler::Handler,
        id::Id,
        listing::Listing,
        question::Choice,
        status::{failure, not_started},
        tenant::Tenant,
    },
    storage::StorageError,
    sync::lock,
    text::clip,
};

/// How often an idle stream checks that no other replica has ended its session.
const BETWEEN_CHECKS: Duration = Duration::from_secs(60);

pub(super) struct Sessions {
    tenant: Arc<Tenant>,
    /// The sessions whose `initialize` rmcp is serving.
    starting: Mutex<HashMap<SessionId, Option<Peer>>>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SessionError {
    #[error("the session has ended")]
    Ended,
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl Sessions {
    pub(super) fn new(tenant: Arc<Tenant>) -> Self {
        Self { tenant, starting: Mutex::default() }
    }

    async fn find(&self, id: &SessionId) -> Result<(Arc<Client>, InitializeRequestParams), SessionError> {
        match self.tenant.find_client(id).await? {
            Some((client, Some(greeting))) => Ok((client, greeting)),
            _ => Err(SessionError::Ended),
        }
    }

    async fn answer(&self, id: Option<RequestId>, choice: Choice) -> Result<(), StorageError> {
        let Some(ticket) = id.and_then(|id| Ticket::parse(&id.to_string())) else { return Ok(()) };
        approval::answer(&self.tenant.run_mailbox(&ticket.run), &ticket.question, choice).await
    }
}

impl SessionManager for Sessions {
    type Error = SessionError;
    type Transport = Exchange;

    async fn create_session(&self) -> Result<(SessionId, Exchange), SessionError> {
        let (id, (exchange, peer)) = (SessionId::from(Id::random().to_string()), Exchange::new());
        lock(&self.starting).insert(id.clone(), Some(peer));
        Ok((id, exchange))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, SessionError> {
        let mut peer = lock(&self.starting).get_mut(id).and_then(Option::take).ok_or(SessionError::Ended)?;
        let JsonRpcMessage::Request(request) = &message else { return Err(SessionError::Ended) };
        let ClientRequest::InitializeRequest(request) = &request.request else { return Err(SessionError::Ended) };
        let mut greeting = essentials(&request.params);
        let initialized = ClientNotification::InitializedNotification(InitializedNotification::default());
        _ = (peer.sender.send(message), peer.sender.send(ClientJsonRpcMessage::notification(initialized)));
        let reply = peer.receiver.recv().await.ok_or(SessionError::Ended)?;
        if let (JsonRpcMessage::Response(response), Some(id)) = (&reply, Id::parse(id))
            && let ServerResult::InitializeResult(result) = &response.result
        {
            greeting.protocol_version = result.protocol_version.clone();
            Registration::save(&self.tenant.client_mailbox(&id), Some(greeting)).await?;
        }
        Ok(reply)
    }

    /// Each operation reads the session from storage itself, and fails if it is gone. Reading here would do it twice.
    async fn has_session(&self, id: &SessionId) -> Result<bool, SessionError> {
        Ok(Id::parse(id).is_some())
    }

    fn is_session_gone(&self, error: &SessionError) -> bool {
        matches!(error, SessionError::Ended)
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), SessionError> {
        // rmcp calls this once when the exchange for `initialize` is over, and otherwise for a DELETE.
        if lock(&self.starting).remove(id).is_some() {
            return Ok(());
        }
        let client = match self.find(id).await {
            Err(SessionError::Ended) => return Ok(()),
            found => found?.0,
        };
        client.end().await?;
        tokio::spawn(async move { client.clean_up().await });
        Ok(())
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, SessionError> {
        let JsonRpcMessage::Request(request) = &message else { return Err(SessionError::Ended) };
        let (exchange, Peer { sender, receiver }) = Exchange::new();
        let (client, greeting) = match self.find(id).await {
            Err(SessionError::Storage(error)) => {
                _ = exchange.outbox.send(refusal(request, &error));
                return Ok(events(receiver));
            }
            found => found?,
        };
        let (request, cancel) = (request.id.clone(), CancellationToken::new());
        let handler = Handler::new(self.tenant.clone(), Some(client.clone()), Some(exchange.outbox.clone()));
        _ = sender.send(message);
        let service = serve_directly_with_ct(handler, exchange, Some(greeting), cancel.clone());
        // A client that merely disconnects has not cancelled its request, so the request is served in its own task.
        tokio::spawn(async move {
            client.serve_request(request, cancel, service.waiting()).await;
            drop(sender);
        });
        Ok(events(receiver))
    }

    async fn accept_message(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<(), SessionError> {
        match message {
            JsonRpcMessage::Response(response) => {
                let result = serde_json::to_value(response.result).and_then(serde_json::from_value);
                self.answer(Some(response.id), Choice::of(result.ok())).await?;
            }
            JsonRpcMessage::Error(error) => self.answer(error.id, Choice::Unanswered).await?,
            JsonRpcMessage::Notification(notification) => {
                let (client, _) = self.find(id).await?;
                if let ClientNotification::CancelledNotification(cancelled) = notification.notification
                    && let Some(request) = &cancelled.params.request_id
                {
                    client.cancel_request(request).await?;
                }
            }
            JsonRpcMessage::Request(_) => {}
        }
        Ok(())
    }

    /// Announces changes to the tool list, until the session ends or the gateway stops.
    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, SessionError> {
        let mailbox = self.find(id).await?.0.mailbox.clone();
        let ((outbox, receiver), mut listing) = (mpsc::unbounded_channel(), Listing::new(&self.tenant, false));
        tokio::spawn(self.tenant.shared.stop.clone().run_until_cancelled_owned(async move {
            let announce = async {
                loop {
                    listing.changed().await;
                    let changed =
                        ServerNotification::ToolListChangedNotification(ToolListChangedNotification::default());
                    _ = outbox.send(ServerJsonRpcMessage::notification(changed));
                }
            };
            tokio::select! {
                () = announce => {}
                () = outbox.closed() => {}
                () = client::ended(&mailbox, BETWEEN_CHECKS) => {}
            }
        }));
        Ok(events(receiver))
    }

    /// No event has an id, so there is nothing to send again.
    async fn resume(
        &self,
        id: &SessionId,
        _: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, SessionError> {
        self.create_standalone_stream(id).await
    }
}

/// Answers a request that storage has kept from starting. For a call it is a result, which the model gets to read.
fn refusal(request: &JsonRpcRequest<ClientRequest>, error: &StorageError) -> ServerJsonRpcMessage {
    let (id, text) = (request.id.clone(), not_started(error));
    match request.request {
        ClientRequest::CallToolRequest(_) => JsonRpcMessage::response(ServerResult::CallToolResult(failure(text)), id),
        _ => JsonRpcMessage::error(ErrorData::internal_error(text, None), Some(id)),
    }
}

/// The parts of a client's `initialize` that later requests need. The whole can be as large as any request.
fn essentials(greeting: &InitializeRequestParams) -> InitializeRequestParams {
    let (mut capabilities, about) = (ClientCapabilities::default(), &greeting.client_info);
    capabilities.elicitation.clone_from(&greeting.capabilities.elicitation);
    let mut client = Implementation::new(clip(&about.name, 200), clip(&about.version, 200));
    client.description = about.description.as_ref().map(|text| clip(text, 200).into_owned());
    InitializeRequestParams::new(capabilities, client)
}
