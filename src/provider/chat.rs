//! OpenAI Chat Completions, and the variations of the servers that imitate it.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{
    dialect::{Dialect, Output, compact, data_url, items, joined},
    reply::{Reply, ReplyError, Stop, Usage},
};
use crate::{
    executor::{Arguments, ToolCall},
    sdk::ToolDefinition,
};

pub(super) struct Chat;

impl Dialect for Chat {
    fn tool(&self, ToolDefinition { name, description, input_schema }: ToolDefinition) -> Value {
        json!({ "type": "function", "function": { "name": name, "description": description, "parameters": input_schema } })
    }

    fn request(&self, model: &str, system: &str, tools: &[Value], history: &[Value]) -> Value {
        let system = (!system.is_empty()).then(|| json!({ "role": "system", "content": system }));
        compact(json!({ "model": model, "tools": tools, "messages": Vec::from_iter(system.iter().chain(history)) }))
    }

    fn reply(&self, response: &Value) -> Result<Reply, ReplyError> {
        let choice = &response["choices"][0];
        let finish_reason = choice["finish_reason"].as_str().unwrap_or_default();
        if finish_reason == "error" {
            return Err(ReplyError::reported_in(choice).unwrap_or_else(ReplyError::unexplained));
        }
        // Unknown fields stay in the history, because servers may need them: DeepSeek requires its `reasoning_content`.
        let mut message = compact(choice["message"].clone());
        let fields = message.as_object_mut().ok_or_else(|| ReplyError::missing("choices[0].message"))?;
        fields.shift_remove("annotations");
        let listed = fields.get_mut("tool_calls").and_then(Value::as_array_mut);
        let calls = listed.into_iter().flatten().map(call).collect::<Result<Vec<_>, _>>()?;
        fields.entry("content").or_insert_with(|| if calls.is_empty() { "".into() } else { Value::Null });

        let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let stop = match stop(finish_reason) {
            Stop::Complete if refusal.is_some() => Stop::Refused,
            stop => stop,
        };
        let content = &message["content"];
        let text = refusal.or(content.as_str()).map_or_else(|| joined(items(content), "text"), str::to_owned);
        // Several servers refuse a message that has neither content nor calls, whatever reasoning it has.
        let has_media = !message["audio"].is_null() || !message["images"].is_null();
        let history = Vec::from_iter((!calls.is_empty() || !text.trim().is_empty() || has_media).then_some(message));
        Ok(Reply { text, calls, history, stop, usage: usage(response) })
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let answer = |output: &Output<'_>| json!({ "role": "tool", "tool_call_id": output.id, "content": output.flagged_text() });
        let mut messages: Vec<Value> = outputs.iter().map(answer).collect();

        // A `tool` message cannot hold images, and the `tool` messages for one reply must be consecutive. So the images
        // go in one user message after them.
        let mut parts = Vec::new();
        for output in outputs.iter().filter(|output| !output.images.is_empty()) {
            parts.push(json!({ "type": "text", "text": format!("Images from tool call {}:", output.id) }));
            parts.extend(
                output.images.iter().map(|it| json!({ "type": "image_url", "image_url": { "url": data_url(it) } })),
            );
        }
        messages.extend((!parts.is_empty()).then(|| json!({ "role": "user", "content": parts })));
        messages
    }
}

pub(super) fn stop(finish_reason: &str) -> Stop {
    match finish_reason {
        "length" | "model_length" | "insufficient_system_resource" | "abort" => Stop::Truncated,
        "content_filter" => Stop::Refused,
        _ => Stop::Complete,
    }
}

/// Reads one of `tool_calls`, and repairs its id, type and arguments so that a server accepts it in the history.
fn call(item: &mut Value) -> Result<ToolCall, ReplyError> {
    let name = item["function"]["name"]
        .as_str()
        .ok_or_else(|| ReplyError::missing("function.name in a tool call"))?
        .to_owned();
    let id = item["id"].as_str().filter(|id| !id.is_empty());
    let id = id.map_or_else(|| format!("call_{:016x}", fastrand::u64(..)), str::to_owned);
    item["id"] = id.as_str().into();
    item["type"] = "function".into();
    Ok(ToolCall::new(id, name, take_arguments(&mut item["function"]["arguments"])))
}

/// Returns a call's arguments as the model wrote them. Leaves valid JSON text in `field`, because local model servers
/// parse the arguments in the history.
pub(super) fn take_arguments(field: &mut Value) -> Arguments {
    let text = match field.take() {
        Value::String(text) if !text.trim().is_empty() => text,
        Value::String(_) | Value::Null => "{}".into(),
        parsed => parsed.to_string(),
    };
    let is_json = serde_json::from_str::<IgnoredAny>(&text).is_ok();
    *field = if is_json { text.clone() } else { json!({ "invalid_json": text }).to_string() }.into();
    text.into()
}

fn usage(response: &Value) -> Option<Usage> {
    let usage = &response["usage"];
    let mut details = usage["prompt_tokens_details"].clone();
    if details["cached_tokens"].is_null() {
        // DeepSeek and llama.cpp report cached tokens in fields of their own.
        details =
            json!({ "cached_tokens": usage.get("prompt_cache_hit_tokens").unwrap_or(&response["timings"]["cache_n"]) });
    }
    Usage::from_inclusive(&usage["prompt_tokens"], &details, &usage["completion_tokens"])
}
