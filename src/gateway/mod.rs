//! The server half: a runtime offered to MCP clients as `run_code`, `tool_help` and any direct tools.

mod approval;
mod client;
mod http;
mod listing;
mod progress;
mod result;
mod run;
mod stdio;

use std::{fmt, io, sync::Arc};

use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::Instant,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::http::{HttpGateway, HttpOptions};
use self::{approval::Parked, client::Client};
use crate::{
    session::Runtime,
    sources::mcp::{Roster, Upstreams, nesting::LISTS_ITSELF},
};

/// An MCP server in front of a [`Runtime`]. Each client has a [`Session`](crate::Session) of its own.
///
/// A call that the policy leaves to an approver is put to the client's user, in place of the runtime's approver.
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
    roster: Roster,
}

impl Gateway {
    /// Offers the tools of `runtime`, in the way that its registry's mode says.
    pub fn new(runtime: Runtime) -> Self {
        Self { runtime, roster: Roster::default() }
    }

    /// Names the servers behind the runtime's tools, so that early requests wait for those that are starting, and their
    /// progress and whole results reach the client.
    #[must_use]
    pub fn upstreams(self, upstreams: &Upstreams) -> Self {
        Self { roster: upstreams.roster().clone(), ..self }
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
        let shared = self.open(&stop)?;
        let served = stdio::serve(Client::new(shared.clone()), input, output, &shared, stop.child_token()).await;
        shared.close().await;
        served
    }

    /// Serves streamable HTTP until `stop` fires.
    pub async fn serve_http(&self, options: HttpOptions, stop: CancellationToken) -> io::Result<()> {
        self.bind_http(options).await?.serve(stop).await
    }

    /// Binds the address without serving yet, which tells the port when any will do.
    ///
    /// Fails for an address other than loopback unless there is a bearer token.
    pub async fn bind_http(&self, options: HttpOptions) -> io::Result<HttpGateway> {
        HttpGateway::bind(self.clone(), options).await
    }

    fn open(&self, stop: &CancellationToken) -> io::Result<Arc<Shared>> {
        if self.roster.repeats_ancestor {
            return Err(io::Error::other(LISTS_ITSELF));
        }
        Ok(Arc::new(Shared {
            runtime: self.runtime.clone(),
            roster: self.roster.clone(),
            opened: Instant::now(),
            stop: stop.child_token(),
            runs: TaskTracker::new(),
            parked: Parked::default(),
        }))
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").finish_non_exhaustive()
    }
}

/// What all clients of one listener have in common.
struct Shared {
    runtime: Runtime,
    roster: Roster,
    opened: Instant,
    stop: CancellationToken,
    runs: TaskTracker,
    parked: Parked,
}

impl Shared {
    /// Cancels what is running and waits for it, so that the cancellations are upstream before the servers close.
    async fn close(&self) {
        self.stop.cancel();
        self.runs.close();
        self.runs.wait().await;
    }
}
