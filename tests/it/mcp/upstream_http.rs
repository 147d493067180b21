//! Servers over streamable HTTP, played by a mock on loopback.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use ptc_host::{CallStatus, mcp::ServerState};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::fixture::{Host, assert_has, remote};

/// Serves `answer`, and returns the URL.
async fn serve(answer: impl Fn(&HeaderMap, &Value) -> Response + Clone + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let handler = async move |headers: HeaderMap, Json(request): Json<Value>| answer(&headers, &request);
    tokio::spawn(axum::serve(listener, Router::new().route("/mcp", post(handler))).into_future());
    url
}

fn reply(request: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
}

fn says(request: &Value, text: &str) -> Value {
    reply(request, json!({ "content": [{ "type": "text", "text": text }] }))
}

fn events(messages: &[String]) -> Response {
    let body: String = messages.iter().map(|data| format!("event: message\ndata: {data}\n\n")).collect();
    ([("content-type", "text/event-stream; charset=utf-8")], body).into_response()
}

/// The start-up of a server with sessions and one tool, `x`.
fn start_up(request: &Value, session: &str) -> Response {
    let about = json!({ "name": "mock", "version": "1" });
    let result = match request["method"].as_str() {
        Some("initialize") => json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about }),
        Some("tools/list") => json!({ "tools": [{ "name": "x" }, "not a tool"] }),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    ([("mcp-session-id", session.to_owned())], Json(reply(request, result))).into_response()
}

/// A host whose tool `x` is answered by `call`.
async fn host(call: impl Fn(&HeaderMap, &Value) -> Response + Clone + Send + Sync + 'static) -> Host {
    let url = serve(move |headers, request| match request["method"] == "tools/call" {
        true => call(headers, request),
        false => start_up(request, "one"),
    });
    Host::settled(vec![remote("t", &url.await, &[("Authorization", "Bearer sk-12345")])]).await
}

#[tokio::test]
async fn a_call_carries_the_headers_and_the_session_and_may_be_answered_by_events() {
    let host = host(|headers, request| {
        let seen = ["authorization", "mcp-session-id", "mcp-protocol-version"].map(|name| &headers[name]);
        events(&[String::new(), "noise".to_owned(), says(request, &format!("{:?}", seen)).to_string()])
    });
    assert_eq!(host.await.text("x").await, r#"["Bearer sk-12345", "one", "2025-06-18"]"#);
}

#[tokio::test]
async fn a_call_without_a_readable_answer_fails_and_is_not_sent_again() {
    let calls = Arc::new(Mutex::new(0));
    let counted = calls.clone();
    let host = host(move |_, request| {
        *counted.lock().unwrap() += 1;
        let garbled = says(request, "x").to_string().replace(r#""x""#, "NaN");
        match request["params"]["arguments"]["fault"].as_u64() {
            Some(0) => ([("content-type", "application/json")], garbled).into_response(),
            Some(1) => events(&[garbled]),
            Some(2) => events(&[]),
            Some(3) => StatusCode::ACCEPTED.into_response(),
            _ => StatusCode::BAD_GATEWAY.into_response(),
        }
    })
    .await;
    for fault in 0..5 {
        assert_eq!(host.call("x", json!({ "fault": fault })).await.status, CallStatus::Unknown, "{fault}");
    }
    assert_eq!(*calls.lock().unwrap(), 5);
}

#[tokio::test]
async fn a_refused_call_is_known_not_to_have_run_and_shows_no_secret() {
    let host = host(|_, _| (StatusCode::UNAUTHORIZED, "sk-12345 has expired").into_response()).await;
    let refused = host.call("x", json!({})).await;
    assert_eq!(refused.status, CallStatus::NotStarted);
    assert_has(refused.text(), "HTTP 401 Unauthorized: [redacted] has expired");
}

#[tokio::test]
async fn a_server_that_is_in_no_file_is_logged_in_to_by_its_url() {
    for (status, challenge, ending) in [
        (StatusCode::UNAUTHORIZED, "Bearer", "`"),
        (StatusCode::FORBIDDEN, r#"Bearer error="insufficient_scope", scope="a:b c""#, " --scope='a:b c'`"),
        (StatusCode::FORBIDDEN, r#"Bearer error="insufficient_scope", scope="`date`""#, "`"),
    ] {
        let url = serve(move |_, _| (status, [("www-authenticate", challenge)]).into_response()).await;
        let host = Host::settled(vec![remote("my t", &url, &[])]).await;
        assert_has(host.state(0), &format!("ptc login 'my t' --url {url}{ending}"));
    }
}

#[tokio::test]
async fn a_forgotten_session_is_opened_again() {
    for refusal in [(StatusCode::NOT_FOUND, ""), (StatusCode::BAD_REQUEST, "No valid session ID")] {
        let current = Arc::new(Mutex::new("first"));
        let session = current.clone();
        let url = serve(move |headers, request| {
            let session = *session.lock().unwrap();
            match headers.get("mcp-session-id") {
                Some(sent) if sent != session => refusal.into_response(),
                _ if request["method"] == "tools/call" => Json(says(request, session)).into_response(),
                _ => start_up(request, session),
            }
        });
        let host = Host::settled(vec![remote("t", &url.await, &[])]).await;
        *current.lock().unwrap() = "second";
        assert_eq!(host.text("x").await, "second");
    }
}

#[tokio::test]
async fn a_server_of_only_the_newest_protocol_works() {
    let url = serve(|headers, request| {
        let schema = json!({ "type": "object", "properties": { "at": { "type": "string", "x-mcp-header": "At" } } });
        let result = match (request["method"].as_str(), request["params"]["requestState"].as_str()) {
            (Some("server/discover"), _) => json!({
                "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} },
                "ttlMs": 0, "cacheScope": "private",
            }),
            (Some("tools/list"), _) => json!({ "tools": [{ "name": "x", "inputSchema": schema }] }),
            (Some("tools/call"), None) => json!({ "resultType": "input_required", "requestState": "again" }),
            (Some("tools/call"), Some(state)) => {
                return Json(says(request, &format!("{state} {:?}", headers["mcp-param-at"]))).into_response();
            }
            _ => return StatusCode::BAD_REQUEST.into_response(),
        };
        Json(reply(request, result)).into_response()
    });
    let host = Host::settled(vec![remote("t", &url.await, &[])]).await;
    assert_eq!(host.state(0), ServerState::Ready { tools: 1 });
    assert_eq!(host.call("x", json!({ "at": "home" })).await.text(), r#"again "home""#);
}

#[tokio::test]
async fn a_wrong_endpoint_is_explained_without_its_url() {
    let elsewhere = serve(|_, request| start_up(request, "one")).await;
    let moved = serve(move |_, _| (StatusCode::TEMPORARY_REDIRECT, [("location", elsewhere.clone())]).into_response());
    let page = serve(|_, _| "<html>".into_response()).await;
    let hangs_up = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let broken = format!("http://{}/private-path", hangs_up.local_addr().unwrap());
    tokio::spawn(async move { while hangs_up.accept().await.is_ok() {} });
    let host = Host::settled(vec![
        remote("moved", &moved.await, &[]),
        remote("page", &page, &[]),
        remote("header", &page, &[("X-Key", "two\nlines")]),
        remote("relative", "private-path", &[]),
        remote("broken", &broken, &[]),
    ])
    .await;
    for (index, cause) in
        ["HTTP 307", "not an MCP reply", "\"X-Key\"", "not valid", "sending request"].iter().enumerate()
    {
        assert_has(host.state(index), cause);
    }
    assert!(!format!("{:?}", host.upstreams).contains("private-path"));
}

#[tokio::test]
async fn an_error_that_may_follow_the_work_is_not_sent_again() {
    let calls = Arc::new(Mutex::new(0));
    let counted = calls.clone();
    let host = host(move |_, request| {
        *counted.lock().unwrap() += 1;
        let arguments = &request["params"]["arguments"];
        let id = if arguments["id"] == true { &request["id"] } else { &Value::Null };
        let error = json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32000, "message": arguments["say"] } });
        (StatusCode::BAD_REQUEST, Json(error)).into_response()
    })
    .await;
    let saved = "Row saved, but browser session_name is invalid";
    for (say, id) in [("Bad Request: No valid session ID provided", true), (saved, true), (saved, false)] {
        assert_has(host.call("x", json!({ "say": say, "id": id })).await.text(), say);
    }
    assert_eq!(*calls.lock().unwrap(), 3);
}
