//! A transport that carries one request of a client, and all that the gateway sends until it has answered.

use std::convert::Infallible;

use futures_util::{Stream, stream};
use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
    transport::{Transport, streamable_http_server::session::ServerSseMessage},
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::gateway::reply::Outbox;

/// The handler's end. Unlike rmcp's `OneshotTransport`, it lets the handler send requests with ids of its own.
pub(super) struct Exchange {
    inbox: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    pub(super) outbox: Outbox,
    answered: CancellationToken,
}

/// The client's end.
pub(super) struct Peer {
    pub(super) sender: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    pub(super) receiver: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
}

impl Exchange {
    pub(super) fn new() -> (Self, Peer) {
        let ((sender, inbox), (outbox, receiver)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        (Self { inbox, outbox, answered: CancellationToken::new() }, Peer { sender, receiver })
    }
}

impl Transport<RoleServer> for Exchange {
    type Error = Infallible;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        if is_response(&message) {
            self.answered.cancel();
        }
        _ = self.outbox.send(message);
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        tokio::select! {
            biased;
            message = self.inbox.recv() => message,
            () = self.answered.cancelled() => None,
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

fn is_response(message: &ServerJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))
}

/// The messages as the events of an HTTP response, which ends with the first JSON-RPC response.
pub(super) fn events(receiver: mpsc::UnboundedReceiver<ServerJsonRpcMessage>) -> impl Stream<Item = ServerSseMessage> {
    stream::unfold(Some(receiver), |receiver| async {
        let mut receiver = receiver?;
        let message = receiver.recv().await?;
        let rest = (!is_response(&message)).then_some(receiver);
        Some((ServerSseMessage::from_message(message), rest))
    })
}
