//! What a server's supervisor and its tools share.

use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use super::{
    config::{ServerConfig, UpstreamOptions},
    link::Link,
    process::Group,
    redact::Redactor,
    relay::Relay,
    status::{ServerState, ServerStatus},
};
use crate::tool::{Registry, Toolset};

pub(super) struct Server {
    pub(super) config: ServerConfig,
    pub(super) options: UpstreamOptions,
    pub(super) registry: Registry,
    pub(super) redactor: Arc<Redactor>,
    /// The names of all the servers that were started together, this one included.
    pub(super) siblings: Vec<String>,
    pub(super) set_id: String,
    pub(super) relay: Relay,
    pub(super) group: Group,
    /// Held during an exclusive call, whichever session makes it.
    pub(super) turn: Arc<Mutex<()>>,
    phase: watch::Sender<Phase>,
}

enum Phase {
    Starting,
    Ready { link: Link, tools: usize },
    Failed(String),
}

impl Server {
    pub(super) fn new(
        config: ServerConfig,
        registry: Registry,
        options: UpstreamOptions,
        siblings: &[String],
        set_id: &str,
        relay: Relay,
    ) -> Self {
        let server = Self {
            redactor: Arc::new(Redactor::new(&config)),
            config,
            options,
            registry,
            siblings: siblings.to_vec(),
            set_id: set_id.to_owned(),
            relay,
            group: Group::default(),
            turn: Arc::default(),
            phase: watch::Sender::new(Phase::Starting),
        };
        server.describe_absence("the server is still starting");
        server
    }

    pub(super) fn name(&self) -> &str {
        &self.config.name
    }

    pub(super) fn ready(&self, link: Link, tools: usize) {
        self.phase.send_replace(Phase::Ready { link, tools });
    }

    /// Records why the server is down. The SDK keeps the first reason, because later ones may differ only in a
    /// timestamp, and each change to the SDK invalidates the model's prompt cache.
    pub(super) fn fail(&self, reason: &str) {
        if !matches!(*self.phase.borrow(), Phase::Failed(_)) {
            self.describe_absence(reason);
        }
        self.phase.send_replace(Phase::Failed(reason.to_owned()));
    }

    fn describe_absence(&self, reason: &str) {
        let mut toolset = Toolset::new(self.name(), "");
        toolset.unavailable = Some(reason.to_owned());
        self.registry.describe_toolset(toolset);
    }

    pub(super) async fn settled(&self) {
        _ = self.phase.subscribe().wait_for(|phase| !matches!(phase, Phase::Starting)).await;
    }

    /// The open connection, once any restart is over, or why there is none.
    pub(super) async fn link(&self) -> Result<Link, String> {
        let mut phase = self.phase.subscribe();
        loop {
            match &*phase.borrow_and_update() {
                Phase::Ready { link, .. } if link.is_open() => return Ok(link.clone()),
                Phase::Failed(reason) => return Err(reason.clone()),
                Phase::Starting | Phase::Ready { .. } => {}
            }
            _ = phase.changed().await;
        }
    }

    pub(super) fn status(&self) -> ServerStatus {
        let state = match &*self.phase.borrow() {
            Phase::Ready { link, tools } if link.is_open() => ServerState::Ready { tools: *tools },
            Phase::Starting | Phase::Ready { .. } => ServerState::Starting,
            Phase::Failed(reason) => ServerState::Failed { reason: reason.clone() },
        };
        ServerStatus { name: self.name().to_owned(), state }
    }
}
