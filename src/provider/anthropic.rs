//! Anthropic Messages.

use serde_json::{Value, json};

use super::{
    dialect::{Dialect, Output, compact, joined},
    reply::{Reply, ReplyError, Stop, Usage},
};
use crate::{executor::ToolCall, sdk::ToolDefinition, tool::Image};

/// Anthropic requires a limit on the tokens of a reply. This value leaves room for a long program.
const MAX_TOKENS: u32 = 8192;

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    fn tool(&self, ToolDefinition { name, description, input_schema }: ToolDefinition) -> Value {
        json!({ "name": name, "description": description, "input_schema": input_schema })
    }

    fn request(&self, model: &str, system: &str, tools: &[Value], history: &[Value]) -> Value {
        // Anthropic caches a prompt only up to a `cache_control` marker. The marker on the system prompt lets other
        // conversations reuse that prompt, and the top-level marker caches the whole history.
        let cache = json!({ "type": "ephemeral" });
        let system = (!system.is_empty()).then(|| json!([{ "type": "text", "text": system, "cache_control": cache }]));
        compact(json!({
            "model": model,
            "max_tokens": MAX_TOKENS,
            "cache_control": cache,
            "tools": tools,
            "system": system,
            "messages": history,
        }))
    }

    fn reply(&self, response: &Value) -> Result<Reply, ReplyError> {
        let mut blocks = response["content"].as_array().ok_or_else(|| ReplyError::missing("content"))?.clone();
        // Anthropic may reply with empty text blocks or no content, but refuses both in the history of a request.
        blocks.retain(|block| {
            block["type"] != "text" || block["text"].as_str().is_some_and(|text| !text.trim().is_empty())
        });
        let stop = match response["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded" | "server_timeout") => Stop::Truncated,
            Some("refusal") => Stop::Refused,
            Some("pause_turn" | "compaction") => Stop::Paused,
            Some("schema_enforcement_failed") => {
                return Err(ReplyError::Provider("the model's output does not match its schema".into()));
            }
            _ => Stop::Complete,
        };
        // It also refuses a message that ends in reasoning. A paused turn must go back as it came.
        let is_reasoning = |block: &mut Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
        while stop != Stop::Paused && blocks.pop_if(is_reasoning).is_some() {}
        // The input of a streamed call is text if it was not a whole object, and the history must have an object.
        let mut calls = Vec::new();
        for block in &mut blocks {
            calls.extend((block["type"] == "tool_use").then(|| call(block)).transpose()?);
            if let Some(input) = block.get_mut("input").filter(|input| input.is_string()) {
                *input = json!({ "invalid_json": input.take() });
            }
        }
        let text = joined(&blocks, "text");
        let history = Vec::from_iter((!blocks.is_empty()).then(|| json!({ "role": "assistant", "content": blocks })));
        Ok(Reply { text, calls, history, stop, usage: usage(&response["usage"]) })
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let (mut results, mut trailing) = (Vec::new(), Vec::new());
        for output in outputs {
            let text = if output.is_error && output.text.trim().is_empty() { "Error" } else { &output.text };
            let mut content =
                Vec::from_iter((!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text })));
            // Anthropic allows no images in a failed result, so its images go after all the results of the turn.
            let place = if output.is_error { &mut trailing } else { &mut content };
            place.extend(output.images.iter().map(|&it| image(it)));
            results.push(compact(json!({
                "type": "tool_result",
                "tool_use_id": output.id,
                "content": content,
                "is_error": output.is_error.then_some(true),
            })));
        }
        results.append(&mut trailing);
        vec![json!({ "role": "user", "content": results })]
    }
}

fn call(block: &Value) -> Result<ToolCall, ReplyError> {
    let (id, name) = block["id"]
        .as_str()
        .zip(block["name"].as_str())
        .ok_or_else(|| ReplyError::missing("id or name in a tool_use"))?;
    Ok(match &block["input"] {
        Value::String(text) => ToolCall::new(id, name, text.as_str()),
        input => ToolCall::new(id, name, input.clone()),
    })
}

fn image(image: &Image) -> Value {
    json!({ "type": "image", "source": { "type": "base64", "media_type": image.mime_type, "data": image.data } })
}

fn usage(usage: &Value) -> Option<Usage> {
    Some(Usage {
        cached: usage["cache_read_input_tokens"].as_u64().unwrap_or(0),
        cache_written: usage["cache_creation_input_tokens"].as_u64().unwrap_or(0),
        uncached: usage["input_tokens"].as_u64()?,
        output: usage["output_tokens"].as_u64()?,
    })
}
