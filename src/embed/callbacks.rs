//! Callbacks to the host, and their replies.

use std::sync::{
    Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use rustc_hash::FxHashMap;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    outbox::Outbox,
    protocol::{FromHost, Id, ToHost},
};
use crate::{
    json::Json,
    sync::lock,
    tool::{Call, ToolError},
};

/// The host's reply with its body, or why there is no usable one.
pub(super) type Reply = Result<(FromHost, Json), ToolError>;

/// The other end of the connection.
#[derive(Default)]
pub(super) struct Host {
    pub(super) outbox: Outbox,
    /// Fires when the host will send nothing more.
    pub(super) gone: CancellationToken,
    waiting: Mutex<FxHashMap<Id, Waiting>>,
    last_id: AtomicU64,
}

struct Waiting {
    reply: oneshot::Sender<Reply>,
    call: Option<Call>,
}

impl Host {
    /// Sends a callback and waits for its reply. The host is told to stop if `call` is cancelled, or if the future is
    /// dropped.
    pub(super) async fn ask(
        &self,
        header: impl FnOnce(Id) -> ToHost,
        body: Option<&str>,
        call: Option<&Call>,
    ) -> Reply {
        let (id, (sender, mut reply)) = (self.last_id.fetch_add(1, Relaxed) + 1, oneshot::channel());
        lock(&self.waiting).insert(id, Waiting { reply: sender, call: call.cloned() });
        let _unanswered = Unanswered(self, id);
        if self.gone.is_cancelled() {
            self.hang_up();
        }
        self.outbox.send(&header(id), body);
        let reply = match call {
            Some(call) => match call.cancellation().run_until_cancelled(&mut reply).await {
                Some(reply) => reply,
                None => {
                    self.outbox.send(&ToHost::Abort { id }, None);
                    reply.await
                }
            },
            None => reply.await,
        };
        reply.unwrap_or_else(|_| Err(ToolError::new("the host went away").outcome_unknown()))
    }

    /// Passes on a reply, unless nothing waits for it any more.
    pub(super) fn settle(&self, id: Id, reply: Reply) {
        if let Some(waiting) = lock(&self.waiting).remove(&id) {
            _ = waiting.reply.send(reply);
        }
    }

    /// The tool call that the callback `id` is executing.
    pub(super) fn call(&self, id: Id) -> Option<Call> {
        lock(&self.waiting).get(&id)?.call.clone()
    }

    /// Cancels every request, and fails every callback.
    pub(super) fn hang_up(&self) {
        self.gone.cancel();
        lock(&self.waiting).clear();
    }
}

struct Unanswered<'a>(&'a Host, Id);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        let Self(host, id) = *self;
        if lock(&host.waiting).remove(&id).is_some() {
            host.outbox.send(&ToHost::Abort { id }, None);
        }
    }
}
