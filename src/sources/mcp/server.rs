//! What a server's supervisor and its tools share.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::{Mutex, watch};

use super::{
    config::{ServerConfig, UpstreamOptions},
    link::Link,
    login::tokens::Tokens,
    process::Group,
    redact::Redactor,
    relay::Relay,
    resources::List,
    status::{ServerState, ServerStatus},
};
use crate::tool::{Registry, Toolset};

pub(super) struct Server {
    pub(super) config: ServerConfig,
    pub(super) options: UpstreamOptions,
    pub(super) registry: Registry,
    pub(super) redactor: Arc<Redactor>,
    /// The login, if the server may use OAuth.
    pub(super) tokens: Option<Arc<Tokens>>,
    /// The names of all the servers that were started together, this one included.
    pub(super) siblings: Vec<String>,
    pub(super) set_id: String,
    pub(super) relay: Relay,
    pub(super) group: Group,
    /// Held during an exclusive call, whichever session makes it.
    pub(super) turn: Arc<Mutex<()>>,
    /// Whether the server has ever shown a resource. It stays set, so that the SDK does not change back and forth.
    has_resources: AtomicBool,
    phase: watch::Sender<Phase>,
}

/// What a running server has in the registry.
pub(super) struct Offer {
    pub(super) tools: usize,
    pub(super) own_tools: OwnTools,
}

/// The registry's names for the enabled tools that a server lists itself. `None` if it lists no tools at all.
pub(super) type OwnTools = Option<Arc<[String]>>;

enum Phase {
    Starting,
    Ready { link: Link, offer: Offer },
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
        let redactor = Arc::new(Redactor::new(&config));
        let server = Self {
            tokens: Tokens::new(&config, redactor.clone()).ok().map(Arc::new),
            redactor,
            has_resources: AtomicBool::new(false),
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

    pub(super) fn ready(&self, link: Link, offer: Offer) {
        self.phase.send_replace(Phase::Ready { link, offer });
    }

    /// Makes calls wait for the next start, rather than fail with the last one's reason.
    pub(super) fn start_anew(&self) {
        self.phase.send_replace(Phase::Starting);
    }

    pub(super) fn running(&self) -> Option<(Link, OwnTools)> {
        match &*self.phase.borrow() {
            Phase::Ready { link, offer } if link.is_open() => Some((link.clone(), offer.own_tools.clone())),
            _ => None,
        }
    }

    pub(super) fn has_resources(&self) -> bool {
        self.has_resources.load(Ordering::Relaxed)
    }

    pub(super) fn set_has_resources(&self) {
        self.has_resources.store(true, Ordering::Relaxed);
    }

    /// Publishes the tools for resources after a result has linked to one, although the server may list none.
    pub(super) fn found_resources(&self, link: &Link) {
        if !self.has_resources() && List::Resources.is_offered(link) {
            self.set_has_resources();
            link.changed.notify_one();
        }
    }

    /// Records why the server is down. The SDK keeps the first reason, because later ones may differ only in a
    /// timestamp, and each change to the SDK invalidates the model's prompt cache. But the model must
    /// learn that a login is needed.
    pub(super) fn fail(&self, reason: &str) {
        let asks_for_login = |reason: &str| reason.contains("ptc login");
        if !matches!(&*self.phase.borrow(), Phase::Failed(last) if asks_for_login(last) == asks_for_login(reason)) {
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
            Phase::Ready { link, offer } if link.is_open() => ServerState::Ready { tools: offer.tools },
            Phase::Starting | Phase::Ready { .. } => ServerState::Starting,
            Phase::Failed(reason) => ServerState::Failed { reason: reason.clone() },
        };
        ServerStatus { name: self.name().to_owned(), state }
    }
}
