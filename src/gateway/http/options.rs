//! Where the gateway serves HTTP, and whom it admits.

use std::{collections::HashSet, fmt, net::SocketAddr, time::Duration};

use http::{HeaderName, HeaderValue, Method, header};
use rmcp::transport::{StreamableHttpServerConfig, common::http_header::HEADER_SESSION_ID};
use tower_http::cors::{AllowHeaders, CorsLayer};
use url::Url;

use crate::gateway::{context::REQUEST_BYTES, user::User};

const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// The address on which the gateway serves HTTP, and which requests it accepts.
#[derive(Clone)]
#[non_exhaustive]
pub struct HttpOptions {
    /// The address to bind. Port 0 takes any free one.
    pub address: SocketAddr,
    /// A token that admits a request to all tools, sent as `Authorization: Bearer …`.
    pub bearer_token: Option<String>,
    /// The users, each with a token of their own. If there is a user or a `bearer_token`, every request needs a token.
    /// There must be one unless the address is loopback.
    pub users: Vec<User>,
    /// `Host` values to accept besides the bound address and loopback's names, such as that of a reverse proxy. If the
    /// list is empty and the address is not loopback, any `Host` is accepted, and the tokens guard access.
    pub allowed_hosts: Vec<String>,
    /// The origins of web pages that may use the gateway, such as `http://localhost:6274`.
    pub allowed_origins: Vec<String>,
    /// The largest request body. Default: 16 MiB.
    pub request_bytes: usize,
    /// The time for a request's headers to arrive, and again for its body. An idle connection is closed after this
    /// time too. Default: 30 s.
    pub request_timeout: Duration,
}

impl HttpOptions {
    /// Options for `address`, with no tokens and no extra hosts or origins.
    pub fn new(address: SocketAddr) -> Self {
        let (bearer_token, users, allowed_hosts, allowed_origins) = Default::default();
        let (request_bytes, request_timeout) = (REQUEST_BYTES, Duration::from_secs(30));
        Self { address, bearer_token, users, allowed_hosts, allowed_origins, request_bytes, request_timeout }
    }

    fn is_local(&self) -> bool {
        self.address.ip().to_canonical().is_loopback()
    }

    /// Refuses options that are unsafe or could not work, and trims the tokens.
    pub(super) fn check(&mut self) -> Result<(), String> {
        let (mut names, mut tokens) = (HashSet::new(), HashSet::new());
        let mut check_token = |token: &mut String, label: &str| {
            // A token that was read from a file often ends in a newline.
            *token = token.trim().to_owned();
            if token.is_empty() {
                return Err(format!("{label} is empty"));
            }
            if tokens.insert(token.clone()) { Ok(()) } else { Err(format!("{label} is also someone else's")) }
        };
        self.bearer_token.iter_mut().try_for_each(|token| check_token(token, "the bearer token"))?;
        for User { name, token, .. } in &mut self.users {
            User::check_name(name)?;
            check_token(token, &format!("the token of the user {name}"))?;
            if !names.insert(name.clone()) {
                return Err(format!("two users are named {name}"));
            }
        }
        if tokens.is_empty() && !self.is_local() {
            return Err(format!("{} is not loopback, so it needs a bearer token", self.address));
        }
        match self.allowed_origins.iter().find(|origin| parse_origin(origin).is_none()) {
            Some(origin) => Err(format!("{origin:?} is not an origin such as http://localhost:6274")),
            None => Ok(()),
        }
    }

    fn origins(&self) -> impl Iterator<Item = Url> {
        self.allowed_origins.iter().filter_map(|origin| parse_origin(origin))
    }

    /// What a browser must be told before it lets a page of another origin use the gateway.
    pub(super) fn cors(&self) -> CorsLayer {
        let as_sent = |url: Url| HeaderValue::from_str(&format!("{}://{}", url.scheme(), url.authority())).ok();
        let session = HeaderName::try_from(HEADER_SESSION_ID).expect("a header's name");
        CorsLayer::new()
            .allow_origin(self.origins().filter_map(as_sent).collect::<Vec<_>>())
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .allow_private_network(true)
            .expose_headers([session, header::WWW_AUTHENTICATE])
            .max_age(Duration::from_secs(600))
    }

    pub(super) fn protocol_config(&self) -> StreamableHttpServerConfig {
        let port = self.address.port();
        let own = LOOPBACK_NAMES.iter().map(|name| format!("{name}:{port}")).chain([self.address.to_string()]);
        // rmcp takes an origin without a port to mean any port.
        let with_port = |url: Url| {
            let port = url.port_or_known_default().map(|port| format!(":{port}")).unwrap_or_default();
            format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default())
        };
        let origins = own.map(|authority| format!("http://{authority}")).chain(self.origins().map(with_port));
        let config = StreamableHttpServerConfig::default()
            .with_allowed_origins(origins)
            .with_max_request_body_bytes(self.request_bytes)
            .with_json_response(true)
            .with_sse_retry(None);
        if !self.is_local() && self.allowed_hosts.is_empty() {
            return config.disable_allowed_hosts();
        }
        // Loopback's names are allowed with any port, since a tunnel changes the port.
        let names = LOOPBACK_NAMES.map(str::to_owned).into_iter().chain([self.address.to_string()]);
        config.with_allowed_hosts(names.chain(self.allowed_hosts.clone()))
    }
}

fn parse_origin(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| url.has_host() && !text.contains(['*', '@']))
}

impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpOptions").field("address", &self.address).finish_non_exhaustive()
    }
}
