//! An open connection, as calls and listings use it.

use std::sync::Arc;

use rmcp::{Peer, RoleClient, ServiceError, transport::DynamicTransportError};
use tokio::sync::Notify;

use super::{failure, process::Liveness, relay::Routes};

#[derive(Clone)]
pub(super) struct Link {
    pub(super) peer: Peer<RoleClient>,
    pub(super) liveness: Liveness,
    pub(super) routes: Routes,
    /// Makes the supervisor list the tools again.
    pub(super) changed: Arc<Notify>,
}

impl Link {
    /// Whether the protocol is 2026-07-28 or later.
    pub(super) fn is_modern(&self) -> bool {
        self.peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
    }

    pub(super) fn is_open(&self) -> bool {
        !self.liveness.closed.is_cancelled()
    }
}

/// Why a request failed, without the names of rmcp's types.
pub(super) fn describe(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => error.message.to_string(),
        ServiceError::TransportSend(error) => describe_transport(error),
        ServiceError::TransportClosed => "the connection closed".to_owned(),
        other => other.to_string(),
    }
}

pub(super) fn describe_transport(error: &DynamicTransportError) -> String {
    failure::of(error).map_or_else(|| error.error.to_string(), ToString::to_string)
}
