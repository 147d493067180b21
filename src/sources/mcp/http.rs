//! The HTTP client under rmcp's streamable HTTP transport. It reads replies through `wire`, tells a request that never
//! left from one that may have run, and puts no URL or secret in an error, since rmcp logs them.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use http_body_util::BodyExt;
use regex::Regex;
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        StreamableHttpClientTransport,
        common::{
            client_side_sse::{BoxedSseResponse, ExponentialBackoff},
            http_header::{EVENT_STREAM_MIME_TYPE, HEADER_LAST_EVENT_ID, HEADER_SESSION_ID, JSON_MIME_TYPE},
        },
        streamable_http_client::{
            StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpPostResponse,
        },
    },
};
use tokio::{sync::Notify, time::timeout};

use super::{
    endpoint::{Endpoint, challenge},
    events,
    failure::{Error, Failure},
    redact::Redactor,
    server::Server,
    wire::{self, Expected, Incoming, RpcReply},
};
use crate::{
    http_client::Response,
    text::{clip, with_causes},
};

const MOST_REQUESTS_AT_ONCE: usize = 256;
const TIME_TO_RECOGNISE: Duration = Duration::from_secs(5);

pub(super) type HttpTransport = StreamableHttpClientTransport<Client>;
type Headers = HashMap<HeaderName, HeaderValue>;

pub(super) fn transport(server: &Server, changed: Arc<Notify>) -> Result<HttpTransport, String> {
    let endpoint = Endpoint::new(&server.config, server.tokens.clone(), changed.clone())?;
    // rmcp only hands the URL back to the client, so it gets an empty one and cannot log the real one.
    let mut config = StreamableHttpClientTransportConfig::with_uri("");
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(3);
    retries.base_duration = Duration::from_millis(250);
    (config.retry_config, config.max_concurrent_requests) = (Arc::new(retries), MOST_REQUESTS_AT_ONCE);
    let (limit, redactor) = (server.options.message_bytes(), server.redactor.clone());
    Ok(HttpTransport::with_client(Client { endpoint, limit, redactor, changed, initialized: Arc::default() }, config))
}

#[derive(Clone)]
pub(super) struct Client {
    endpoint: Endpoint,
    limit: usize,
    redactor: Arc<Redactor>,
    changed: Arc<Notify>,
    initialized: Arc<OnceLock<()>>,
}

impl Client {
    async fn send(
        &self,
        method: Method,
        headers: Headers,
        session: Option<&str>,
        body: Vec<u8>,
    ) -> Result<Response, Error> {
        let mut headers: HeaderMap = headers.into_iter().collect();
        if let Some(session) = session {
            headers.insert(HEADER_SESSION_ID, session.parse().map_err(broken)?);
        }
        self.endpoint.send(method, headers, body.into()).await.map_err(Error::Client)
    }

    /// Whether the URL is that of a server with the HTTP+SSE transport, which takes a GET there but no POST.
    async fn has_old_transport(&self) -> bool {
        let looking = async {
            let response = self.send(Method::GET, Headers::new(), None, Vec::new()).await.ok().filter(is_event_stream);
            Some(events::is_of_old_transport(response?).await)
        };
        timeout(TIME_TO_RECOGNISE, looking).await == Ok(Some(true))
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while let Some(frame) = response.frame().await {
            let frame = frame.map_err(|error| Failure::Broken(with_causes(&*error)))?;
            body.extend_from_slice(&frame.into_data().unwrap_or_default());
            if body.len() > self.limit {
                return Err(Failure::Broken(wire::too_long(self.limit)));
            }
        }
        Ok(body)
    }

    /// Reads a response with an error status. rmcp resends a request after `SessionExpired`. An error with the
    /// request's id shows that the server may have acted on it, so that error never becomes `SessionExpired`.
    async fn refusal(
        &self,
        response: Response,
        sent: &ClientJsonRpcMessage,
        had_session: bool,
    ) -> Result<ServerJsonRpcMessage, Error> {
        let (status, challenge) = (response.status(), challenge(&response));
        let mut body = self.body(response).await.unwrap_or_default();
        let text = self.redactor.text(&String::from_utf8_lossy(&body)).replace(char::is_control, " ");
        let detail = if text.trim().is_empty() { String::new() } else { format!(": {}", clip(text.trim(), 500)) };
        if let Some(failure) = self.endpoint.wants_login(status, challenge.as_deref(), &detail) {
            return Err(Error::Client(failure));
        }
        let is_bad_request = status == StatusCode::BAD_REQUEST;
        let is_gone = had_session && (status == StatusCode::NOT_FOUND || (is_bad_request && blames_session(&text)));
        match (sent, wire::read(&mut body)) {
            (JsonRpcMessage::Request(sent), Incoming::Reply(Some(id), reply @ RpcReply::Error(_))) if id == sent.id => {
                match Expected::of(&sent.request) {
                    _ if is_gone => Err(Error::Client(Failure::Forgotten(detail))),
                    expected @ Expected::ToolResult if is_bad_request => Ok(reply.into_message(id, expected)),
                    _ => Err(Error::Client(Failure::Status(status, detail))),
                }
            }
            _ if is_gone => Err(Error::SessionExpired),
            _ if matches!(status.as_u16(), 400 | 404 | 405)
                && is_initialize(sent)
                && self.has_old_transport().await =>
            {
                Err(Error::Client(Failure::OldTransport))
            }
            _ => Err(Error::Client(Failure::Status(status, detail))),
        }
    }
}

/// Whether an error body says that the session is gone. The specification asks for status 404, but many servers answer
/// 400 with one of these wordings, as the whole body or as a whole string in it.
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

fn is_initialize(message: &ClientJsonRpcMessage) -> bool {
    matches!(message, JsonRpcMessage::Request(sent) if matches!(sent.request, ClientRequest::InitializeRequest(_)))
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM_MIME_TYPE))
}

fn broken(error: impl ToString) -> Error {
    Error::Client(Failure::Broken(error.to_string()))
}

impl StreamableHttpClient for Client {
    type Error = Failure;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        mut headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON_MIME_TYPE));
        let body = serde_json::to_vec(&message).map_err(broken)?;
        let response = self.send(Method::POST, headers, session.as_deref(), body).await?;
        if !response.status().is_success() {
            let reply = self.refusal(response, &message, session.is_some()).await?;
            return Ok(StreamableHttpPostResponse::Json(reply, None));
        }
        // A second `initialize` means that the server has probably restarted, so its tools must be listed again.
        if is_initialize(&message) && self.initialized.set(()).is_err() {
            self.changed.notify_one();
        }
        let JsonRpcMessage::Request(sent) = message else { return Ok(StreamableHttpPostResponse::Accepted) };
        let text_of =
            |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let (session, expected) = (text_of(HEADER_SESSION_ID), Expected::of(&sent.request));
        // The header is gone if the body is being decoded.
        if let Some(coding) = text_of("content-encoding").filter(|it| ["br", "zstd", "compress"].contains(&&**it)) {
            return Err(broken(format!("the reply is compressed with {coding}; only gzip and deflate can be read")));
        }
        if is_event_stream(&response) {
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
        mut headers: Headers,
    ) -> Result<BoxedSseResponse, Error> {
        if let Some(id) = last_event {
            headers.insert(HEADER_LAST_EVENT_ID.parse().map_err(broken)?, id.parse().map_err(broken)?);
        }
        let response = self.send(Method::GET, headers, session.as_deref(), Vec::new()).await?;
        match response.status() {
            StatusCode::METHOD_NOT_ALLOWED => Err(Error::ServerDoesNotSupportSse),
            StatusCode::NOT_FOUND if session.is_some() => Err(Error::SessionExpired),
            status if !status.is_success() => Err(broken(format!("HTTP {status}"))),
            _ if is_event_stream(&response) => Ok(events::read_unchanged(response, self.limit)),
            _ => Err(broken("the response is not an event stream")),
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        let status = self.send(Method::DELETE, headers, Some(&session), Vec::new()).await?.status();
        let is_done = status.is_success() || status == StatusCode::METHOD_NOT_ALLOWED;
        if is_done { Ok(()) } else { Err(broken(format!("HTTP {status}"))) }
    }
}
