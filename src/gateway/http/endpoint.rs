//! Finds a request's user by its token, reads its body, and hands it to rmcp.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use rmcp::transport::StreamableHttpService;
use subtle::ConstantTimeEq;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{options::HttpOptions, sessions::Sessions};
use crate::{
    gateway::{context::Shared, handler::Handler, mailbox::briefly, tenant::Tenant},
    sources::mcp::surrogates,
    text::byte_size,
};

pub(super) const PATH: &str = "/mcp";
const MOST_BODIES_AT_ONCE: usize = 64;

/// What serves the requests of one user.
struct Endpoint {
    /// `None` if the gateway asks for no token.
    token: Option<String>,
    /// rmcp's service, which handles MCP messages and checks the `Host` and `Origin` headers.
    protocol: StreamableHttpService<Handler, Sessions>,
    bodies: Semaphore,
    request_bytes: usize,
    request_timeout: Duration,
}

/// `closed` fires when requests may no longer be answered.
pub(super) fn router(shared: &Arc<Shared>, options: &HttpOptions, closed: &CancellationToken) -> Router {
    let mut users: Vec<_> = options.users.iter().map(|user| (Some(user.token.clone()), Some(user.clone()))).collect();
    if options.bearer_token.is_some() || users.is_empty() {
        users.push((options.bearer_token.clone(), None));
    }
    let has_neighbours = users.len() > 1;
    let endpoint = |(token, user)| {
        let tenant = Tenant::new(shared, user, has_neighbours);
        let sessions = Arc::new(Sessions::new(tenant.clone()));
        let config = options.protocol_config().with_cancellation_token(closed.clone());
        Endpoint {
            token,
            protocol: StreamableHttpService::new(
                move || Ok(Handler::new(tenant.clone(), None, None)),
                sessions,
                config,
            ),
            bodies: Semaphore::new(MOST_BODIES_AT_ONCE),
            request_bytes: options.request_bytes,
            request_timeout: options.request_timeout,
        }
    };
    let endpoints: Arc<[Endpoint]> = users.into_iter().map(endpoint).collect();
    let probe = shared.mailboxes.open("mcp-health".to_owned());
    let health = async move || match briefly(probe.read("")).await {
        Some(Ok(_)) => (StatusCode::OK, "ok"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "storage failed"),
    };
    let router = Router::new().route(PATH, any(answer)).route("/", any(answer)).route("/health", get(health));
    router.layer(options.cors()).with_state(endpoints)
}

async fn answer(State(endpoints): State<Arc<[Endpoint]>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Some(endpoint) = endpoints.iter().find(|endpoint| endpoint.admits(&head.headers)) else {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, "The bearer token is missing or wrong.").into_response();
    };
    match endpoint.read(body).await {
        Ok(body) => endpoint.protocol.handle(Request::from_parts(head, body)).await.into_response(),
        Err(refusal) => refusal.into_response(),
    }
}

impl Endpoint {
    fn admits(&self, headers: &HeaderMap) -> bool {
        let Some(expected) = &self.token else { return true };
        let sent = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        sent.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && token.trim().as_bytes().ct_eq(expected.as_bytes()).into()
        })
    }

    async fn read(&self, body: Body) -> Result<Body, (StatusCode, String)> {
        let limit = self.request_bytes;
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("A request may have at most {}.", byte_size(limit)));
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let _turn = self.bodies.acquire().await;
        match timeout(self.request_timeout, Limited::new(body, limit).collect()).await {
            Ok(Ok(body)) => {
                let mut bytes = Vec::from(body.to_bytes());
                surrogates::replace_lone(&mut bytes);
                Ok(bytes.into())
            }
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(error)) => Err((StatusCode::BAD_REQUEST, format!("The request's body cannot be read: {error}"))),
            Err(_) => Err((StatusCode::REQUEST_TIMEOUT, "The request did not arrive in time.".to_owned())),
        }
    }
}
