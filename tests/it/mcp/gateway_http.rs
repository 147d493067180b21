//! The gateway over HTTP, on loopback.

use ptc_host::{
    CancellationToken, Mode, Registry, Runtime,
    mcp::{Gateway, HttpOptions, UpstreamOptions, Upstreams},
};
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
};

use super::{
    fixture::{Host, assert_has, remote},
    gateway::{greeting, guarded, program, text},
};

fn loopback() -> HttpOptions {
    HttpOptions::new("127.0.0.1:0".parse().unwrap())
}

struct Endpoint(String);

impl Endpoint {
    async fn serve(options: HttpOptions) -> Self {
        let bound = Gateway::new(guarded()).bind_http(options).await.unwrap();
        let url = bound.url();
        tokio::spawn(bound.serve(CancellationToken::new()));
        Self(url)
    }

    async fn post(&self, headers: &[(&str, &str)], method: &str, params: Value) -> Response {
        #[expect(deprecated, reason = "it is the provider that the crate builds")]
        let provider = rustls::crypto::ring::default_provider();
        _ = provider.install_default();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = client.post(&self.0).header("accept", "application/json, text/event-stream");
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })).send().await.unwrap()
    }

    async fn greet(&self, headers: &[(&str, &str)]) -> Response {
        self.post(headers, "initialize", greeting(json!({}))).await
    }

    /// A request of protocol 2026-07-28, which has no session.
    async fn stateless(&self, method: &str, mut params: Value) -> Value {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
        });
        let headers = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", method), ("mcp-name", "run_code")];
        message(self.post(&headers, method, params).await).await
    }
}

/// The last message of a response, as JSON or as events.
async fn message(response: Response) -> Value {
    let body = response.text().await.unwrap();
    body.lines().rev().find_map(|line| line.trim_start_matches("data:").parse().ok()).expect(&body)
}

#[tokio::test]
async fn each_session_has_its_own_state() {
    let endpoint = Endpoint::serve(loopback()).await;
    let open = async || endpoint.greet(&[]).await.headers()["mcp-session-id"].to_str().unwrap().to_owned();
    let run = async |session: &str, code: &str| {
        let response = endpoint.post(&[("mcp-session-id", session)], "tools/call", program(code)).await;
        text(&message(response).await).to_owned()
    };
    let (first, second) = (open().await, open().await);
    run(&first, "store('who', 'first')").await;
    assert_eq!(run(&second, "return load('who') ?? 'nobody'").await, "nobody");
    assert_eq!(run(&first, "return load('who') ?? 'nobody'").await, "first");
}

#[tokio::test]
async fn a_client_without_a_session_keeps_no_state_and_is_offered_none() {
    let endpoint = Endpoint::serve(loopback()).await;
    endpoint.stateless("tools/call", program("store('who', 'first')")).await;
    assert_eq!(text(&endpoint.stateless("tools/call", program("return load('who') ?? 'nobody'")).await), "nobody");
    let tools = endpoint.stateless("tools/list", json!({})).await["result"]["tools"].to_string();
    assert_has(&tools, "run_code");
    assert!(!tools.contains("load(") && !tools.contains("resume"), "{tools}");
}

#[tokio::test]
async fn without_a_session_an_approval_takes_a_second_request_with_a_ticket_that_works_once() {
    let endpoint = Endpoint::serve(loopback()).await;
    let mut params = program("await tools.erase({}); return 'erased'");
    let asked = endpoint.stateless("tools/call", params.clone()).await["result"].take();
    let (key, question) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(question["params"]["message"], "Allow erase with {}?");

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
