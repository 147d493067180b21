//! The state that a gateway's requests share, and checks for what a request's client can do.

use std::{io, sync::Arc, time::Duration};

use rmcp::{RoleServer, service::RequestContext};
use tokio::time::{Instant, timeout_at};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::mailbox::Mailboxes;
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
    pub(super) mailboxes: Arc<Mailboxes>,
    pub(super) reply_within: Duration,
    pub(super) stop: CancellationToken,
    /// Fires after `stop`, once this replica's runs have ended and published their results.
    pub(super) drained: CancellationToken,
    pub(super) calls: TaskTracker,
    opened: Instant,
}

impl Shared {
    pub(super) fn open(
        runtime: Runtime,
        servers: ServerSet,
        reply_within: Duration,
        stop: &CancellationToken,
    ) -> io::Result<Arc<Self>> {
        if servers.repeats_ancestor {
            return Err(io::Error::other(LISTS_ITSELF));
        }
        Ok(Arc::new(Self {
            mailboxes: Mailboxes::new(runtime.storage().clone()),
            runtime,
            reply_within,
            drained: CancellationToken::new(),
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
        self.drained.cancel();
    }
}

/// Whether the client can show its user a form. Older clients declare an empty capability, which means that they can.
pub(super) fn can_ask(context: &Context) -> bool {
    let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Whether the protocol is 2026-07-28 or later, where a server sends no requests and no unasked notifications.
pub(super) fn is_modern(context: &Context) -> bool {
    context.protocol_version().is_some_and(|version| !version.has_initialize())
}
