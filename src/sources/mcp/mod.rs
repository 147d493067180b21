//! The client half: MCP servers as a source of tools.
//!
//! `supervisor` keeps one `connection` to each server alive and publishes its `listing`; a tool's body is in `call`.
//! rmcp speaks the protocol, over the transports in `stdio` and `http`, which share the tolerant reading in `wire`.
//! `login` supplies the tokens for servers that use OAuth.

mod call;
mod config;
mod connection;
mod endpoint;
mod events;
mod exchange;
mod failure;
mod http;
mod lines;
mod link;
mod listing;
mod login;
pub(crate) mod nesting;
mod overlap;
mod process;
mod provider;
mod redact;
mod relay;
mod resources;
mod result;
mod server;
mod status;
mod stdio;
mod supervisor;
pub(crate) mod surrogates;
mod tasks;
mod wire;

use std::{fmt, sync::Arc};

use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::config::{OAuthOptions, ServerConfig, Transport, UpstreamOptions};
#[cfg(feature = "config")]
pub(crate) use self::{config::ToolFilter, failure::OLD_TRANSPORT, redact::is_setting};
pub(crate) use self::{connection::implementation, provider::Provider, relay::Reports, resources::List};
pub use self::{
    listing::add_saved,
    login::{Login, LoginError, PendingLogin},
    status::{ServerState, ServerStatus},
};
use self::{relay::Relay, server::Server};
use crate::tool::{Registry, Tool};

/// A set of MCP servers, kept running, whose tools are in a registry.
///
/// Dropping it kills the servers at once; [`shutdown`](Self::shutdown) lets them finish.
///
/// ```no_run
/// # async fn example() {
/// use ptc_host::mcp::{ServerConfig, Transport, Upstreams};
///
/// let tools = ptc_host::Registry::new();
/// let http = Transport::Http { url: "http://127.0.0.1:3001/mcp".into(), headers: [].into() };
/// let upstreams = Upstreams::start(vec![ServerConfig::new("notes", http)], &tools, Default::default());
/// upstreams.settled().await;
/// # }
/// ```
#[derive(Debug)]
pub struct Upstreams {
    servers: ServerSet,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Upstreams {
    /// Starts `servers` side by side and returns at once. Each one's tools join `registry` when it is ready.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn start(mut servers: Vec<ServerConfig>, registry: &Registry, options: UpstreamOptions) -> Self {
        let mut names: Vec<String> = Vec::new();
        for server in &mut servers {
            server.name = server.name.replace(char::is_control, "_");
            while names.contains(&server.name) {
                server.name.push_str("_2");
            }
            names.push(server.name.clone());
        }
        let (stop, tasks, id) = (CancellationToken::new(), TaskTracker::new(), format!("{:x}", fastrand::u128(..)));
        let (relay, repeats_ancestor) = (Relay::default(), servers.iter().any(nesting::would_repeat));
        let start = |config| {
            let server = Arc::new(Server::new(config, registry.clone(), options.clone(), &names, &id, relay.clone()));
            if nesting::would_repeat(&server.config) {
                server.fail(nesting::IS_ANCESTOR);
            } else {
                tasks.spawn(supervisor::supervise(server.clone(), stop.clone()));
            }
            server
        };
        let members = servers.into_iter().map(start).collect();
        tasks.close();
        Self { servers: ServerSet { members, id, relay, repeats_ancestor }, stop, tasks }
    }

    /// Waits until every server is ready or has failed its first start.
    pub async fn settled(&self) {
        self.servers.settled(|_| true).await;
    }

    /// The state of each server, in the order given.
    pub fn status(&self) -> Vec<ServerStatus> {
        self.servers.status()
    }

    /// Closes each server's input or session, gives it a moment to finish, then ends its whole process group.
    pub async fn shutdown(&self) {
        self.stop.cancel();
        self.tasks.wait().await;
    }

    pub(crate) fn servers(&self) -> &ServerSet {
        &self.servers
    }
}

impl Drop for Upstreams {
    fn drop(&mut self) {
        self.stop.cancel();
        // The supervisors' tasks may never run again, so the processes are killed here.
        self.servers.members.iter().for_each(|server| server.group.kill());
    }
}

impl fmt::Debug for ServerSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.status()).finish()
    }
}

/// A view of [`Upstreams`] that does not keep the servers running.
#[derive(Clone, Default)]
pub(crate) struct ServerSet {
    members: Vec<Arc<Server>>,
    /// Sent to every server, so that a gateway can tell when it is connecting to itself.
    pub(crate) id: String,
    pub(crate) relay: Relay,
    /// Whether a server of this same configuration started this process. Serving the configuration would then loop.
    pub(crate) repeats_ancestor: bool,
}

impl ServerSet {
    /// Waits until each wanted server is ready or has failed its first start.
    pub(crate) async fn settled(&self, is_wanted: impl Fn(&str) -> bool) {
        for server in &self.members {
            if is_wanted(server.name()) {
                server.settled().await;
            }
        }
    }

    /// Whether `tool` is one of these servers'.
    pub(crate) fn owns(&self, tool: &Tool) -> bool {
        let toolset = tool.spec().toolset.as_deref();
        tool.name().starts_with("mcp__") && self.members.iter().any(|server| toolset == Some(server.name()))
    }

    /// Whether a server has this kind of list, or might once it is running.
    pub(crate) fn may_offer(&self, list: List) -> bool {
        self.members.iter().any(|server| server.running().is_none_or(|(link, _)| list.is_offered(&link)))
    }

    /// The running servers that have this kind of list, and are not hidden from the user who sees `tools`.
    pub(crate) fn providers(&self, list: List, tools: &Registry) -> Vec<Provider> {
        self.members.iter().filter_map(|server| Provider::new(server, list, tools)).collect()
    }

    pub(crate) fn status(&self) -> Vec<ServerStatus> {
        self.members.iter().map(|server| server.status()).collect()
    }
}
