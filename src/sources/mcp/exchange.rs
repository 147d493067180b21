//! The requests that one call sends to a server, and their cancellation.

use std::time::Duration;

use rmcp::{
    RoleClient, ServiceError,
    model::{ClientRequest, CustomRequest},
    service::{PeerRequestOptions, RequestHandle},
};
use serde_json::{Value, json};
use tokio::{runtime::Handle, sync::OwnedMutexGuard, time::timeout};

use super::{link::Link, relay::Listener, wire};
use crate::sync::lock;

/// A server never answers a cancelled call, so the next exclusive call waits this long for it to stop.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// One call's connection, exclusive lock and request. Dropping it cancels a request or task that is still running.
pub(super) struct Exchange {
    pub(super) link: Link,
    /// The id of the task in which the server is running the call.
    pub(super) task: Option<String>,
    turn: Option<OwnedMutexGuard<()>>,
    listener: Option<Listener>,
    request: Option<RequestHandle<RoleClient>>,
}

impl Exchange {
    pub(super) fn new(link: Link, turn: Option<OwnedMutexGuard<()>>, listener: Option<Listener>) -> Self {
        Self { link, task: None, turn, listener, request: None }
    }

    /// Sends a request, and returns the JSON text of its result.
    pub(super) async fn send(&mut self, request: ClientRequest) -> Result<String, ServiceError> {
        let request = self.link.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let route = self.listener.clone().map(|listener| (request.progress_token.clone(), listener));
        lock(&self.link.routes).extend(route);
        let reply = (&mut self.request.insert(request).rx).await;
        self.take_request();
        reply.unwrap_or(Err(ServiceError::TransportClosed)).map(wire::result_text)
    }

    /// Like [`Self::send`], for a request whose result rmcp would read too strictly or has no type for.
    pub(super) async fn ask(&mut self, method: &str, params: Value) -> Result<String, ServiceError> {
        self.send(custom(method, params)).await
    }

    fn take_request(&mut self) -> Option<RequestHandle<RoleClient>> {
        self.request.take().inspect(|request| _ = lock(&self.link.routes).remove(&request.progress_token))
    }

    /// Starts the cancellation; the future ends once the server has been told.
    pub(super) fn cancel(&mut self) -> impl Future<Output = ()> + use<> {
        let (request, task) = (self.take_request(), self.task.take());
        let tokio = Handle::try_current().ok().filter(|_| request.is_some() || task.is_some());
        let notifying = tokio.map(|tokio| {
            if let Some(turn) = self.turn.take() {
                let closed = self.link.liveness.closed.clone();
                tokio.spawn(async move {
                    _ = timeout(TIME_TO_STOP, closed.cancelled()).await;
                    drop(turn);
                });
            }
            let peer = self.link.peer.clone();
            tokio.spawn(async move {
                if let Some(request) = request {
                    _ = request.cancel(None).await;
                }
                if let Some(id) = task {
                    _ = timeout(TIME_TO_STOP, peer.send_request(custom("tasks/cancel", json!({ "taskId": id })))).await;
                }
            })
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

fn custom(method: &str, params: Value) -> ClientRequest {
    ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)))
}
