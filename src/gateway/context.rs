//! The state that a gateway's requests share, and checks for a request's protocol version and session.

use std::{io, sync::Arc, time::Duration};

use rmcp::{RoleServer, service::RequestContext, transport::common::http_header::HEADER_SESSION_ID};
use tokio::time::{Instant, timeout_at};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    session::Runtime,
    sources::mcp::{ServerSet, nesting::LISTS_ITSELF},
};

/// Many clients list the tools only once, so early requests wait this long for servers that are starting. Some clients
/// give up on a server after ten seconds.
const STARTUP_WAIT: Duration = Duration::from_secs(5);
/// The default size limit of one request.
pub(super) const REQUEST_BYTES: usize = 16 << 20;

pub(super) type Context = RequestContext<RoleServer>;

/// What all clients of one listener have in common.
pub(super) struct Shared {
    pub(super) runtime: Runtime,
    pub(super) servers: ServerSet,
    pub(super) stop: CancellationToken,
    pub(super) calls: TaskTracker,
    opened: Instant,
}

impl Shared {
    pub(super) fn open(runtime: Runtime, servers: ServerSet, stop: &CancellationToken) -> io::Result<Arc<Self>> {
        if servers.repeats_ancestor {
            return Err(io::Error::other(LISTS_ITSELF));
        }
        Ok(Arc::new(Self {
            runtime,
            servers,
            stop: stop.child_token(),
            calls: TaskTracker::new(),
            opened: Instant::now(),
        }))
    }

    /// Waits for the servers that are starting, but only in the gateway's first seconds.
    pub(super) async fn wait_for_startup(&self) {
        _ = timeout_at(self.opened + STARTUP_WAIT, self.servers.settled(|_| true)).await;
    }

    /// Cancels the calls in progress and waits for them, so that the servers are told before they are shut down.
    pub(super) async fn close(&self) {
        self.stop.cancel();
        self.calls.close();
        self.calls.wait().await;
    }
}

/// Whether the request came over HTTP outside any session, so that nothing ties it to the client's other requests.
pub(super) fn is_one_shot(context: &Context) -> bool {
    let is_alone = |head: &http::request::Parts| !head.headers.contains_key(HEADER_SESSION_ID) || is_modern(context);
    context.extensions.get().is_some_and(is_alone)
}

/// Whether the protocol is 2026-07-28 or later, where a server sends no requests and no unasked notifications.
pub(super) fn is_modern(context: &Context) -> bool {
    context.protocol_version().is_some_and(|version| !version.has_initialize())
}
