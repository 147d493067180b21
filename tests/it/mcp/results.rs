//! What a server's reply becomes, well-formed or not.

use ptc_host::{CallStatus, CancellationToken, ErrorCode, ToolCall, mcp::UpstreamOptions};
use serde_json::{Value, json};

use super::fixture::{Host, Script, assert_has};

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

#[tokio::test]
async fn a_result_has_its_declared_type_whatever_the_data_looks_like() {
    let script = Script::new();
    let host = script.host().await;
    let big = json!({ "id": 9_007_199_254_740_995_u64 });
    for (tool, reply, expected) in [
        ("say", json!({ "content": [text("{\"n\":3}")] }), json!("{\"n\":3}")),
        ("say", json!({ "content": [text("a"), text("b")], "structuredContent": { "n": 1 } }), json!("a\nb")),
        ("say", json!({ "content": [], "structuredContent": { "n": 1 } }), json!("{\"n\":1}")),
        ("say", json!({}), json!("")),
        ("say", json!({ "content": [], "structuredContent": null }), json!("null")),
        ("say", json!({ "content": [text("a")], "structuredContent": null }), json!("a")),
        ("typed", json!({ "content": [text("{}")], "structuredContent": null }), json!({})),
        ("typed", json!({ "content": [text("ignored")], "structuredContent": big }), big.clone()),
        ("typed", json!({ "content": [text("{\"n\":3}")] }), json!({ "n": 3 })),
    ] {
        script.will_reply(reply);
        assert_eq!(host.call(tool, json!({})).await.result, Ok(expected.into()));
    }
}

#[tokio::test]
async fn null_is_a_value_where_the_schema_allows_it() {
    let script = Script::new();
    let tools = json!([{ "name": "typed", "outputSchema": { "type": ["object", "null"] } }]).to_string();
    let host = Host::settled(vec![script.server("t", &[("TOOLS", &tools)])]).await;
    script.will_reply(json!({ "content": [text("No such user.")], "structuredContent": null }));
    assert_eq!(host.call("typed", json!({})).await.result, Ok(Value::Null.into()));
}

#[tokio::test]
async fn the_step_points_to_raw_once_if_the_other_half_of_a_reply_says_more() {
    let script = Script::new();
    let host = script.host().await;
    let rows = Value::from_iter((0..500).map(|n| json!({ "n": n, "city": "Zürich\nWest" })));
    let (data, paged) = (json!({ "rows": rows }), json!({ "rows": rows, "next": "page2" }));
    let pretty = format!("{data:#}").replace('ü', "\\u00fc");
    for (tool, texts, structured, says_more) in [
        ("say", vec!["2 users"], &json!({ "users": ["ann", "bo"] }), true),
        ("say", vec![&pretty], &paged, true),
        ("say", vec!["一件"], &json!({ "name": "東京" }), true),
        ("typed", vec![&pretty, "Only the first 500 rows."], &data, true),
        ("say", vec!["ann\nbo"], &json!({ "result": "ann\nbo", "error": null }), false),
        ("say", vec![&pretty], &data, false),
        ("typed", vec![&pretty], &data, false),
        ("typed", vec!["ann"], &json!({ "result": "ann" }), false),
        ("say", vec!["balance 5"], &json!({ "balance": -5 }), true),
        ("say", vec!["12 items, page 5"], &json!({ "price": 12.5 }), true),
        ("say", vec!["120 or 0.12"], &json!({ "price": 12 }), true),
        ("say", vec!["order-7 costs 12.50.\n-5"], &json!({ "id": 7, "price": 12.5, "change": -5 }), false),
        ("say", vec!["v1.2.0 on 2020-01-05"], &json!({ "name": "v1.2.0", "day": "2020-01-05" }), false),
        ("typed", vec![r#"{"a":1.0}"#], &json!({ "a": 1 }), false),
        ("say", vec![r#"{"a":1}"#], &json!({ "a": 1.0 }), false),
    ] {
        script.will_reply(
            json!({ "content": Value::from_iter(texts.iter().map(|it| text(it))), "structuredContent": structured }),
        );
        let step = host.runtime.session().run(format!("for (const _ of [1, 2]) await tools.mcp__t__{tool}()")).await;
        assert!(step.ok, "{}", step.output);
        assert_eq!(
            step.output.matches(".raw(").count(),
            usize::from(says_more),
            "{tool} {:.60}",
            structured.to_string()
        );
    }
}

#[tokio::test]
async fn structured_content_that_repeats_the_blocks_says_no_more() {
    let script = Script::new();
    let host = script.host().await;
    for block in [
        text("there"),
        json!({ "type": "image", "mimeType": "image/png", "data": crate::images::png(1, 0).data }),
        json!({ "type": "audio", "mimeType": "audio/wav", "data": "aGVsbG8=" }),
        json!({ "type": "resource", "resource": { "uri": "x:report", "blob": "CCCC" } }),
        json!({ "type": "resource_link", "uri": "x:more", "name": "next" }),
    ] {
        let blocks = json!([text("hello"), block]);
        for (tool, structured, says_more) in [
            ("say", json!({ "content": blocks }), false),
            ("typed", json!({ "content": blocks }), false),
            ("say", json!({ "content": blocks, "cursor": "page2" }), true),
            ("typed", json!({ "content": [block] }), true),
        ] {
            script.will_reply(json!({ "content": blocks, "structuredContent": structured }));
            let step = host.runtime.session().run(format!("await tools.mcp__t__{tool}(); return 1")).await;
            assert_eq!((step.ok, step.output.contains("says more")), (true, says_more), "{tool} {structured}");
        }
    }
}

#[tokio::test]
async fn a_write_that_the_server_reports_as_done_is_finished_although_its_result_is_refused() {
    let script = Script::new();
    let host = script.host().await;
    for (reply, reason) in [("Order 12 placed", "Order 12 placed"), ("[12]", "expected object")] {
        script.will_reply(json!({ "content": [text(reply)] }));
        let call = host.call("typed", json!({})).await;
        assert_eq!(call.status, CallStatus::Ok);
        let error = call.result.unwrap_err();
        assert_eq!(error.code, ErrorCode::InvalidOutput);
        assert_has(error, reason);
    }
}

#[cfg(feature = "config")]
#[tokio::test]
async fn only_an_unanswered_write_has_an_unknown_outcome() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("ptc.json");
    for is_read in [true, false] {
        let reads: &[&str] = if is_read { &["mcp__t__{hang,crash}"] } else { &[] };
        std::fs::write(&file, json!({ "tools": { "readOnly": reads } }).to_string()).unwrap();
        let mut options = ptc_host::config::Config::load([&file]).unwrap().upstream_options();
        options.call_timeout = std::time::Duration::from_secs(1);
        for tool in ["crash", "hang"] {
            let script = Script::new();
            let host = Host::start(vec![script.server("t", &[])], options.clone());
            host.upstreams.settled().await;
            let call = host.call(tool, json!({})).await;
            assert_eq!(call.status == CallStatus::Unknown, !is_read, "{}", call.text());
            assert_eq!(call.text().contains("unknown"), !is_read, "{}", call.text());
        }
    }
}

#[tokio::test]
async fn images_are_attached_and_other_media_are_described() {
    let script = Script::new();
    let host = script.host().await;
    let resource = |resource: Value| json!({ "type": "resource", "resource": resource });
    let images = [1, 2].map(|width| crate::images::png(width, 0));
    let reply = json!({ "content": [
        { "type": "image", "mimeType": "image/png", "data": images[0].data },
        resource(json!({ "uri": "x:notes", "text": "the notes" })),
        resource(json!({ "uri": "x:photo", "mimeType": "image/jpeg", "blob": images[1].data })),
        resource(json!({ "uri": "x:report", "mimeType": "application/pdf", "blob": "CCCC" })),
        { "type": "resource_link", "uri": "x:more", "name": "more" },
        { "type": "hologram" },
    ] });
    script.will_reply(reply.clone());

    let result = host.call("say", json!({})).await;
    let lines = [
        "the notes",
        "[resource x:report application/pdf, 3 bytes; .raw() has the data]",
        "[resource_link x:more]",
        "[hologram]",
    ];
    assert_eq!(result.text(), lines.join("\n"));
    assert_eq!(result.images, images);

    let raw = host.execute(ToolCall::new("1", "mcp__t__say", "{}").raw(), CancellationToken::new()).await;
    assert_eq!((raw.result, raw.images.len()), (Ok(reply.into()), 0));
}

#[tokio::test]
async fn errors_keep_their_text_and_data_but_no_secret() {
    let script = Script::new();
    let host = Host::settled(vec![script.server("t", &[("TOKEN", "sk-12345")])]).await;
    let data = json!({ "free": 0, "key": "sk-12345" });
    let result = json!({ "isError": true, "content": [text("sk-12345 is full")], "structuredContent": data });
    let error = json!({ "code": -32000, "message": "sk-12345 is full", "data": data });
    for reply in [format!(r#""error":{error}"#), format!(r#""result":{result}"#)] {
        script.will_print(format!(r#"{{"jsonrpc":"2.0","id":ID,{reply}}}"#));
        let failed = host.call("say", json!({})).await;
        assert_eq!(failed.status, CallStatus::Error);
        let error = failed.result.unwrap_err();
        assert_eq!(error.message, "[redacted] is full");
        assert_eq!(error.data, Some(json!({ "free": 0, "key": "[redacted]" }).into()));
    }
    let raw = host.execute(ToolCall::new("1", "mcp__t__say", "{}").raw(), CancellationToken::new()).await;
    assert_has(raw.text(), "[redacted] is full");
}

#[tokio::test]
async fn a_reply_that_cannot_be_parsed_fails_its_call_and_not_the_server() {
    let script = Script::new();
    let host = script.host().await;
    let replies: [&[u8]; 11] = [
        br#"{"jsonrpc":"2.0","id":ID,"error":null,"result":{"structuredContent":{"ratio":NaN}}}"#,
        br#"working...{"jsonrpc":"2.0","id":ID,"result":{"structuredContent":{"ratio":NaN}}}"#,
        br#"{"id":null,"error":{"code":-32600}}"#,
        br#"{"jsonrpc": "2.0", "id": ID, "result": {"structuredContent": {"ratio": NaN}}}"#,
        br#"{"result":{"structuredContent":{"id":99,"x":undefined}},"jsonrpc":"2.0","id":ID}"#,
        br#"{"result":{"content":[{"type":"text","text":"cut sho"#,
        b"{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"\xff\"}]}}",
        br#"{"jsonrpc":"2.0","id":ID,"result":{"content":"not a list"}}"#,
        br#"{"jsonrpc":"2.0","id":ID,"result":null}"#,
        br#"{"jsonrpc":"2.0","id":ID}"#,
        br#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"what?"}}"#,
    ];
    for reply in replies {
        script.will_print(reply);
        assert_eq!(host.call("say", json!({})).await.status, CallStatus::Unknown, "{}", reply.escape_ascii());
    }
    assert_eq!(host.text("ping").await, "pong");
    assert_eq!(script.log(), ["start"]);
}

#[tokio::test]
async fn noise_around_a_reply_is_skipped() {
    let script = Script::new();
    let host = script.host().await;
    let reply = r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"ok"}]}}"#;
    for noisy in [
        format!("\n[info] ready\n42\n{{\"level\":30,\"id\":ID,\"result\":{{}}}}\n{{ not: 'json' }}\n{reply}"),
        format!("got {{\"jsonrpc\":\"2.0\",\"id\":ID,\"method\":\"tools/call\"}}\n{reply}"),
        format!("{{\"jsonrpc\":\"2.0\",\"id\":9999,\"result\":{{}}}}\n{reply}"),
        format!("working...{reply}"),
        format!("sending {}...\n{reply}", &reply[..50]),
        reply.replace(r#""jsonrpc":"2.0","#, ""),
        format!("{{\"level\":30}}{reply}"),
        format!("{{\"sending\":{}}}\n{reply}", reply.replace("ok", "log")),
        format!("\u{feff}{reply}\r"),
        reply.replace("ID", "\"ID\""),
    ] {
        script.will_print(&noisy);
        assert_eq!(host.text("say").await, "ok", "{noisy}");
    }
}

#[tokio::test]
async fn half_of_a_surrogate_pair_becomes_a_replacement_character() {
    let script = Script::new();
    let host = script.host().await;
    script.will_print(r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"text":"\ud83d\ude00 \\ud83d \ud83d"}]}}"#);
    assert_eq!(host.text("say").await, "😀 \\ud83d \u{fffd}");
}

#[tokio::test]
async fn a_large_reply_passes_and_one_past_the_limit_fails_only_its_call() {
    let script = Script::new();
    let mut options = UpstreamOptions::default();
    options.value_bytes = 6 << 20;
    let host = Host::start(vec![script.server("t", &[])], options);
    host.upstreams.settled().await;
    let flood = async |bytes: usize| host.call("flood", json!({ "bytes": bytes.to_string() })).await.text();
    assert_has(flood(19 << 20).await, "longer than 18 MiB");
    assert_eq!(flood(17 << 20).await.len(), 17 << 20);
}
