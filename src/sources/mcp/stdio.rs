//! A transport for rmcp over a child's pipes. It skips lines that are not messages, and fails the request of a reply
//! that cannot be parsed.

use std::{
    collections::{HashMap, VecDeque},
    io,
};

use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStdin, ChildStdout},
    sync::mpsc,
};

use super::{
    lines::{Line, Lines},
    process::Liveness,
    wire::{self, Expected, Incoming},
};

pub(super) struct StdioTransport {
    /// The lines to write to the server. The queue keeps messages whole and in order, and keeps the server's input open
    /// until the last cancellation has been written.
    outbox: Option<mpsc::UnboundedSender<Vec<u8>>>,
    lines: Lines<ChildStdout>,
    limit: usize,
    awaited: HashMap<RequestId, Expected>,
    inbox: VecDeque<ServerJsonRpcMessage>,
    liveness: Liveness,
}

impl StdioTransport {
    pub(super) fn new(mut input: ChildStdin, output: ChildStdout, limit: usize, liveness: Liveness) -> Self {
        let (outbox, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(liveness.exited.clone().run_until_cancelled_owned(async move {
            while let Some(line) = queue.recv().await
                && input.write_all(&line).await.is_ok()
            {}
        }));
        let lines = Lines::new(output, limit);
        Self { outbox: Some(outbox), lines, limit, awaited: HashMap::new(), inbox: VecDeque::new(), liveness }
    }

    fn enqueue(&mut self, message: &ClientJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        if self.outbox.as_ref().is_none_or(|outbox| outbox.send(line).is_err()) {
            self.liveness.closed.cancel();
            return Err(io::Error::other("the server closed its input"));
        }
        match message {
            JsonRpcMessage::Request(sent) => _ = self.awaited.insert(sent.id.clone(), Expected::of(&sent.request)),
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.awaited.remove(id);
                }
            }
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
        Ok(())
    }

    fn take_in(&mut self, Line { mut bytes, overlong }: Line) {
        let incoming =
            if overlong { wire::unreadable(&bytes, wire::too_long(self.limit)) } else { wire::read(&mut bytes) };
        match incoming {
            Incoming::Noise => {}
            Incoming::Unprompted(message) => self.inbox.push_back(*message),
            Incoming::Reply(Some(id), reply) => {
                self.inbox.extend(self.awaited.remove(&id).map(|expected| reply.into_message(id, expected)));
            }
            // A bad reply without an id could answer any request. Fail every request it may belong to, so none hangs.
            Incoming::Reply(None, reply) => {
                self.awaited.retain(|id, expected| {
                    let reason = reply.lost(*expected);
                    self.inbox.extend(reason.as_ref().map(|reason| wire::failure(id.clone(), reason)));
                    reason.is_none()
                });
            }
        }
    }
}

impl Transport<RoleClient> for StdioTransport {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.enqueue(&message))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.inbox.is_empty() {
            let line = tokio::select! {
                biased;
                line = self.lines.next() => line,
                // Stop when the server exits, because a child that left its process group may keep the pipe open.
                () = self.liveness.exited.cancelled() => None,
            };
            let Some(line) = line else {
                self.liveness.closed.cancel();
                return None;
            };
            self.take_in(line);
        }
        self.inbox.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outbox = None;
        Ok(())
    }
}
