//! Keeps one server running, and its tools in the registry up to date.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    connection::{Connection, Handshake},
    listing::{self, Published},
    nesting::LISTS_ITSELF,
    resources::{self, List},
    server::Server,
    wire,
};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Calls wait for the restart of a server that was running, so this pause stays short.
const LONGEST_PAUSE_AFTER_DEATH: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A server that has run for this long is restarted without a pause.
const STEADY: Duration = Duration::from_secs(30);
/// The pause between two listings of tools. It bounds the work for a server that announces changes without end.
const BETWEEN_LISTS: Duration = Duration::from_millis(100);

pub(super) async fn supervise(server: Arc<Server>, stop: CancellationToken) {
    let mut supervisor =
        Supervisor { server, connection: None, published: Published::default(), handshake: Handshake::Initialize };
    stop.run_until_cancelled(supervisor.keep_running()).await;
    supervisor.server.fail("the server was shut down");
    supervisor.disconnect().await;
    supervisor.published.withdraw(&supervisor.server);
    if let Some(tokens) = &supervisor.server.tokens {
        tokens.finish_renewal().await;
    }
}

struct Supervisor {
    server: Arc<Server>,
    /// The connection is a field, not a local variable, so that a shutdown at any moment can still close it gracefully.
    connection: Option<Connection>,
    published: Published,
    /// The handshake to try first.
    handshake: Handshake,
}

impl Supervisor {
    async fn keep_running(&mut self) -> Infallible {
        let (server, mut pause, mut was_running) = (self.server.clone(), Duration::ZERO, false);
        let (name, limit) = (server.name(), server.options.startup_timeout);
        loop {
            let login = server.tokens.as_ref().and_then(|tokens| tokens.login_id());
            let started = timeout(limit, self.start()).await;
            match started.unwrap_or_else(|_| Err(format!("the server was not ready within {limit:?}"))) {
                Ok(()) => {
                    let since = Instant::now();
                    was_running = true;
                    let reason = self.follow_changes().await;
                    tracing::warn!("restarting the MCP server {name}: {reason}");
                    pause =
                        if since.elapsed() < STEADY { pause.min(LONGEST_PAUSE_AFTER_DEATH) } else { Duration::ZERO };
                }
                Err(cause) => {
                    let reason = match &self.connection {
                        Some(connection) => connection.liveness().explain(&cause).await,
                        None => cause,
                    };
                    if reason.contains(LISTS_ITSELF) {
                        server.fail(LISTS_ITSELF);
                        self.disconnect().await;
                        return std::future::pending().await;
                    }
                    server.fail(&server.redactor.text(&reason));
                    // Only the loss of a running server is logged. The host reports a failed first start itself.
                    if std::mem::take(&mut was_running) {
                        tracing::warn!("MCP server {}", server.status());
                    }
                    pause = pause.max(FIRST_PAUSE * 4);
                }
            }
            self.disconnect().await;
            match &server.tokens {
                Some(tokens) if timeout(pause, tokens.new_login(login)).await.is_ok() => {
                    server.start_anew();
                    pause = Duration::ZERO;
                }
                Some(_) => {}
                None => sleep(pause).await,
            }
            pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// Connects and publishes the tools.
    async fn start(&mut self) -> Result<(), String> {
        self.connect(self.handshake).await?;
        if self.needs_discovery().await {
            self.disconnect().await;
            self.connect(Handshake::Discover).await?;
        }
        self.publish().await
    }

    /// Whether a tool requires the extension for tasks, which a connection that began with `initialize` cannot use.
    async fn needs_discovery(&self) -> bool {
        let Some(link) = self.connection.as_ref().and_then(Connection::link) else { return false };
        !link.is_modern()
            && link.peer.peer_info().is_some_and(|info| info.capabilities.supports_tasks())
            && listing::fetch(&link, &self.server).await.is_ok_and(|tools| tools.iter().any(wire::requires_task))
    }

    /// If the server refuses the `first` handshake, the other is tried on a new connection. At the outset the first is
    /// `initialize`, because older servers may exit on any other request or never answer it.
    async fn connect(&mut self, first: Handshake) -> Result<(), String> {
        self.handshake = first;
        if let Err(failure) = self.connection.insert(Connection::open(&self.server)?).handshake(first).await {
            if !failure.was_refusal {
                return Err(failure.reason);
            }
            self.disconnect().await;
            let second = self.connection.insert(Connection::open(&self.server)?).handshake(first.other()).await;
            second.map_err(|second| if second.needs_login { second.reason } else { failure.reason })?;
            self.handshake = first.other();
        }
        Ok(())
    }

    async fn publish(&mut self) -> Result<(), String> {
        let link = self.connection.as_ref().and_then(Connection::link).ok_or("the server is not connected")?;
        let must_look = !self.server.has_resources() && List::Resources.is_offered(&link);
        let (listed, has_resources) =
            tokio::join!(listing::fetch(&link, &self.server), async { must_look && resources::has_any(&link).await });
        if has_resources {
            self.server.set_has_resources();
        }
        let offer = self.published.update(&self.server, &link, listed?);
        self.server.ready(link, offer);
        Ok(())
    }

    /// Lists the tools again whenever they change, until the connection ends; then says why it did.
    async fn follow_changes(&mut self) -> String {
        while let Some(connection) = &self.connection {
            if !connection.tools_changed().await {
                return connection.liveness().explain("the connection closed").await;
            }
            let listed = timeout(self.server.options.startup_timeout, self.publish()).await;
            if let Err(reason) = listed.unwrap_or_else(|elapsed| Err(elapsed.to_string())) {
                let reason = self.server.redactor.text(&reason);
                tracing::warn!("keeping the last tools of the MCP server {}: {reason}", self.server.name());
            }
            sleep(BETWEEN_LISTS).await;
        }
        String::new()
    }

    async fn disconnect(&mut self) {
        if let Some(connection) = &mut self.connection {
            connection.close().await;
        }
        self.connection = None;
    }
}
