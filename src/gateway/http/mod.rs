//! Serves streamable HTTP.

mod endpoint;
mod exchange;
mod options;
mod sessions;

use std::{io, net::SocketAddr, time::Duration};

use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, time::sleep};
use tokio_util::sync::CancellationToken;

pub use self::options::HttpOptions;
use super::context::Shared;
use crate::{session::Runtime, sources::mcp::ServerSet};

/// How long a gateway that is stopping waits for clients to take their answers, once its runs have ended.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

/// A [`Gateway`](crate::mcp::Gateway) that has bound its address.
#[derive(Debug)]
pub struct HttpGateway {
    runtime: Runtime,
    servers: ServerSet,
    reply_within: Duration,
    listener: TcpListener,
    options: HttpOptions,
}

impl HttpGateway {
    pub(super) async fn bind(
        runtime: Runtime,
        servers: ServerSet,
        reply_within: Duration,
        mut options: HttpOptions,
    ) -> io::Result<Self> {
        options.check().map_err(|message| io::Error::new(io::ErrorKind::InvalidInput, message))?;
        let address = options.address;
        let listener = TcpListener::bind(address).await;
        let listener =
            listener.map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))?;
        options.address = listener.local_addr()?;
        Ok(Self { runtime, servers, reply_within, listener, options })
    }

    /// The bound address.
    pub fn address(&self) -> SocketAddr {
        self.options.address
    }

    /// The endpoint to give a client.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.address(), endpoint::PATH)
    }

    /// Serves until `stop` fires. The runs in progress are then cancelled, and their requests answered.
    pub async fn serve(self, stop: CancellationToken) -> io::Result<()> {
        let Self { runtime, servers, reply_within, mut listener, options } = self;
        let shared = Shared::open(runtime, servers, reply_within, &stop)?;
        let closed = CancellationToken::new();
        let _stop_if_dropped = (shared.stop.clone().drop_guard(), closed.clone().drop_guard());
        let service = TowerToHyperService::new(endpoint::router(&shared, &options, &closed));
        let (mut http, connections) = (http1::Builder::new(), GracefulShutdown::new());
        http.timer(TokioTimer::new()).header_read_timeout(options.request_timeout);

        // axum's `accept` outlasts errors, such as a shortage of descriptors.
        while let Some((stream, _)) = shared.stop.run_until_cancelled(Listener::accept(&mut listener)).await {
            // Without `TCP_NODELAY`, the second small write of a reply waits 40 ms for an acknowledgement.
            _ = stream.set_nodelay(true);
            let connection = connections.watch(http.serve_connection(TokioIo::new(stream), service.clone()));
            tokio::spawn(closed.clone().run_until_cancelled_owned(connection));
        }
        drop(listener);
        let out_of_time = async {
            shared.close().await;
            sleep(TIME_TO_ANSWER).await;
        };
        tokio::select! {
            () = connections.shutdown() => shared.close().await,
            () = out_of_time => {}
        }
        Ok(())
    }
}
