//! Serves streamable HTTP, after checking each request's token and size.

use std::{fmt, io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::any,
    serve::ListenerExt,
};
use http::{HeaderMap, StatusCode, header};
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService, common::http_header::HEADER_SESSION_ID,
    streamable_http_server::session::local::LocalSessionManager,
};
use subtle::ConstantTimeEq;
use tokio::{net::TcpListener, sync::Semaphore, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{
    approval::Tickets,
    context::{REQUEST_BYTES, Shared},
    handler::Handler,
};
use crate::{
    session::Runtime,
    sources::mcp::{ServerSet, surrogates},
    text::byte_size,
};

const PATH: &str = "/mcp";
const TIME_TO_SEND_BODY: Duration = Duration::from_secs(30);
const MOST_BODIES_AT_ONCE: usize = 64;
const MOST_SESSIONS: usize = 4096;
/// A session ends this long after its client last had a request or a stream open.
const SESSION_IDLE: Duration = Duration::from_secs(60 * 60);
const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// The address on which the gateway serves HTTP, and which requests it accepts.
#[derive(Clone)]
#[non_exhaustive]
pub struct HttpOptions {
    /// The address to bind. Port 0 takes any free one.
    pub address: SocketAddr,
    /// What every request must send as `Authorization: Bearer …`. Required unless the address is loopback.
    pub bearer_token: Option<String>,
    /// `Host` values to accept besides the bound address and loopback's names, such as that of a reverse proxy. If the
    /// list is empty and the address is not loopback, any `Host` is accepted, and the bearer token guards access.
    pub allowed_hosts: Vec<String>,
    /// `Origin` values to accept beside the gateway's own, such as `http://localhost:6274`.
    pub allowed_origins: Vec<String>,
    /// The largest request body. Default: 16 MiB.
    pub request_bytes: usize,
}

impl HttpOptions {
    /// Options for `address`, with no bearer token and no extra hosts or origins.
    pub fn new(address: SocketAddr) -> Self {
        let (allowed_hosts, allowed_origins) = Default::default();
        Self { address, bearer_token: None, allowed_hosts, allowed_origins, request_bytes: REQUEST_BYTES }
    }

    fn is_local(&self) -> bool {
        self.address.ip().to_canonical().is_loopback()
    }

    fn protocol_config(&self, stop: CancellationToken) -> StreamableHttpServerConfig {
        let port = self.address.port();
        let own = || LOOPBACK_NAMES.iter().map(|name| format!("{name}:{port}")).chain([self.address.to_string()]);
        let origins = own().map(|authority| format!("http://{authority}")).chain(self.allowed_origins.clone());
        let config = StreamableHttpServerConfig::default()
            .with_allowed_origins(origins)
            .with_max_request_body_bytes(self.request_bytes)
            .with_json_response(true)
            .with_cancellation_token(stop);
        if !self.is_local() && self.allowed_hosts.is_empty() {
            return config.disable_allowed_hosts();
        }
        // Loopback's names are allowed with any port, since a tunnel changes the port.
        let names = LOOPBACK_NAMES.map(str::to_owned).into_iter().chain([self.address.to_string()]);
        config.with_allowed_hosts(names.chain(self.allowed_hosts.clone()))
    }
}

impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpOptions").field("address", &self.address).finish_non_exhaustive()
    }
}

/// A [`Gateway`](crate::mcp::Gateway) that has bound its address.
#[derive(Debug)]
pub struct HttpGateway {
    runtime: Runtime,
    servers: ServerSet,
    listener: TcpListener,
    options: HttpOptions,
}

impl HttpGateway {
    pub(super) async fn bind(runtime: Runtime, servers: ServerSet, mut options: HttpOptions) -> io::Result<Self> {
        let address = options.address;
        let invalid = |message: String| Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        // Trim the token, because one that was read from a file often ends in a newline.
        options.bearer_token = options.bearer_token.map(|token| token.trim().to_owned());
        match &options.bearer_token {
            Some(token) if token.is_empty() => return invalid("the bearer token is empty".to_owned()),
            None if !options.is_local() => {
                return invalid(format!("{address} is not loopback, so it needs a bearer token"));
            }
            _ => {}
        }
        let listener = TcpListener::bind(address).await;
        let listener =
            listener.map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {address}: {error}")))?;
        options.address = listener.local_addr()?;
        Ok(Self { runtime, servers, listener, options })
    }

    /// The bound address.
    pub fn address(&self) -> SocketAddr {
        self.options.address
    }

    /// The endpoint to give a client.
    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address())
    }

    /// Serves until `stop` fires.
    pub async fn serve(self, stop: CancellationToken) -> io::Result<()> {
        let Self { runtime, servers, listener, options } = self;
        let shared = Shared::open(runtime, servers, &stop)?;
        let _stop_if_dropped = shared.stop.clone().drop_guard();
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE);
        let (sessions, for_clients, tickets) = (Arc::new(sessions), shared.clone(), Arc::new(Tickets::default()));
        let new_client = move || Ok(Handler::new(for_clients.clone(), tickets.clone()));
        let protocol =
            StreamableHttpService::new(new_client, sessions.clone(), options.protocol_config(shared.stop.clone()));
        let service = Arc::new(Service { options, sessions, protocol, bodies: Semaphore::new(MOST_BODIES_AT_ONCE) });
        let router = Router::new().route(PATH, any(answer)).route("/", any(answer)).with_state(service);

        // Without `TCP_NODELAY`, the second small write of a reply waits 40 ms for an acknowledgement.
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let serving = axum::serve(listener, router).with_graceful_shutdown(shared.stop.clone().cancelled_owned());
        let served = shared.stop.run_until_cancelled(serving.into_future()).await;
        shared.close().await;
        served.unwrap_or(Ok(()))
    }
}

struct Service {
    options: HttpOptions,
    sessions: Arc<LocalSessionManager>,
    /// rmcp's service, which handles MCP messages and checks the `Host` and `Origin` headers.
    protocol: StreamableHttpService<Handler, LocalSessionManager>,
    bodies: Semaphore,
}

impl Service {
    fn is_authorized(&self, headers: &HeaderMap) -> bool {
        let Some(expected) = &self.options.bearer_token else { return true };
        let sent = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        sent.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && token.trim().as_bytes().ct_eq(expected.as_bytes()).into()
        })
    }

    async fn read(&self, body: Body) -> Result<Body, (StatusCode, String)> {
        let limit = self.options.request_bytes;
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("A request may have at most {}.", byte_size(limit)));
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let _turn = self.bodies.acquire().await;
        match timeout(TIME_TO_SEND_BODY, axum::body::to_bytes(body, limit)).await {
            Ok(bytes) => {
                let mut bytes = Vec::from(bytes.map_err(|_| too_large())?);
                surrogates::replace_lone(&mut bytes);
                Ok(bytes.into())
            }
            Err(_) => Err((StatusCode::REQUEST_TIMEOUT, "The request did not arrive in time.".to_owned())),
        }
    }
}

async fn answer(State(service): State<Arc<Service>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if !service.is_authorized(&head.headers) {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, "The bearer token is missing or wrong.").into_response();
    }
    if !head.headers.contains_key(HEADER_SESSION_ID) && service.sessions.sessions.read().await.len() >= MOST_SESSIONS {
        return (StatusCode::SERVICE_UNAVAILABLE, "There are too many sessions.").into_response();
    }
    match service.read(body).await {
        Ok(body) => service.protocol.handle(Request::from_parts(head, body)).await.into_response(),
        Err(refusal) => refusal.into_response(),
    }
}
