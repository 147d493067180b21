//! One life of a server: the transport, the handshake, and the news that its tools changed.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError,
    model::{
        ClientCapabilities, InitializeRequestParams, ProgressNotificationParam, ProtocolVersion, SubscriptionFilter,
    },
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
    transport::DynamicTransportError,
};
use tokio::{sync::Notify, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{
    http,
    process::{Fate, Process},
    relay::Routes,
    server::Server,
    stdio::StdioTransport,
};
use crate::{
    sources::mcp::{Transport, implementation},
    sync::lock,
};

const TIME_TO_CLOSE: Duration = Duration::from_secs(2);
const BETWEEN_SUBSCRIPTIONS: Duration = Duration::from_secs(5);

/// How a conversation opens: protocol versions before 2026-07-28 have `initialize`, later ones `server/discover`.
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
}

impl From<ClientInitializeError> for HandshakeFailure {
    fn from(error: ClientInitializeError) -> Self {
        let (reason, was_refusal) = match error {
            ClientInitializeError::JsonRpcError(error) => (error.message.into_owned(), true),
            ClientInitializeError::TransportError { error, .. } => {
                (describe_transport(&error), http::failure(&error).is_some_and(http::Failure::is_bad_request))
            }
            ClientInitializeError::ConnectionClosed(_) => ("the connection closed during start-up".to_owned(), false),
            other => (other.to_string(), false),
        };
        Self { reason, was_refusal }
    }
}

/// What a call needs of a connection.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) peer: Peer<RoleClient>,
    pub(super) fate: Fate,
    pub(super) routes: Routes,
}

impl Link {
    pub(super) fn is_open(&self) -> bool {
        !self.fate.closed.is_cancelled()
    }
}

enum Unopened {
    Stdio(StdioTransport),
    Http(http::HttpTransport),
}

pub(super) struct Connection {
    client: Client,
    fate: Fate,
    process: Option<Process>,
    transport: Option<Unopened>,
    service: Option<RunningService<RoleClient, Client>>,
    subscription: Option<AbortOnDropHandle<()>>,
}

impl Connection {
    /// Starts the process or prepares the HTTP client, and says nothing yet.
    pub(super) fn open(server: &Arc<Server>) -> Result<Self, String> {
        let client = Client { server: server.clone(), routes: Routes::default(), changed: Arc::default() };
        let (fate, limit) = (Fate::default(), server.options.message_bytes());
        let (process, transport) = match &server.config.transport {
            Transport::Stdio { command, args, env, cwd } => {
                let (process, input, output) = Process::spawn(server, command, args, env, cwd.as_deref(), &fate)?;
                (Some(process), Unopened::Stdio(StdioTransport::new(input, output, limit, fate.clone())))
            }
            Transport::Http { url, headers } => {
                let transport = http::transport(url, headers, limit, server.redactor.clone(), client.changed.clone())?;
                (None, Unopened::Http(transport))
            }
        };
        Ok(Self { client, fate, process, transport: Some(transport), service: None, subscription: None })
    }

    pub(super) async fn greet(&mut self, handshake: Handshake) -> Result<(), HandshakeFailure> {
        let (client, lifecycle) = (self.client.clone(), handshake.lifecycle());
        let service = match self.transport.take().expect("a connection is greeted once") {
            Unopened::Stdio(transport) => client.serve_with_lifecycle(transport, lifecycle).await?,
            Unopened::Http(transport) => client.serve_with_lifecycle(transport, lifecycle).await?,
        };
        let must_subscribe = service.peer_info().is_some_and(|info| {
            let announces = info.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
            announces && !info.protocol_version.has_initialize()
        });
        if must_subscribe {
            let listening = subscribe(service.peer().clone(), self.client.changed.clone());
            self.subscription = Some(AbortOnDropHandle::new(tokio::spawn(listening)));
        }
        self.service = Some(service);
        Ok(())
    }

    pub(super) fn fate(&self) -> &Fate {
        &self.fate
    }

    /// `None` until the handshake is done.
    pub(super) fn link(&self) -> Option<Link> {
        self.service.as_ref().map(|service| Link {
            peer: service.peer().clone(),
            fate: self.fate.clone(),
            routes: self.client.routes.clone(),
        })
    }

    /// Waits for the server's tools to change; `false` if the connection closes first.
    pub(super) async fn tools_changed(&self) -> bool {
        self.fate.closed.run_until_cancelled(self.client.changed.notified()).await.is_some()
    }

    pub(super) async fn close(&mut self) {
        (self.subscription, self.transport) = (None, None);
        if let Some(mut service) = self.service.take() {
            _ = service.close_with_timeout(TIME_TO_CLOSE).await;
        }
        if let Some(process) = &self.process {
            process.end().await;
        }
        self.fate.closed.cancel();
    }
}

/// From 2026-07-28, a server announces changes only to those who ask.
async fn subscribe(peer: Peer<RoleClient>, changed: Arc<Notify>) {
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = Some(true);
    loop {
        match peer.listen(filter.clone()).await {
            Ok(mut subscription) => {
                // A change may have come while nobody listened.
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

#[derive(Clone)]
struct Client {
    server: Arc<Server>,
    routes: Routes,
    changed: Arc<Notify>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> InitializeRequestParams {
        let identity = implementation().with_description(&self.server.roster_id);
        InitializeRequestParams::new(ClientCapabilities::default(), identity)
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

fn describe_transport(error: &DynamicTransportError) -> String {
    http::failure(error).map_or_else(|| error.error.to_string(), ToString::to_string)
}
