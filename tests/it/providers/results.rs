use ptc_host::{
    CallResult, CallStatus, Image, Mode, Placement, Registry, Runtime, Tool, ToolCall, ToolError, ToolSpec,
    provider::{Api, Stop},
};
use serde_json::{Value, json};

use super::{APIS, adapter, response};

/// Executes calls to `t`, which returns its `text` or fails with its `error`.
async fn execute(calls: Vec<ToolCall>) -> Vec<CallResult> {
    let tools = Registry::new();
    tools.set_mode(Mode::Native);
    let body = |input: Value, _| async move {
        input["error"].as_str().map_or(Ok(input["text"].clone()), |it| Err(ToolError::new(it)))
    };
    tools.add(Tool::json(ToolSpec::new("t", "", json!({})), body)).unwrap();
    let runtime = Runtime::builder().tools(tools).placement(Placement::Thread).build().unwrap();
    runtime.session().execute(calls, Default::default()).await
}

/// A failure with an image, a success with an image, and an empty success.
async fn mixed_results() -> Vec<CallResult> {
    let inputs = [("1", json!({ "error": "jammed" })), ("2", json!({ "text": "drawn" })), ("3", json!({ "text": "" }))];
    let mut results = execute(inputs.map(|(id, input)| ToolCall::new(id, "t", input)).into()).await;
    results[0].images.push(Image::new("image/png", "one"));
    results[1].images.push(Image::new("image/gif", "two"));
    results
}

#[tokio::test]
async fn chat_gets_images_after_all_the_results() {
    let image = |url| json!({ "type": "image_url", "image_url": { "url": url } });
    let expected = [
        json!({ "role": "tool", "tool_call_id": "1", "content": "Error: jammed" }),
        json!({ "role": "tool", "tool_call_id": "2", "content": "drawn" }),
        json!({ "role": "tool", "tool_call_id": "3", "content": "" }),
        json!({ "role": "user", "content": [
            { "type": "text", "text": "Images from tool call 1:" }, image("data:image/png;base64,b25l"),
            { "type": "text", "text": "Images from tool call 2:" }, image("data:image/gif;base64,dHdv"),
        ] }),
    ];
    assert_eq!(adapter(Api::Chat, []).results(&mixed_results().await), expected);
}

#[tokio::test]
async fn responses_gets_images_inside_each_result() {
    let item = |id, output| json!({ "type": "function_call_output", "call_id": id, "output": output });
    let parts =
        |text, url| json!([{ "type": "input_text", "text": text }, { "type": "input_image", "image_url": url }]);
    let expected = [
        item("1", parts("Error: jammed", "data:image/png;base64,b25l")),
        item("2", parts("drawn", "data:image/gif;base64,dHdv")),
        item("3", json!("")),
    ];
    assert_eq!(adapter(Api::Responses, []).results(&mixed_results().await), expected);
}

#[tokio::test]
async fn anthropic_gets_no_empty_text_and_no_image_inside_an_error() {
    let text = |text| json!({ "type": "text", "text": text });
    let image =
        |kind, data| json!({ "type": "image", "source": { "type": "base64", "media_type": kind, "data": data } });
    let expected = json!({ "role": "user", "content": [
        { "type": "tool_result", "tool_use_id": "1", "content": [text("jammed")], "is_error": true },
        { "type": "tool_result", "tool_use_id": "2", "content": [text("drawn"), image("image/gif", "dHdv")] },
        { "type": "tool_result", "tool_use_id": "3" },
        image("image/png", "b25l"),
    ] });
    assert_eq!(adapter(Api::Anthropic, []).results(&mixed_results().await), [expected]);
}

#[tokio::test]
async fn an_image_that_would_be_refused_becomes_a_note() {
    let mut results = mixed_results().await;
    results[0].images[0].mime_type = "image/svg+xml".into();
    results[1].images[0].data = "A".repeat(6 << 20);
    let sent = json!(adapter(Api::Anthropic, []).results(&results)).to_string();
    assert!(sent.contains("not PNG") && sent.contains("too large") && !sent.contains("base64"), "{sent}");
    for api in APIS {
        let sent = json!(adapter(api, []).text_only().results(&mixed_results().await)).to_string();
        assert!(sent.contains("reads only text") && !sent.contains("base64"), "{sent}");
    }
}

#[tokio::test]
async fn the_last_call_of_a_reply_that_was_cut_off_does_not_run() {
    for api in APIS {
        for last in [json!({}), json!({ "text": { "half": "of a fi" } })] {
            let reply = adapter(api, []).reply(&response(api, &[("t", json!({})), ("t", last)], true)).unwrap();
            assert_eq!(reply.stop, Stop::Truncated);
            let statuses = Vec::from_iter(execute(reply.calls).await.iter().map(|result| result.status));
            assert_eq!(statuses, [CallStatus::Ok, CallStatus::NotStarted]);
        }
    }
}
