//! The HTTP client under rmcp's streamable HTTP transport. It reads replies through `wire`, tells a request that never
//! left from one that may have run, and puts no URL or secret in an error, since rmcp logs them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use regex::Regex;
use reqwest::{Response, redirect};
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        DynamicTransportError, StreamableHttpClientTransport,
        common::{
            client_side_sse::{BoxedSseResponse, ExponentialBackoff},
            http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE},
        },
        streamable_http_client::{
            SseError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
            StreamableHttpPostResponse,
        },
    },
};
use tokio::sync::Notify;
use url::{Host, Url};

use super::{
    events,
    wire::{self, Expected, Incoming, Reply},
};
use crate::{sources::mcp::redact::Redactor, text::clip, tool::ToolError};

const TIME_TO_CONNECT: Duration = Duration::from_secs(15);
const MOST_REDIRECTS: usize = 5;
const MOST_REQUESTS_AT_ONCE: usize = 256;

pub(super) type HttpTransport = StreamableHttpClientTransport<Client>;
type Error = StreamableHttpError<Failure>;
type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("HTTP {0}{1}")]
    Status(StatusCode, String),
    /// The server answered the request itself by saying that the session is gone.
    #[error("the session has ended{0}")]
    Forgotten(String),
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    pub(super) fn is_bad_request(&self) -> bool {
        matches!(self, Self::Status(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _))
    }

    /// Whether the server certainly did not act on the request.
    pub(super) fn nothing_ran(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            Self::Status(status, _) => status.is_client_error() && *status != StatusCode::REQUEST_TIMEOUT,
            Self::Forgotten(_) | Self::Broken(_) => false,
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let kind = if error.is_connect() { Self::Unreachable } else { Self::Broken };
        kind(ToolError::from(error.without_url()).message)
    }
}

/// The failure behind one of rmcp's errors, if it is from here.
pub(super) fn failure(error: &DynamicTransportError) -> Option<&Failure> {
    if let Some(Error::Client(failure)) = error.error.downcast_ref() { Some(failure) } else { None }
}

pub(super) fn transport(
    url: &str,
    headers: &BTreeMap<String, String>,
    limit: usize,
    redactor: Arc<Redactor>,
    changed: Arc<Notify>,
) -> Result<HttpTransport, String> {
    let url = Url::parse(url).map_err(|error| format!("the URL is not valid: {error}"))?;
    let mut fixed = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value.trim())) else {
            return Err(format!("the header {name:?} has a character that HTTP does not allow"));
        };
        value.set_sensitive(true);
        fixed.insert(name, value);
    }
    // Another origin must not be handed the headers.
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |next| {
        let stays = next.url().origin() == origin && next.previous().len() <= MOST_REDIRECTS;
        if stays { next.follow() } else { next.stop() }
    });
    #[expect(deprecated, reason = "the alternative, aws-lc, is a far heavier build")]
    let provider = rustls::crypto::ring::default_provider();

    // This fails if the host has chosen a provider already, which then serves.
    _ = provider.install_default();
    let mut builder = reqwest::Client::builder().default_headers(fixed).redirect(redirects);
    if url.scheme() == "http" {
        // Loading the system's certificates is slow, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(&url) {
        builder = builder.no_proxy();
    }
    let http = builder.connect_timeout(TIME_TO_CONNECT).build().map_err(|error| Failure::from(error).to_string())?;

    // rmcp only hands the URL back to the client, so it need not know it.
    let mut config = StreamableHttpClientTransportConfig::with_uri("");
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(3);
    retries.base_duration = Duration::from_millis(250);
    (config.retry_config, config.max_concurrent_requests) = (Arc::new(retries), MOST_REQUESTS_AT_ONCE);
    let client = Client { http, url: url.as_str().into(), limit, redactor, changed, greeted: Arc::default() };
    Ok(HttpTransport::with_client(client, config))
}

/// A proxy's loopback is another machine's.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[derive(Clone)]
pub(super) struct Client {
    http: reqwest::Client,
    url: Arc<str>,
    limit: usize,
    redactor: Arc<Redactor>,
    changed: Arc<Notify>,
    greeted: Arc<OnceLock<()>>,
}

impl Client {
    async fn body(&self, mut response: Response) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > self.limit {
                return Err(Failure::Broken(wire::too_long(self.limit)));
            }
        }
        Ok(body)
    }

    /// Reads a response with an error status. rmcp sends the request again after `SessionExpired`, so that is never the
    /// verdict on an error with the request's id, which shows that the server took the request in.
    async fn refusal(
        &self,
        response: Response,
        sent: &ClientJsonRpcMessage,
        had_session: bool,
    ) -> Result<ServerJsonRpcMessage, Error> {
        let status = response.status();
        let mut body = self.body(response).await.unwrap_or_default();
        let text = self.redactor.text(&String::from_utf8_lossy(&body)).replace(char::is_control, " ");
        let detail = if text.trim().is_empty() { String::new() } else { format!(": {}", clip(text.trim(), 500)) };
        let is_bad_request = status == StatusCode::BAD_REQUEST;
        let is_gone = had_session && (status == StatusCode::NOT_FOUND || (is_bad_request && blames_session(&text)));
        match (sent, wire::read(&mut body)) {
            (JsonRpcMessage::Request(sent), Incoming::Reply(Some(id), reply @ Reply::Error(_))) if id == sent.id => {
                match Expected::of(&sent.request) {
                    _ if is_gone => Err(Error::Client(Failure::Forgotten(detail))),
                    expected @ Expected::ToolResult if is_bad_request => Ok(reply.into_message(id, expected)),
                    _ => Err(Error::Client(Failure::Status(status, detail))),
                }
            }
            _ if is_gone => Err(Error::SessionExpired),
            _ => Err(Error::Client(Failure::Status(status, detail))),
        }
    }
}

/// The specification asks for 404 when a session is gone. Many servers answer 400, with one of these as the whole of
/// the body or of a string in it.
fn blames_session(body: &str) -> bool {
    static WORDINGS: LazyLock<Regex> = LazyLock::new(|| {
        let session = "(mcp[- ])?session([- ]?id)?";
        let before =
            format!("(no valid|invalid|invalid or missing|invalid or expired|missing|unknown) {session}( provided)?");
        let after =
            format!("{session} (not found|(has )?expired)|server not initialized|no transport found for {session}");
        Regex::new(&format!(r#"(?i-u)(^|")\s*(bad request: )?({before}|{after})\.?\s*("|$)"#)).expect("a valid pattern")
    });
    WORDINGS.is_match(body)
}

/// An error of rmcp's own client, without its URL.
fn convert(error: StreamableHttpError<reqwest::Error>) -> Error {
    match error {
        StreamableHttpError::Client(error) => Error::Client(error.into()),
        StreamableHttpError::ServerDoesNotSupportSse => Error::ServerDoesNotSupportSse,
        StreamableHttpError::SessionExpired => Error::SessionExpired,
        other => Error::Client(Failure::Broken(other.to_string())),
    }
}

impl StreamableHttpClient for Client {
    type Error = Failure;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        let mut request = self.http.post(&*self.url).headers(headers.into_iter().collect()).json(&message);
        request = request.header(header::ACCEPT, format!("{JSON_MIME_TYPE}, {EVENT_STREAM_MIME_TYPE}"));
        if let Some(session) = &session {
            request = request.header(HEADER_SESSION_ID, &**session);
        }
        let response = request.send().await.map_err(|error| Error::Client(error.into()))?;
        if !response.status().is_success() {
            let reply = self.refusal(response, &message, session.is_some()).await?;
            return Ok(StreamableHttpPostResponse::Json(reply, None));
        }
        let JsonRpcMessage::Request(sent) = message else { return Ok(StreamableHttpPostResponse::Accepted) };
        // A new session means a server that has restarted, perhaps with other tools.
        if matches!(sent.request, ClientRequest::InitializeRequest(_)) && self.greeted.set(()).is_err() {
            self.changed.notify_one();
        }
        let text_of =
            |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let (session, expected) = (text_of(HEADER_SESSION_ID), Expected::of(&sent.request));
        if text_of("content-type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM_MIME_TYPE)) {
            return Ok(StreamableHttpPostResponse::Sse(events::read(response, sent.id, expected, self.limit), session));
        }
        let body = self.body(response).await.map_err(Error::Client)?;
        match wire::read_response(body, &sent.id, expected) {
            Some(reply @ (JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))) => {
                Ok(StreamableHttpPostResponse::Json(reply, session))
            }
            _ => Err(Error::Client(Failure::Broken("the response is not an MCP reply; check the URL".to_owned()))),
        }
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, Error> {
        let url = self.url.clone();
        let events = self.http.get_stream_with_max_sse_event_size(url, session, last_event, None, headers, self.limit);
        // The cause of a broken stream may quote the URL.
        let anonymous = |_| SseError::Body("the event stream broke".into());
        Ok(events.await.map_err(convert)?.map_err(anonymous).boxed())
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.http.delete_session(self.url.clone(), session, None, headers).await.map_err(convert)
    }
}
