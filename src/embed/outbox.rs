//! Messages on their way to the host.

use std::{io, sync::Mutex};

use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    sync::Notify,
};
use tokio_util::sync::CancellationToken;

use super::{framing::encode, protocol::ToHost};
use crate::sync::lock;

/// The number of unwritten bytes from which events wait.
const ROOM: usize = 1 << 20;

/// Sending never waits, so a host that is slow to read cannot stop us from reading. All the messages that are sent
/// before the writer next runs go out in one write.
#[derive(Default)]
pub(super) struct Outbox {
    unwritten: Mutex<Vec<u8>>,
    filled: Notify,
    emptied: Notify,
    closed: CancellationToken,
}

impl Outbox {
    pub(super) fn send(&self, header: &ToHost, body: Option<&str>) {
        encode(&mut lock(&self.unwritten), header, body);
        self.filled.notify_one();
    }

    /// Waits until the host has caught up, or `until` fires.
    pub(super) async fn room(&self, until: &CancellationToken) {
        let emptied = self.emptied.notified();
        if lock(&self.unwritten).len() > ROOM {
            until.run_until_cancelled(emptied).await;
        }
    }

    /// Ends [`write_to`](Self::write_to) once all that was sent is written.
    pub(super) fn close(&self) {
        self.closed.cancel();
        self.filled.notify_one();
    }

    pub(super) async fn write_to(&self, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut writing = Vec::new();
        loop {
            std::mem::swap(&mut writing, &mut lock(&self.unwritten));
            if !writing.is_empty() {
                self.emptied.notify_waiters();
                output.write_all(&writing).await?;
                writing.clear();
                writing.shrink_to(ROOM);
            } else if self.closed.is_cancelled() {
                return output.flush().await;
            } else {
                self.filled.notified().await;
            }
        }
    }
}
