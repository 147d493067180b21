//! The gateway over HTTP, on loopback.

use ptc_host::{
    CancellationToken, Mode, Registry, Runtime,
    mcp::{Gateway, HttpOptions, UpstreamOptions, Upstreams},
};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};

use super::{
    fixture::{Host, assert_has, remote},
    gateway::{greeting, guarded, program, text},
};

pub(super) fn loopback() -> HttpOptions {
    HttpOptions::new("127.0.0.1:0".parse().unwrap())
}

/// A gateway's URL, and the headers that go with each request to it.
#[derive(Clone)]
pub(super) struct Endpoint(String, Vec<(&'static str, String)>);

impl Endpoint {
    async fn serve(options: HttpOptions) -> Self {
        Self::of(&Gateway::new(guarded()), options, CancellationToken::new()).await
    }

    pub(super) async fn of(gateway: &Gateway, options: HttpOptions, stop: CancellationToken) -> Self {
        let bound = gateway.bind_http(options).await.unwrap();
        let url = bound.url();
        tokio::spawn(bound.serve(stop));
        Self(url, Vec::new())
    }

    pub(super) fn with(&self, header: &'static str, value: &str) -> Self {
        Self(self.0.clone(), [&self.1[..], &[(header, value.to_owned())]].concat())
    }

    pub(super) fn request(&self, method: Method) -> RequestBuilder {
        #[expect(deprecated, reason = "it is the provider that the crate builds")]
        let provider = rustls::crypto::ring::default_provider();
        _ = provider.install_default();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = client.request(method, &self.0).header("accept", "application/json, text/event-stream");
        self.1.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub(super) async fn send(&self, mut message: Value) -> Response {
        message["jsonrpc"] = "2.0".into();
        self.request(Method::POST).json(&message).send().await.unwrap()
    }

    pub(super) async fn post(&self, headers: &[(&'static str, &str)], method: &str, params: Value) -> Response {
        let endpoint = headers.iter().fold(self.clone(), |endpoint, &(name, value)| endpoint.with(name, value));
        endpoint.send(json!({ "id": fastrand::u32(..), "method": method, "params": params })).await
    }

    async fn greet(&self, headers: &[(&'static str, &str)]) -> Response {
        self.post(headers, "initialize", greeting(json!({}))).await
    }

    /// Opens a session, and gives its id.
    pub(super) async fn open(&self) -> String {
        let response = self.post(&[], "initialize", greeting(json!({ "elicitation": {} }))).await;
        response.headers()["mcp-session-id"].to_str().unwrap().to_owned()
    }

    /// A request of protocol 2026-07-28, which has no session.
    pub(super) async fn stateless(&self, method: &str, mut params: Value) -> Value {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
        });
        let headers = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", method), ("mcp-name", "run_code")];
        message(self.post(&headers, method, params).await).await
    }

    /// Sends `start` on a connection of its own, and gives all that comes back before the gateway closes it.
    async fn raw(&self, start: &str) -> String {
        let mut stream = TcpStream::connect(self.0.split('/').nth(2).unwrap()).await.unwrap();
        stream.write_all(start.as_bytes()).await.unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        reply
    }
}

/// The last message of a response, as JSON or as events.
pub(super) async fn message(response: Response) -> Value {
    let body = response.text().await.unwrap();
    body.lines().rev().find_map(|line| line.trim_start_matches("data:").parse().ok()).expect(&body)
}

#[tokio::test]
async fn each_session_has_its_own_state() {
    let endpoint = Endpoint::serve(loopback()).await;
    let run = async |session: &str, code: &str| {
        let response = endpoint.post(&[("mcp-session-id", session)], "tools/call", program(code)).await;
        text(&message(response).await).to_owned()
    };
    let (first, second) = (endpoint.open().await, endpoint.open().await);
    run(&first, "store('who', 'first')").await;
    assert_has(run(&second, "return load('who') ?? 'nobody'").await, "nobody");
    assert_eq!(run(&first, "return load('who') ?? 'nobody'").await, "first");
}

#[tokio::test]
async fn a_request_that_is_slow_or_broken_is_ended_with_the_right_status() {
    let mut options = loopback();
    (options.request_timeout, options.request_bytes) = (std::time::Duration::from_millis(500), 8);
    let endpoint = Endpoint::serve(options).await;
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n";
    assert_eq!(endpoint.raw("").await, "");
    assert_eq!(endpoint.raw(head).await, "");
    assert_has(endpoint.raw(&format!("{head}content-length: 5\r\n\r\n{{")).await, " 408 ");
    let chunked = format!("{head}transfer-encoding: chunked\r\n\r\n");
    assert_has(endpoint.raw(&format!("{chunked}not a size\r\n")).await, " 400 ");
    assert_has(endpoint.raw(&format!("{chunked}9\r\n123456789\r\n0\r\n\r\n")).await, " 413 ");
    assert_has(endpoint.raw("GET /health HTTP/1.1\r\nhost: any\r\nconnection: close\r\n\r\n").await, " 200 ");
}

#[tokio::test]
async fn a_preflight_needs_no_token_and_admits_only_the_allowed_origins() {
    let mut options = loopback();
    (options.bearer_token, options.allowed_origins) = (Some("sesame".into()), vec!["https://App.example/".into()]);
    let endpoint = Endpoint::serve(options.clone()).await;
    for (origin, is_allowed) in [("https://app.example", true), ("https://app.example:8443", false)] {
        let page = endpoint.with("origin", origin);
        let preflight = page.request(Method::OPTIONS).header("access-control-request-method", "POST");
        assert_eq!(preflight.send().await.unwrap().headers().contains_key("access-control-allow-origin"), is_allowed);
        assert_eq!(page.greet(&[("authorization", "Bearer sesame")]).await.status().is_success(), is_allowed);
    }
    options.allowed_origins = vec!["*".into()];
    assert_has(Gateway::new(guarded()).bind_http(options).await.unwrap_err(), "is not an origin");
}

#[tokio::test]
async fn a_sessions_stream_announces_changes_and_ends_with_the_session() {
    let runtime = guarded();
    let endpoint = Endpoint::of(&Gateway::new(runtime.clone()), loopback(), CancellationToken::new()).await;
    let session = endpoint.with("mcp-session-id", &endpoint.open().await);
    let mut stream = session.request(Method::GET).send().await.unwrap();
    runtime.tools().remove("erase");
    while !String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap()).contains("tools/list_changed") {}
    session.request(Method::DELETE).send().await.unwrap().error_for_status().unwrap();
    stream.text().await.unwrap();
}

#[tokio::test]
async fn without_a_session_an_approval_takes_a_second_request_with_a_ticket_that_works_once() {
    let endpoint = Endpoint::serve(loopback()).await;
    let mut params = program("await tools.erase({}); return 'erased'");
    let asked = endpoint.stateless("tools/call", params.clone()).await["result"].take();
    let (key, question) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(question["params"]["message"], "Allow erase?\n\nIt has no arguments.");

    params["requestState"] = asked["requestState"].clone();
    params["inputResponses"] = json!({ key: { "action": "accept" } });
    assert_has(text(&endpoint.stateless("tools/call", params.clone()).await), "erased");
    assert_eq!(endpoint.stateless("tools/call", params).await["error"]["code"], -32602);
}

#[tokio::test]
async fn a_foreign_host_or_origin_and_an_oversized_body_are_refused() {
    let mut options = loopback();
    options.request_bytes = 1024;
    options.allowed_origins.push("http://localhost:6274".to_owned());
    let endpoint = Endpoint::serve(options).await;
    for (header, status) in [
        (("host", "example.com"), StatusCode::FORBIDDEN),
        (("origin", "http://example.com"), StatusCode::FORBIDDEN),
        (("origin", "http://localhost:1"), StatusCode::FORBIDDEN),
        (("origin", "null"), StatusCode::FORBIDDEN),
        (("origin", "http://localhost:6274"), StatusCode::OK),
        (("host", "localhost"), StatusCode::OK),
    ] {
        assert_eq!(endpoint.greet(&[header]).await.status(), status, "{header:?}");
    }
    let oversized = endpoint.post(&[], "tools/call", program(&"1;".repeat(1024))).await;
    assert_eq!(oversized.status(), StatusCode::PAYLOAD_TOO_LARGE);
}

#[tokio::test]
async fn a_token_is_checked_and_is_required_beyond_loopback() {
    let open = Gateway::new(guarded()).bind_http(HttpOptions::new("0.0.0.0:0".parse().unwrap())).await;
    assert_has(open.unwrap_err(), "needs a bearer token");

    let mut options = loopback();
    options.bearer_token = Some("sesame\n".to_owned());
    let endpoint = Endpoint::serve(options).await;
    assert_eq!(endpoint.greet(&[]).await.status(), StatusCode::UNAUTHORIZED);
    assert_eq!(endpoint.greet(&[("authorization", "Bearer sesam")]).await.status(), StatusCode::UNAUTHORIZED);

    let host = Host::settled(vec![remote("t", &endpoint.0, &[("Authorization", "bearer sesame")])]).await;
    assert_eq!(host.call("run_code", json!({ "code": "return 6 * 7" })).await.text(), "42");
}

#[tokio::test]
async fn a_gateway_that_lists_its_own_url_skips_it() {
    let tools = Registry::new();
    tools.set_mode(Mode::Both);
    let runtime = Runtime::builder().tools(tools.clone()).build().unwrap();
    // The URL must be known before the gateway exists, so it is that of a tunnel to the gateway.
    let tunnel = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own = remote("own", &format!("http://{}/mcp", tunnel.local_addr().unwrap()), &[]);
    let upstreams = Upstreams::start(vec![own], &tools, UpstreamOptions::default());
    let bound = Gateway::new(runtime).upstreams(&upstreams).bind_http(loopback()).await.unwrap();
    let address = bound.address();
    tokio::spawn(bound.serve(CancellationToken::new()));
    tokio::spawn(async move {
        while let Ok((mut near, _)) = tunnel.accept().await {
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut TcpStream::connect(address).await?).await });
        }
    });

    upstreams.settled().await;
    assert_has(&upstreams.status()[0], "lists this gateway itself");
}
