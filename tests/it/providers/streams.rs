use ptc_host::{
    Arguments,
    provider::{Api, Reply, ReplyError, ReplyStream, Stop},
};
use serde_json::{Value, json};

use super::{APIS, adapter};

const FIRST: [&str; 3] = ["", r#"{"path":"é"#, r#"😀.txt"}"#];
const SECOND: [&str; 2] = [r#"{"n":"#, "2}"];

fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] })
}

fn call_chunk(part: Value) -> Value {
    chunk(json!({ "tool_calls": [part] }), None)
}

fn block(index: usize, start: Value, deltas: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut events = vec![json!({ "type": "content_block_start", "index": index, "content_block": start })];
    events.extend(deltas.into_iter().map(|it| json!({ "type": "content_block_delta", "index": index, "delta": it })));
    events.push(json!({ "type": "content_block_stop", "index": index }));
    events
}

fn tool_use(index: usize, name: &str, parts: &[&str]) -> Vec<Value> {
    let deltas = parts.iter().map(|part| json!({ "type": "input_json_delta", "partial_json": part }));
    block(index, json!({ "type": "tool_use", "id": name, "name": name, "input": {} }), deltas)
}

fn message(blocks: impl IntoIterator<Item = Vec<Value>>, stop_reason: &str) -> Vec<Value> {
    let usage = json!({ "input_tokens": 10, "output_tokens": 1 });
    let mut events = vec![json!({ "type": "message_start", "message": { "content": [], "usage": usage } })];
    events.extend(blocks.into_iter().flatten());
    let usage = json!({ "input_tokens": null, "output_tokens": 7 });
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events
}

/// A reply that says "Olá." and calls `a` and `b`. Its last event is the one that marks it as finished.
fn events(api: Api) -> Vec<Value> {
    match api {
        Api::Chat => {
            let start = |index, name| json!({ "index": index, "id": name, "function": { "name": name } });
            let part = |index, text| json!({ "index": index, "function": { "arguments": text } });
            let parts =
                [start(0, "a"), part(0, FIRST[1]), start(1, "b"), part(1, SECOND[0]), part(0, FIRST[2]), part(1, "2}")];
            let mut events = Vec::from(["Ol", "á."].map(|text| chunk(json!({ "content": text }), None)));
            events.extend(parts.map(call_chunk));
            events.push(json!({ "choices": [], "usage": { "prompt_tokens": 10, "completion_tokens": 7 } }));
            events.push(chunk(json!({}), Some("tool_calls")));
            events
        }
        Api::Responses => {
            let call =
                |name, text| json!({ "type": "function_call", "call_id": name, "name": name, "arguments": text });
            let text = json!({ "type": "message", "content": [{ "type": "output_text", "text": "Olá." }] });
            let output = [text, call("a", FIRST.concat()), call("b", SECOND.concat())];
            let mut events =
                Vec::from(["Ol", "á."].map(|text| json!({ "type": "response.output_text.delta", "delta": text })));
            events.extend(output.iter().map(|item| json!({ "type": "response.output_item.done", "item": item })));
            let response = json!({ "output": output, "usage": { "input_tokens": 10, "output_tokens": 7 } });
            events.push(json!({ "type": "response.completed", "response": response }));
            events
        }
        _ => {
            let deltas = ["Ol", "á."].map(|text| json!({ "type": "text_delta", "text": text }));
            let text = block(0, json!({ "type": "text", "text": "" }), deltas);
            message(
                [text, vec![json!({ "type": "ping" })], tool_use(1, "a", &FIRST), tool_use(2, "b", &SECOND)],
                "tool_use",
            )
        }
    }
}

fn body(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// Ignores the errors of `push`, as a careless caller would.
fn read(api: Api, body: impl AsRef<[u8]>) -> Result<Reply, ReplyError> {
    let adapter = adapter(api, []);
    let mut stream = ReplyStream::new(&adapter);
    body.as_ref().chunks(16).for_each(|bytes| drop(stream.push(bytes)));
    stream.finish()
}

/// Each call's arguments, or `None` if they are not JSON, which fails the call without running it.
fn arguments(reply: &Reply) -> Vec<Option<Value>> {
    let parse = |arguments: &Arguments| match arguments {
        Arguments::Text(text) => serde_json::from_str(text).ok(),
        Arguments::Value(value) => Some(value.clone()),
    };
    reply.calls.iter().map(|call| parse(&call.arguments)).collect()
}

#[test]
fn the_reply_is_the_same_however_the_bytes_are_split_and_framed() {
    for api in APIS {
        let plain = body(&events(api));
        let expected = read(api, &plain).unwrap();
        assert_eq!(arguments(&expected), [Some(json!({ "path": "é😀.txt" })), Some(json!({ "n": 2 }))]);
        assert_eq!((&*expected.text, expected.stop, expected.usage.unwrap().total()), ("Olá.", Stop::Complete, 17));

        let framings = [
            format!("\u{feff}{plain}data: [DONE]\n\n").replace('\n', "\r\n"),
            plain.replace('\n', "\r"),
            plain.replace("data: {", ": comment\n\nevent: any\nid: 1\ndata:{\ndata: "),
            plain.trim_end().into(),
        ];
        for (framed, size) in framings.iter().flat_map(|framed| [1, 2, 7, 1 << 20].map(|size| (framed, size))) {
            let adapter = adapter(api, []);
            let mut stream = ReplyStream::new(&adapter);
            let text: String = framed.as_bytes().chunks(size).map(|bytes| stream.push(bytes).unwrap()).collect();
            assert_eq!((&*text, &stream.finish().unwrap()), ("Olá.", &expected));
        }
    }
}

#[test]
fn a_stream_that_is_cut_at_any_byte_gives_no_call() {
    for api in APIS {
        let body = body(&events(api));
        for length in 0..body.trim_end().len() {
            assert_eq!(read(api, &body.as_bytes()[..length]), Err(ReplyError::Unfinished), "{api} at {length}");
        }
    }
    let mut events = events(Api::Chat);
    events.pop();
    assert_eq!(read(Api::Chat, body(&events) + "data: [DONE]\n\n"), Err(ReplyError::Unfinished));
}

#[test]
fn an_error_or_a_garbled_event_anywhere_gives_no_call() {
    let errors = [
        "data: {\"error\":{\"message\":\"overloaded\"}}\n\n",
        "event: error\ndata: {\"type\":\"error\",\"error\":{\"message\":\"overloaded\"}}\n\n",
        "data: {\"type\":\"error\",\"message\":\"overloaded\"}\n\n",
        "event: error\ndata: overloaded\n\n",
    ];
    let overloaded = Err(ReplyError::Provider("overloaded".into()));
    for api in APIS {
        let events = events(api);
        for (before, after) in (0..=events.len()).map(|place| events.split_at(place)) {
            let with = |text| read(api, body(before) + text + &body(after));
            errors.into_iter().for_each(|error| assert_eq!(with(error), overloaded));
            assert!(matches!(with("data: {\"a\n\n"), Err(ReplyError::Malformed(_))));
        }
        assert_eq!(read(api, "{\n  \"error\": { \"message\": \"overloaded\" }\n}\n"), overloaded);
    }
    let failed = json!({ "type": "response.failed", "response": { "error": { "message": "overloaded" } } });
    assert_eq!(read(Api::Responses, body(&[failed])), overloaded);
    let failed = [call_chunk(json!({ "function": { "name": "a" } })), chunk(json!({}), Some("error"))];
    assert!(matches!(read(Api::Chat, body(&failed)), Err(ReplyError::Provider(_))));
}

#[test]
fn an_anthropic_input_that_is_not_whole_fails_its_call_and_leaves_a_valid_history() {
    let never_stopped = tool_use(0, "a", &[])[..1].to_vec();
    for (events, stop_reason) in [
        (tool_use(0, "a", &FIRST[..2]), "max_tokens"),
        (tool_use(0, "a", &FIRST[..2]), "tool_use"),
        (tool_use(0, "a", &[]), "max_tokens"),
        (never_stopped, "tool_use"),
    ] {
        let reply = read(Api::Anthropic, body(&message([events], stop_reason))).unwrap();
        assert_eq!(arguments(&reply), [None]);
        assert!(reply.history[0]["content"][0]["input"].is_object());
    }
    let mut withdrawn = tool_use(0, "a", &FIRST);
    withdrawn.last_mut().unwrap()["incomplete"] = true.into();
    let reply = read(Api::Anthropic, body(&message([withdrawn, tool_use(0, "b", &[""])], "tool_use"))).unwrap();
    assert_eq!((&*reply.calls[0].name, arguments(&reply)), ("b", vec![Some(json!({}))]));

    let twice = [&events(Api::Anthropic)[..8], &events(Api::Anthropic)].concat();
    assert!(matches!(read(Api::Anthropic, body(&twice)), Err(ReplyError::Malformed(_))));
}

#[test]
fn an_anthropic_call_may_start_without_an_input() {
    let mut calls = [tool_use(0, "a", &SECOND), tool_use(1, "b", &[])];
    for events in &mut calls {
        events[0]["content_block"].as_object_mut().unwrap().remove("input");
    }
    let reply = read(Api::Anthropic, body(&message(calls, "tool_use"))).unwrap();
    assert_eq!(arguments(&reply), [Some(json!({ "n": 2 })), Some(json!({}))]);
}

#[test]
fn no_half_of_alternating_calls_runs_when_the_tokens_run_out() {
    let start =
        |index, name| call_chunk(json!({ "index": index, "id": name, "function": { "name": name, "arguments": "" } }));
    let reply = read(Api::Chat, body(&[start(0, "a"), start(1, "b"), chunk(json!({}), Some("length"))])).unwrap();
    assert_eq!((reply.stop, arguments(&reply)), (Stop::Truncated, vec![None, None]));

    let early_finish = [start(0, "a"), chunk(json!({}), Some("tool_calls")), start(1, "b")];
    assert_eq!(read(Api::Chat, body(&early_finish)), Err(ReplyError::Unfinished));
}

#[test]
fn the_chunks_of_servers_that_imitate_openai_are_assembled() {
    for (index, ids) in [(json!(0), ["1", "2"]), (json!(null), ["1", "2"]), (json!(null), ["", ""])] {
        let call = |id, n| {
            let function = json!({ "name": "a", "arguments": json!({ "n": n }).to_string() });
            call_chunk(json!({ "index": index, "id": id, "function": function, "extra_content": "signed" }))
        };
        let thought = |text| chunk(json!({ "role": "assistant", "content": null, "reasoning_content": text }), None);
        let other_choice = json!({ "choices": [{ "index": 1, "delta": { "content": "other" } }] });
        let end = chunk(json!({}), Some("stop"));
        let events = [thought("H"), thought("m."), other_choice, call(ids[0], 1), call(ids[1], 2), end];
        let reply = read(Api::Chat, body(&events)).unwrap();
        assert_eq!(arguments(&reply), [Some(json!({ "n": 1 })), Some(json!({ "n": 2 }))]);
        let message = &reply.history[0];
        assert_eq!(json!([message["role"], message["reasoning_content"], reply.text]), json!(["assistant", "Hm.", ""]));
        assert_eq!(message["tool_calls"][1]["extra_content"], "signed");
    }
    let contents = [json!(""), json!([{ "type": "thinking", "thinking": [] }]), json!("Y"), json!("es.")];
    let reply = read(Api::Chat, body(&contents.map(|it| chunk(json!({ "content": it }), Some("stop"))))).unwrap();
    assert_eq!((&*reply.text, &reply.history[0]["content"][0]["type"]), ("Yes.", &json!("thinking")));

    let mut events = events(Api::Responses);
    let expected = read(Api::Responses, body(&events)).unwrap();
    events.last_mut().unwrap()["response"]["output"] = json!([]);
    assert_eq!(read(Api::Responses, body(&events)), Ok(expected));
}

#[test]
fn a_server_may_ignore_the_request_to_stream() {
    for api in APIS {
        assert_eq!(adapter(api, []).stream_request("model", &[])["stream"], true);
        let response = super::response(api, &[("a", json!({ "n": 1 }))], false);
        assert_eq!(arguments(&read(api, format!("{response:#}")).unwrap()), [Some(json!({ "n": 1 }))]);
    }
}

#[test]
fn values_of_the_wrong_type_cause_no_panic() {
    fn spoil(value: &mut Value, rng: &mut fastrand::Rng) {
        match value {
            _ if rng.u8(..25) == 0 => {
                *value = rng.choice([json!(null), json!(u64::MAX), json!("x"), json!([1]), json!({})]).unwrap();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, rng)),
            Value::Object(fields) => fields.values_mut().for_each(|field| spoil(field, rng)),
            _ => {}
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for api in APIS {
        let outcomes = (0..400).map(|_| {
            let mut events = events(api);
            events.iter_mut().for_each(|event| spoil(event, &mut rng));
            read(api, body(&events)).is_ok()
        });
        assert!((1..400).contains(&outcomes.filter(|&is_ok| is_ok).count()));
    }
}
