//! The MCP server, which offers a runtime to clients as `run_code`, `tool_help` and any direct tools.

mod approval;
mod call;
mod client;
mod context;
mod detached;
mod execution;
mod handler;
mod handover;
mod http;
mod id;
mod listing;
mod mailbox;
mod marker;
mod printed;
mod progress;
mod question;
mod reply;
mod resources;
mod result;
mod run;
mod session_file;
mod share;
mod status;
mod stdio;
mod tenant;
mod user;

use std::{fmt, io, path::PathBuf, time::Duration};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use self::context::Shared;
pub use self::{
    http::{HttpGateway, HttpOptions},
    user::User,
};
use crate::{
    session::Runtime,
    sources::mcp::{ServerSet, Upstreams},
};

/// The official clients give up on a call after 60 s, whatever progress it reports.
const REPLY_WITHIN: Duration = Duration::from_secs(50);

/// An MCP server in front of a [`Runtime`]. Each client has a [`Session`](crate::Session) of its own.
/// Gateways whose runtimes have the same storage share their HTTP clients' sessions and runs.
///
/// When a call needs approval, the gateway asks the client's user instead of the runtime's approver.
///
/// ```no_run
/// # async fn example(servers: Vec<ptc_host::mcp::ServerConfig>) -> Result<(), Box<dyn std::error::Error>> {
/// use ptc_host::{CancellationToken, Registry, Runtime, mcp::{Gateway, Upstreams}};
///
/// let tools = Registry::new();
/// let upstreams = Upstreams::start(servers, &tools, Default::default());
/// let gateway = Gateway::new(Runtime::builder().tools(tools).build()?).upstreams(&upstreams);
/// gateway.serve_stdio(CancellationToken::new()).await?;
/// upstreams.shutdown().await;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Gateway {
    runtime: Runtime,
    servers: ServerSet,
    reply_within: Duration,
    session_folder: Option<PathBuf>,
}

impl Gateway {
    /// Offers the tools of `runtime`, in the way that its registry's mode says.
    pub fn new(runtime: Runtime) -> Self {
        Self { runtime, servers: ServerSet::default(), reply_within: REPLY_WITHIN, session_folder: None }
    }

    /// Tells the gateway which MCP servers provide the runtime's tools. Early requests then wait for servers that are
    /// starting, and the servers' progress reports and whole replies reach the client.
    #[must_use]
    pub fn upstreams(self, upstreams: &Upstreams) -> Self {
        Self { servers: upstreams.servers().clone(), ..self }
    }

    /// After this time a program answers with its output and account so far, and goes on. The model can then wait for
    /// it or stop it. Default: 50 s.
    #[must_use]
    pub fn reply_within(self, time: Duration) -> Self {
        // A longer time could overflow when it is added to an `Instant`.
        Self { reply_within: time.min(Duration::from_hours(365 * 24)), ..self }
    }

    /// Keeps the id of a stream's session in a file in `folder`. If the gateway dies, or stops during a program that
    /// writes, the next one with that folder and storage takes the session up, and tells its model what was written.
    #[must_use]
    pub fn session_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { session_folder: Some(folder.into()), ..self }
    }

    /// Serves one client on standard input and output, until it leaves or `stop` fires.
    ///
    /// Fails at once in a process that was started as an upstream of its own configuration.
    pub async fn serve_stdio(&self, stop: CancellationToken) -> io::Result<()> {
        let (input, output) = stdio::streams()?;
        self.serve_streams(input, output, stop).await
    }

    /// Serves one client on any pair of streams, a message to a line, until it leaves or `stop` fires.
    ///
    /// The end of `input` cancels the calls in progress.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        stop: CancellationToken,
    ) -> io::Result<()> {
        let shared = Shared::open(self.runtime.clone(), self.servers.clone(), self.reply_within, &stop)?;
        stdio::serve(input, output, &shared, self.session_folder.as_deref()).await
    }

    /// Serves streamable HTTP until `stop` fires.
    pub async fn serve_http(&self, options: HttpOptions, stop: CancellationToken) -> io::Result<()> {
        self.bind_http(options).await?.serve(stop).await
    }

    /// Binds the address without serving yet, so that a caller who asked for port 0 can learn the actual port.
    ///
    /// Fails for an address other than loopback unless there is a bearer token or a user.
    pub async fn bind_http(&self, options: HttpOptions) -> io::Result<HttpGateway> {
        HttpGateway::bind(self.runtime.clone(), self.servers.clone(), self.reply_within, options).await
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").finish_non_exhaustive()
    }
}
