//! The chunks of OpenAI Chat Completions, and the variations of the servers that imitate it.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    Accumulator,
    merge::{Object, append, field, fields},
};
use crate::provider::{
    chat::stop,
    dialect::items,
    reply::{ReplyError, Stop},
};

#[derive(Default)]
pub(super) struct Completion {
    /// The fields beside `choices`, such as `usage`.
    outer: Object,
    message: Object,
    calls: Vec<Call>,
    /// For each `index` that a chunk has given, the place in `calls` of the newest call with it.
    places: HashMap<Option<u64>, usize>,
    finish_reason: Option<String>,
}

#[derive(Default)]
struct Call {
    id: String,
    name: String,
    arguments: Value,
    /// What the server wants back with the call, such as Gemini's signature of its reasoning.
    other: Object,
}

impl Accumulator for Completion {
    fn add<'a>(&mut self, chunk: &'a Value) -> Result<&'a str, ReplyError> {
        let outer = fields(chunk).filter(|&(key, _)| key != "choices");
        self.outer.extend(outer.map(|(key, value)| (key.to_owned(), value.clone())));
        let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
        let Some(choice) = items(&chunk["choices"]).iter().find(is_first) else { return Ok("") };
        let delta = &choice["delta"];
        for (key, part) in fields(delta) {
            match key {
                "tool_calls" => items(part).iter().for_each(|part| self.add_to_call(part)),
                "content" => add_content(field(&mut self.message, key), part),
                "refusal" | "reasoning" | "reasoning_content" | "reasoning_details" | "annotations" => {
                    append(field(&mut self.message, key), part);
                }
                _ => *field(&mut self.message, key) = part.clone(),
            }
        }
        if let Some(reason) = text(&choice["finish_reason"]) {
            self.finish_reason = Some(reason.into());
        }
        let in_a_list = || items(&delta["content"]).iter().find_map(|part| text(&part["text"]));
        Ok(text(&delta["content"]).or_else(in_a_list).or(text(&delta["refusal"])).unwrap_or_default())
    }

    fn finish(mut self: Box<Self>) -> Option<Value> {
        let reason = self.finish_reason?;
        let is_complete = stop(&reason) == Stop::Complete;
        self.message.entry("role").or_insert("assistant".into());
        self.message.insert("tool_calls".into(), self.calls.into_iter().map(|call| call.finish(is_complete)).collect());
        self.outer.insert("choices".into(), json!([{ "message": self.message, "finish_reason": reason }]));
        Some(self.outer.into())
    }
}

impl Completion {
    fn add_to_call(&mut self, part: &Value) {
        let (index, id, name) = (part["index"].as_u64(), text(&part["id"]), text(&part["function"]["name"]));
        // Some servers give every call the same index, or none. A name with another id then starts the next call.
        let is_over =
            |call: &Call| name.is_some() && !call.name.is_empty() && id.map_or(index.is_none(), |id| id != call.id);
        let place = self.places.get(&index).copied().filter(|&place| !is_over(&self.calls[place]));
        let place = place.unwrap_or_else(|| {
            // Some servers give a finish reason after each call, so an earlier one does not cover this call.
            self.finish_reason = None;
            self.places.insert(index, self.calls.len());
            self.calls.push(Call::default());
            self.calls.len() - 1
        });
        let call = &mut self.calls[place];
        id.inspect(|&id| call.id = id.into());
        name.inspect(|&name| call.name = name.into());
        if part["function"]["arguments"] != "" {
            append(&mut call.arguments, &part["function"]["arguments"]);
        }
        let other = fields(part).filter(|(key, _)| !matches!(*key, "index" | "id" | "function"));
        call.other.extend(other.map(|(key, value)| (key.to_owned(), value.clone())));
    }
}

impl Call {
    fn finish(mut self, is_complete: bool) -> Value {
        // The chunks of several calls may alternate, so in a cut-off reply any call may not have begun its arguments.
        let arguments = if self.arguments.is_null() && !is_complete { "{".into() } else { self.arguments };
        let name = (!self.name.is_empty()).then_some(self.name);
        self.other.insert("id".into(), self.id.into());
        self.other.insert("function".into(), json!({ "name": name, "arguments": arguments }));
        self.other.into()
    }
}

/// Content is text or a list of parts. Mistral sends its reasoning as a list, and then its answer as text.
fn add_content(content: &mut Value, part: &Value) {
    let as_list = |text: &Value| if text == "" { json!([]) } else { json!([{ "type": "text", "text": text }]) };
    if content.is_string() && part.is_array() {
        *content = as_list(content);
    }
    if content.is_array() && part.is_string() { append(content, &as_list(part)) } else { append(content, part) }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
