//! The host's side of the link to one worker.

use std::{os::fd::OwnedFd, sync::Arc};

use tokio::io::{Interest, unix::AsyncFd};

use super::process::WorkerHandle;
use crate::{
    ipc::{
        link::Link,
        protocol::{Command, Report},
        ring::{DATA, Ring},
        spinner::Spinner,
    },
    json::Json,
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum LinkError {
    #[error("the worker died")]
    Gone,
    #[error("the worker sent a malformed message")]
    Malformed,
    #[error("cannot wait for the worker: {0}")]
    Io(#[from] std::io::Error),
}

/// Dropping the connection ends the worker.
pub(crate) struct Connection {
    link: Link,
    spinner: Spinner,
    /// The socket's registration with tokio. It lasts for one run, because the next may be on another tokio runtime.
    registration: Option<AsyncFd<Arc<OwnedFd>>>,
    /// Where in the stream the current run begins.
    run_start: usize,
    /// `None` for a worker on a thread.
    pub(super) handle: Option<WorkerHandle>,
}

impl Connection {
    pub(super) fn new(ring: Ring, handle: Option<WorkerHandle>, max_frame: usize) -> Self {
        Self { link: Link::new(ring, max_frame), spinner: Spinner::default(), registration: None, run_start: 0, handle }
    }

    pub(crate) fn send(&mut self, command: &Command<'_>) {
        if matches!(command, Command::Run(_)) {
            self.run_start = self.link.ring.positions().0;
        }
        self.link.send(command);
    }

    /// Sends `command(text)` for the text of `value`, which must be its last field. A large text is not copied.
    pub(crate) fn send_with(&mut self, command: impl FnOnce(&'static str) -> Command<'static>, value: &Json) {
        struct Text(Json);
        impl AsRef<[u8]> for Text {
            fn as_ref(&self) -> &[u8] {
                self.0.as_str().as_bytes()
            }
        }
        self.link.send_ending_with(&command(""), Text(value.clone()));
    }

    /// How many bytes are waiting for room in the ring to the worker.
    pub(crate) fn unsent(&self) -> usize {
        self.link.unsent()
    }

    /// Whether the worker has read any of the current run. If it died before that, another worker can take the run.
    pub(crate) fn has_begun(&self) -> bool {
        self.link.ring.positions().1 > self.run_start
    }

    /// The next report, if a whole one has come. It borrows from `frame`.
    pub(crate) fn receive<'a>(&mut self, frame: &'a mut Vec<u8>) -> Result<Option<Report<'a>>, LinkError> {
        self.link.flush();
        match self.link.receive(frame) {
            Ok(true) => postcard::from_bytes(frame).map(Some).map_err(|_| LinkError::Malformed),
            Ok(false) => Ok(None),
            Err(_) => Err(LinkError::Malformed),
        }
    }

    /// Waits until `receive` may have more to do. The future may be dropped at any time.
    pub(crate) async fn ready(&mut self, spin: bool) -> Result<(), LinkError> {
        let (wanted, ring) = (self.link.wanted(), &self.link.ring);
        if let Some(deadline) = spin.then(|| self.spinner.begin()).flatten() {
            while self.spinner.spin(deadline, || ring.has(wanted)) {
                tokio::task::yield_now().await;
            }
        }
        while ring.request_wakeup(wanted) {
            let registration = match &mut self.registration {
                Some(registration) => registration,
                empty => empty.insert(register(ring.socket().clone())?),
            };
            let mut readable = registration.readable().await?;
            let is_alive = ring.drain_wakeups();
            readable.clear_ready();
            // The messages that a worker wrote before it died are still delivered.
            if !is_alive && !ring.has(DATA) {
                return Err(LinkError::Gone);
            }
        }
        Ok(())
    }

    pub(super) fn unregister(&mut self) {
        self.registration = None;
    }
}

#[expect(unsafe_code, reason = "tokio cannot tell that the descriptor is owned")]
fn register(socket: Arc<OwnedFd>) -> std::io::Result<AsyncFd<Arc<OwnedFd>>> {
    // SAFETY: the `Arc` keeps the one descriptor open for as long as it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }?)
}
