use ptc_host::provider::{Adapter, Api, Reply, ReplyError, Stop};
use serde_json::json;

use super::{APIS, adapter, response};

#[test]
fn the_calls_of_a_careless_server_are_read_and_mended_for_the_history() {
    let message = json!({ "role": "assistant", "reasoning_content": "Hm.", "refusal": null, "tool_calls": [
        { "function": { "name": "a", "arguments": { "n": 1 } } },
        { "id": "", "function": { "name": "b", "arguments": "" } },
        { "id": "3", "function": { "name": "c", "arguments": "{n:" } },
    ] });
    let reply = adapter(Api::Chat, []).reply(&json!({ "choices": [{ "message": message }] })).unwrap();
    let [a, b, c] = &reply.calls[..] else { panic!("{reply:?}") };
    assert_eq!([&a.arguments, &b.arguments, &c.arguments], [&r#"{"n":1}"#.into(), &"{}".into(), &"{n:".into()]);
    assert!(a.id != b.id && !b.id.is_empty());

    let call =
        |id: &str, name, text| json!({ "id": id, "type": "function", "function": { "name": name, "arguments": text } });
    let calls = [call(&a.id, "a", r#"{"n":1}"#), call(&b.id, "b", "{}"), call("3", "c", r#"{"invalid_json":"{n:"}"#)];
    assert_eq!(
        reply.history,
        [json!({ "role": "assistant", "content": null, "reasoning_content": "Hm.", "tool_calls": calls })]
    );
}

#[test]
fn cached_tokens_are_counted_once_however_they_are_reported() {
    let counts = |api, mut response: serde_json::Value| {
        (response["choices"], response["output"], response["content"]) =
            (json!([{ "message": {} }]), json!([]), json!([]));
        adapter(api, []).reply(&response).unwrap().usage.map(|it| [it.cached, it.cache_written, it.uncached, it.output])
    };
    let chat = |key: &str, value| json!({ "usage": { "prompt_tokens": 100, "completion_tokens": 7, key: value } });
    assert_eq!(counts(Api::Chat, chat("prompt_tokens_details", json!({ "cached_tokens": 60 }))), Some([60, 0, 40, 7]));
    assert_eq!(counts(Api::Chat, chat("prompt_cache_hit_tokens", json!(60))), Some([60, 0, 40, 7]));
    assert_eq!(counts(Api::Chat, chat("prompt_tokens_details", json!(null))), Some([0, 0, 100, 7]));

    let details = json!({ "cached_tokens": 60, "cache_write_tokens": 30 });
    let usage = json!({ "input_tokens": 100, "input_tokens_details": details, "output_tokens": 7 });
    assert_eq!(counts(Api::Responses, json!({ "usage": usage })), Some([60, 30, 10, 7]));
    let usage = json!({ "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 7 });
    assert_eq!(counts(Api::Anthropic, json!({ "usage": usage })), Some([60, 30, 10, 7]));
    assert_eq!(APIS.map(|api| counts(api, json!({}))), [None; 3]);
}

#[test]
fn a_refusal_is_not_taken_for_an_answer() {
    let responses = [
        json!({ "choices": [{ "finish_reason": "stop", "message": { "content": null, "refusal": "No." } }] }),
        json!({ "output": [{ "type": "message", "content": [{ "type": "refusal", "refusal": "No." }] }] }),
        json!({ "stop_reason": "refusal", "content": [{ "type": "text", "text": "No." }] }),
    ];
    for (api, response) in APIS.into_iter().zip(responses) {
        let reply = adapter(api, []).reply(&response).unwrap();
        assert_eq!((reply.stop, &*reply.text), (Stop::Refused, "No."));
    }
}

#[test]
fn an_empty_anthropic_reply_stays_out_of_the_history() {
    let reply = adapter(Api::Anthropic, []).reply(&json!({ "content": [{ "type": "text", "text": "" }] })).unwrap();
    assert!(reply.history.is_empty());
}

#[test]
fn reasoning_that_leads_to_nothing_stays_out_of_the_history() {
    let (item, block) = (json!({ "type": "reasoning", "id": "1" }), json!({ "type": "thinking", "thinking": "Hm" }));
    let responses = [
        json!({ "choices": [{ "finish_reason": "length", "message": { "content": "", "reasoning_content": "Hm" } }] }),
        json!({ "status": "incomplete", "output": [item, item] }),
        json!({ "stop_reason": "max_tokens", "content": [{ "type": "redacted_thinking" }, block] }),
    ];
    for (api, response) in APIS.into_iter().zip(responses) {
        let reply = adapter(api, []).reply(&response).unwrap();
        assert_eq!((reply.stop, reply.history), (Stop::Truncated, vec![]));
    }
    let (message, text) = (json!({ "type": "message" }), json!({ "type": "text", "text": "Yes." }));
    let reply = adapter(Api::Responses, []).reply(&json!({ "output": [item, message, item] })).unwrap();
    assert_eq!(reply.history, [item, message]);
    let reply = adapter(Api::Anthropic, []).reply(&json!({ "content": [block, text, block] })).unwrap();
    assert_eq!(reply.history[0]["content"], json!([block, text]));
}

#[test]
fn a_paused_turn_is_not_complete_and_goes_back_as_it_came() {
    let content = json!([
        { "type": "tool_use", "id": "1", "name": "a", "input": { "n": 1 } },
        { "type": "server_tool_use", "id": "2", "name": "web_search", "input": {} },
        { "type": "thinking", "thinking": "Hm.", "signature": "opaque" },
    ]);
    let reply = adapter(Api::Anthropic, []).reply(&json!({ "stop_reason": "pause_turn", "content": content })).unwrap();
    assert_eq!((reply.stop, &reply.history[0]["content"]), (Stop::Paused, &content));
    assert_eq!(Vec::from_iter(reply.calls.into_iter().map(|call| call.arguments)), [json!({ "n": 1 }).into()]);
}

#[test]
fn a_response_that_the_provider_disowns_gives_no_call() {
    for (api, key, value) in [
        (Api::Responses, "status", "cancelled"),
        (Api::Responses, "status", "in_progress"),
        (Api::Responses, "status", "failed"),
        (Api::Anthropic, "stop_reason", "schema_enforcement_failed"),
    ] {
        let mut response = response(api, &[("a", json!({}))], false);
        response[key] = value.into();
        assert!(adapter(api, []).reply(&response).is_err(), "{value}");
    }
}

#[test]
fn an_adapter_and_its_replies_survive_serialisation() {
    for api in APIS {
        let first = adapter(api, [("odd name", json!({ "properties": { "$filter": {} } }))]).system("Be brief.");
        let second: Adapter = serde_json::from_value(json!(first)).unwrap();
        assert_eq!(second.request("model", &[]).to_string(), first.request("model", &[]).to_string());

        let tool = &first.tools()[0];
        let alias = tool.get("function").unwrap_or(tool)["name"].as_str().unwrap();
        let reply = second.reply(&response(api, &[(alias, json!({})), (alias, json!({}))], true)).unwrap();
        assert_eq!(reply.calls[0].name, "odd name");
        assert_eq!(serde_json::from_value::<Reply>(json!(reply)).unwrap(), reply);
        let error = second.reply(&json!({})).unwrap_err();
        assert_eq!(serde_json::from_value::<ReplyError>(json!(error)).unwrap(), error);
    }
}

#[test]
fn errors_and_foreign_responses_are_named() {
    for api in APIS {
        let error = |response| adapter(api, []).reply(&response).unwrap_err();
        assert_eq!(error(json!({ "error": { "message": "overloaded" } })), ReplyError::Provider("overloaded".into()));
        assert_eq!(error(json!({ "error": "overloaded" })), ReplyError::Provider("overloaded".into()));
        let odd_calls = json!({
            "choices": [{ "message": { "tool_calls": [1] } }],
            "output": [{ "type": "function_call" }],
            "content": [{ "type": "tool_use" }],
        });
        for response in [json!(null), json!([1]), json!({ "choices": [] }), odd_calls] {
            assert!(matches!(error(response), ReplyError::Missing(_)));
        }
    }
}
