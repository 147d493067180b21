//! The events of Anthropic Messages.

use serde_json::{Value, json};

use super::{
    Accumulator,
    merge::{Object, append, field, overwrite},
};
use crate::provider::reply::ReplyError;

#[derive(Default)]
pub(super) struct Message {
    has_started: bool,
    blocks: Vec<Block>,
    usage: Object,
    stop_reason: Option<String>,
    has_stopped: bool,
}

struct Block {
    fields: Object,
    /// The JSON text of a tool's input, so far.
    input: String,
    has_stopped: bool,
}

impl Accumulator for Message {
    fn add<'a>(&mut self, event: &'a Value) -> Result<&'a str, ReplyError> {
        let kind = event["type"].as_str().ok_or_else(|| ReplyError::missing("type in an event"))?;
        let out_of_order = || ReplyError::Malformed(format!("a {kind} event is out of order"));
        let index = event["index"].as_u64().and_then(|index| usize::try_from(index).ok());
        match kind {
            "message_start" if self.has_started => return Err(out_of_order()),
            "message_start" => {
                self.has_started = true;
                let content = event["message"]["content"].as_array();
                self.blocks.extend(content.into_iter().flatten().map(|block| Block::new(block, true)));
                overwrite(&mut self.usage, &event["message"]["usage"]);
                self.stop_reason = event["message"]["stop_reason"].as_str().map(str::to_owned);
            }
            "content_block_start" if index != Some(self.blocks.len()) => return Err(out_of_order()),
            "content_block_start" => {
                self.blocks.push(Block::new(&event["content_block"], false));
                return Ok(event["content_block"]["text"].as_str().unwrap_or_default());
            }
            "content_block_delta" | "content_block_stop" => {
                let index = index.filter(|&index| index < self.blocks.len()).ok_or_else(out_of_order)?;
                if kind == "content_block_delta" {
                    return Ok(self.blocks[index].add(&event["delta"]));
                }
                self.blocks[index].has_stopped = true;
                // The API withdraws a block that the model did not finish, and may use its index again.
                if event["incomplete"] == true {
                    self.blocks.remove(index);
                }
            }
            "message_delta" => {
                // The counts are totals, not increments.
                overwrite(&mut self.usage, &event["usage"]);
                self.stop_reason =
                    event["delta"]["stop_reason"].as_str().map(str::to_owned).or(self.stop_reason.take());
            }
            "message_stop" => self.has_stopped = true,
            _ => {}
        }
        Ok("")
    }

    fn finish(self: Box<Self>) -> Option<Value> {
        let stop_reason = self.stop_reason.filter(|_| self.has_stopped)?;
        let content: Value = self.blocks.into_iter().map(Block::finish).collect();
        Some(json!({ "content": content, "stop_reason": stop_reason, "usage": self.usage }))
    }
}

impl Block {
    fn new(start: &Value, has_stopped: bool) -> Self {
        Self { fields: start.as_object().cloned().unwrap_or_default(), input: String::new(), has_stopped }
    }

    fn add<'a>(&mut self, delta: &'a Value) -> &'a str {
        match delta["type"].as_str().unwrap_or_default() {
            "text_delta" => {
                append(field(&mut self.fields, "text"), &delta["text"]);
                return delta["text"].as_str().unwrap_or_default();
            }
            "thinking_delta" => append(field(&mut self.fields, "thinking"), &delta["thinking"]),
            "citations_delta" => append(field(&mut self.fields, "citations"), &json!([delta["citation"]])),
            "input_json_delta" => self.input += delta["partial_json"].as_str().unwrap_or_default(),
            "signature_delta" | "compaction_delta" => {
                let kind = field(&mut self.fields, "type").take();
                overwrite(&mut self.fields, delta);
                self.fields.insert("type".into(), kind);
            }
            _ => {}
        }
        ""
    }

    /// The whole block. An input that is not a whole object is left as text, which fails the call.
    fn finish(mut self) -> Value {
        // llama.cpp starts a call without the empty input that Anthropic gives it.
        if self.fields.get("type").is_some_and(|kind| kind == "tool_use") {
            self.fields.entry("input").or_insert(json!({}));
        }
        if let Some(input) = self.fields.get_mut("input") {
            if !self.input.trim().is_empty() {
                *input = serde_json::from_str(&self.input).map_or_else(|_| self.input.into(), Value::Object);
            } else if !self.has_stopped {
                *input = "{".into();
            }
        }
        self.fields.into()
    }
}
