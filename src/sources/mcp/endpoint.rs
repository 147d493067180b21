//! Sends HTTP requests to one server, with its headers and the token of its login.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use hyper::body::Bytes;
use rmcp::transport::auth::WWWAuthenticateParams;
use tokio::sync::Notify;
use url::Url;

use super::{
    config::{ServerConfig, Transport},
    failure::Failure,
    login::tokens::{Missing, Tokens},
};
use crate::http_client::{HttpClient, Response};

/// How often a request that was refused as unauthorised is sent again. Each time it has a newer token, because another
/// process's renewal can revoke a token while it is on its way.
const MOST_RESENDS: usize = 2;

#[derive(Clone)]
pub(super) struct Endpoint {
    http: HttpClient,
    url: Url,
    tokens: Option<Arc<Tokens>>,
    /// Whether headers are configured, one of which may be a key.
    has_headers: bool,
    /// The id of the login that the last request used, or 0.
    login: Arc<AtomicU64>,
    /// Notified after a new login, since another account may have other tools.
    changed: Arc<Notify>,
}

impl Endpoint {
    pub(super) fn new(
        server: &ServerConfig,
        tokens: Option<Arc<Tokens>>,
        changed: Arc<Notify>,
    ) -> Result<Self, String> {
        let Transport::Http { url, headers } = &server.transport else { return Err("it has no URL".to_owned()) };
        let url = Url::parse(url).map_err(|error| format!("the URL is not valid: {error}"))?;
        let mut fixed = HeaderMap::new();
        for (name, value) in headers {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
                return Err(format!("the header {name:?} has a character that HTTP does not allow"));
            };
            value.set_sensitive(true);
            fixed.insert(name, value);
        }
        let http = HttpClient::new(url.clone(), fixed).map_err(|error| error.to_string())?;
        let login = Arc::new(tokens.as_ref().and_then(|tokens| tokens.login_id()).unwrap_or(0).into());
        Ok(Self { http, url, tokens, has_headers: !headers.is_empty(), login, changed })
    }

    /// Sends a request. It is sent again only after status 401, which says that the server has not acted on it.
    pub(super) async fn send(&self, method: Method, headers: HeaderMap, body: Bytes) -> Result<Response, Failure> {
        let Some(tokens) = &self.tokens else { return self.send_with(None, method, headers, body).await };
        if method == Method::DELETE {
            return self.send_with(tokens.unrenewed().as_deref(), method, headers, body).await;
        }
        let missing = |missing| match missing {
            Missing::Expired => Failure::Login(format!("the login has expired; {}", tokens.remedy(None))),
            Missing::Failed(reason) => Failure::Login(reason),
        };
        let (mut token, login) = tokens.current().await.map_err(missing)?.unzip();
        if login.is_some_and(|login| self.login.swap(login, Ordering::Relaxed) != login) {
            self.changed.notify_one();
        }
        for _ in 0..MOST_RESENDS {
            let response = self.send_with(token.as_deref(), method.clone(), headers.clone(), body.clone()).await?;
            if response.status() != StatusCode::UNAUTHORIZED {
                return Ok(response);
            }
            token = tokens.replace(token.as_deref(), challenge(&response)).await.map_err(missing)?;
            if token.is_none() {
                return Ok(response);
            }
        }
        self.send_with(token.as_deref(), method, headers, body).await
    }

    async fn send_with(
        &self,
        token: Option<&str>,
        method: Method,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, Failure> {
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(token) = token {
            let value = HeaderValue::try_from(format!("Bearer {token}"));
            let mut value = value.map_err(|_| Failure::Login("the login's token is not valid in HTTP".to_owned()))?;
            value.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, value);
        }
        Ok(self.http.send(method, headers, body).await?)
    }

    /// The failure for a refusal that a login may mend. `detail` is the server's own explanation.
    pub(super) fn wants_login(&self, status: StatusCode, challenge: Option<&str>, detail: &str) -> Option<Failure> {
        let tokens = self.tokens.as_ref()?;
        let asked = WWWAuthenticateParams::parse(challenge.unwrap_or_default(), &self.url);
        let remedy = || tokens.remedy(None);
        Some(Failure::Login(match status {
            StatusCode::FORBIDDEN if asked.is_insufficient_scope() => {
                format!("the login lacks a scope; {}", tokens.remedy(asked.scope.as_deref()))
            }
            StatusCode::UNAUTHORIZED if tokens.login_id().is_some() => {
                format!("the server refuses the login (HTTP {status}{detail}); {}", remedy())
            }
            StatusCode::UNAUTHORIZED if self.has_headers || challenge.is_none() => {
                format!("HTTP {status}{detail}; if the server uses OAuth, {}", remedy())
            }
            StatusCode::UNAUTHORIZED => format!("a login is needed; {}", remedy()),
            _ => return None,
        }))
    }
}

/// The response's `WWW-Authenticate` headers, as one.
pub(super) fn challenge(response: &Response) -> Option<String> {
    let values = response.headers().get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    Some(values.collect::<Vec<_>>().join(", ")).filter(|challenge| !challenge.is_empty())
}
