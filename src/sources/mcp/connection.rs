//! One connection to a server: its transport, the handshake, and the server's notifications.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError,
    model::{
        ClientCapabilities, Implementation, InitializeRequestParams, ProgressNotificationParam, ProtocolVersion,
        SubscriptionFilter,
    },
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
};
use tokio::{sync::Notify, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{
    config::Transport,
    failure::{self, Failure},
    http,
    link::{Link, describe_transport},
    nesting,
    process::{self, Liveness, Process},
    relay::Routes,
    server::Server,
    stdio::StdioTransport,
};
use crate::sync::lock;

const TIME_TO_CLOSE: Duration = Duration::from_secs(2);
const BETWEEN_SUBSCRIPTIONS: Duration = Duration::from_secs(5);

/// The first request of a connection: `initialize` before protocol 2026-07-28, and `server/discover` from then on.
#[derive(Clone, Copy)]
pub(super) enum Handshake {
    Initialize,
    Discover,
}

impl Handshake {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Initialize => Self::Discover,
            Self::Discover => Self::Initialize,
        }
    }

    fn lifecycle(self) -> ClientLifecycleMode {
        let versions = ProtocolVersion::KNOWN_VERSIONS.iter().rev().filter(|version| !version.has_initialize());
        match self {
            Self::Initialize => ClientLifecycleMode::Initialize,
            Self::Discover => ClientLifecycleMode::Discover { preferred_versions: versions.cloned().collect() },
        }
    }
}

pub(super) struct HandshakeFailure {
    pub(super) reason: String,
    /// Whether the server answered, and so might accept the other handshake.
    pub(super) was_refusal: bool,
    pub(super) needs_login: bool,
}

impl From<ClientInitializeError> for HandshakeFailure {
    fn from(error: ClientInitializeError) -> Self {
        let needs_login = matches!(&error, ClientInitializeError::TransportError { error, .. }
            if matches!(failure::of(error), Some(Failure::Login(_))));
        let (reason, was_refusal) = match error {
            ClientInitializeError::JsonRpcError(error) => (error.message.into_owned(), true),
            ClientInitializeError::TransportError { error, .. } => {
                (describe_transport(&error), failure::of(&error).is_some_and(Failure::is_bad_request))
            }
            ClientInitializeError::ConnectionClosed(_) => ("the connection closed during start-up".to_owned(), false),
            other => (other.to_string(), false),
        };
        Self { reason, was_refusal, needs_login }
    }
}

enum Unopened {
    Stdio(StdioTransport),
    Http(http::HttpTransport),
}

pub(super) struct Connection {
    notifications: Notifications,
    liveness: Liveness,
    process: Option<Process>,
    transport: Option<Unopened>,
    service: Option<RunningService<RoleClient, Notifications>>,
    subscription: Option<AbortOnDropHandle<()>>,
}

impl Connection {
    /// Starts the process or prepares the HTTP client, without sending anything.
    pub(super) fn open(server: &Arc<Server>) -> Result<Self, String> {
        let notifications = Notifications {
            server: server.clone(),
            routes: Routes::default(),
            changed: Arc::default(),
            takes_tasks: false,
        };
        let (liveness, limit) = (Liveness::default(), server.options.message_bytes());
        let (process, transport) = match &server.config.transport {
            Transport::Stdio { command, args, env, cwd } => {
                let mut prepared = process::command(command, args, env, cwd.as_deref())?;
                prepared.env(nesting::VARIABLE, nesting::marks_for(&server.config));
                let (process, input, output) =
                    Process::spawn(prepared, server.name(), &server.redactor, &server.group, &liveness)?;
                (Some(process), Unopened::Stdio(StdioTransport::new(input, output, limit, liveness.clone())))
            }
            Transport::Http { .. } => (None, Unopened::Http(http::transport(server, notifications.changed.clone())?)),
        };
        Ok(Self { notifications, liveness, process, transport: Some(transport), service: None, subscription: None })
    }

    pub(super) async fn handshake(&mut self, handshake: Handshake) -> Result<(), HandshakeFailure> {
        self.notifications.takes_tasks = matches!(handshake, Handshake::Discover);
        let (client, lifecycle) = (self.notifications.clone(), handshake.lifecycle());
        let service = match self.transport.take().expect("a connection has one handshake") {
            Unopened::Stdio(transport) => client.serve_with_lifecycle(transport, lifecycle).await?,
            Unopened::Http(transport) => client.serve_with_lifecycle(transport, lifecycle).await?,
        };
        let must_subscribe = service.peer_info().is_some_and(|info| {
            let announces = info.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
            announces && !info.protocol_version.has_initialize()
        });
        if must_subscribe {
            let listening = subscribe(service.peer().clone(), self.notifications.changed.clone());
            self.subscription = Some(AbortOnDropHandle::new(tokio::spawn(listening)));
        }
        self.service = Some(service);
        Ok(())
    }

    pub(super) fn liveness(&self) -> &Liveness {
        &self.liveness
    }

    /// The handle through which requests are sent. `None` until the handshake is done.
    pub(super) fn link(&self) -> Option<Link> {
        self.service.as_ref().map(|service| Link {
            peer: service.peer().clone(),
            liveness: self.liveness.clone(),
            routes: self.notifications.routes.clone(),
            changed: self.notifications.changed.clone(),
        })
    }

    /// Waits for the server's tools to change; `false` if the connection closes first.
    pub(super) async fn tools_changed(&self) -> bool {
        self.liveness.closed.run_until_cancelled(self.notifications.changed.notified()).await.is_some()
    }

    pub(super) async fn close(&mut self) {
        (self.subscription, self.transport) = (None, None);
        if let Some(mut service) = self.service.take() {
            _ = service.close_with_timeout(TIME_TO_CLOSE).await;
        }
        if let Some(process) = &self.process {
            process.end().await;
        }
        self.liveness.closed.cancel();
    }
}

/// From 2026-07-28, a server announces changes only to clients that subscribe.
async fn subscribe(peer: Peer<RoleClient>, changed: Arc<Notify>) {
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = Some(true);
    loop {
        match peer.listen(filter.clone()).await {
            Ok(mut subscription) => {
                // The list may have changed before this subscription began.
                changed.notify_one();
                while let Ok(Some(_)) = subscription.next().await {
                    changed.notify_one();
                }
            }
            Err(ServiceError::McpError(_)) => return,
            Err(_) => {}
        }
        sleep(BETWEEN_SUBSCRIPTIONS).await;
    }
}

/// Receives what the server sends on its own.
#[derive(Clone)]
struct Notifications {
    server: Arc<Server>,
    routes: Routes,
    changed: Arc<Notify>,
    /// Whether to declare the extension for tasks, which belongs to the protocols from 2026-07-28.
    takes_tasks: bool,
}

impl ClientHandler for Notifications {
    fn get_info(&self) -> InitializeRequestParams {
        let identity = implementation().with_description(&self.server.set_id);
        let capabilities =
            if self.takes_tasks { ClientCapabilities::builder().enable_tasks().build() } else { Default::default() };
        InitializeRequestParams::new(capabilities, identity)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(&self, mut report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        report.message = report.message.map(|message| self.server.redactor.text(&message));
        if let Some(listener) = lock(&self.routes).get(&report.progress_token) {
            _ = listener.try_send(report);
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        if !self.server.has_resources() {
            self.changed.notify_one();
        }
    }
}

/// How this crate introduces itself to a peer.
pub(crate) fn implementation() -> Implementation {
    Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
}
