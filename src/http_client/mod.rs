//! An HTTP client for one URL.
//!
//! It is built on hyper rather than reqwest. Cargo turns features on for the whole binary, and each of reqwest's
//! choices for rustls makes `reqwest::Client::new()` or `rustls::ClientConfig::builder()` panic in some other crate.

mod connector;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper_util::{
    client::{legacy, proxy::matcher::Matcher},
    rt::{TokioExecutor, TokioTimer},
};
use percent_encoding::percent_decode_str;
use tower_http::decompression::{Decompression, DecompressionBody};
use tower_service::Service;
use url::{Host, Url};

use self::connector::{BoxError, Connector};

const MAX_REDIRECTS: usize = 5;
const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

pub(crate) type Response = http::Response<DecompressionBody<Incoming>>;

#[derive(Clone)]
pub(crate) struct HttpClient {
    client: legacy::Client<Connector, Full<Bytes>>,
    url: Url,
    /// Sent with each request that does not set the same header itself.
    headers: HeaderMap,
}

impl HttpClient {
    /// Makes a client that uses the proxy named in the environment. No error quotes `url`, which may hold a secret.
    pub(crate) fn new(mut url: Url, mut headers: HeaderMap) -> Result<Self, BoxError> {
        if !url.username().is_empty() || url.password().is_some() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login = BASE64_STANDARD.encode(percent_decode_str(&login).collect::<Vec<_>>());
            let mut value = HeaderValue::try_from(format!("Basic {login}"))?;
            value.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, value);
            let _ = (url.set_username(""), url.set_password(None));
        }
        let uri = Uri::try_from(url.as_str()).ok().filter(|_| matches!(url.scheme(), "http" | "https"));
        let uri = uri.ok_or("the URL is not a valid http or https URL")?;
        // Loopback URLs bypass the proxy, which would connect to its own machine instead of this one.
        let proxy = Matcher::from_env().intercept(&uri).filter(|_| !is_loopback(&url));
        // For HTTPS the connector sends the proxy's login, so that the server does not see it.
        if let Some(login) = proxy.as_ref().and_then(|proxy| proxy.basic_auth()).filter(|_| url.scheme() == "http") {
            headers.entry(header::PROXY_AUTHORIZATION).or_insert(login.clone());
        }
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
        // Compression is not asked for, since a proxy that compresses may hold events back. Some compress regardless.
        headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        let connector = Connector::new(&uri, proxy)?;
        let client = legacy::Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
        Ok(Self { client, url, headers })
    }

    /// Sends a request. Redirects are followed only within the URL's origin, so that no other server gets the headers.
    pub(crate) async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, legacy::Error> {
        let mut request = Request::new(Full::new(body));
        (*request.method_mut(), *request.headers_mut()) = (method, self.headers.clone());
        request.headers_mut().extend(headers);
        let (mut url, mut redirects) = (self.url.clone(), 0);
        loop {
            *request.uri_mut() = url.as_str().parse().unwrap_or_default();
            let response = Decompression::new(&self.client).call(request.clone()).await?;
            match redirect_target(&url, request.method(), &response) {
                Some(next) if next.origin() == url.origin() && redirects < MAX_REDIRECTS => url = next,
                _ => return Ok(response),
            }
            redirects += 1;
        }
    }
}

/// Where `response` says to repeat the same request. A redirect that would change the method is not followed.
fn redirect_target(url: &Url, method: &Method, response: &Response) -> Option<Url> {
    let keeps_method = match response.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => true,
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => method != Method::POST,
        status => status == StatusCode::SEE_OTHER && method == Method::GET,
    };
    url.join(response.headers().get(header::LOCATION).filter(|_| keeps_method)?.to_str().ok()?).ok()
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
