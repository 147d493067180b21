//! OpenAI Responses.

use serde_json::{Value, json};

use super::{
    chat::take_arguments,
    dialect::{Dialect, Output, compact, data_url, items, joined},
    reply::{Reply, ReplyError, Stop, Usage},
};
use crate::{executor::ToolCall, sdk::ToolDefinition};

pub(super) struct Responses;

impl Dialect for Responses {
    fn tool(&self, ToolDefinition { name, description, input_schema }: ToolDefinition) -> Value {
        // Strict mode would make every optional argument required.
        json!({ "type": "function", "name": name, "description": description, "parameters": input_schema, "strict": false })
    }

    fn request(&self, model: &str, system: &str, tools: &[Value], history: &[Value]) -> Value {
        let instructions = (!system.is_empty()).then_some(system);
        compact(json!({ "model": model, "tools": tools, "instructions": instructions, "input": history }))
    }

    fn reply(&self, response: &Value) -> Result<Reply, ReplyError> {
        let mut history = response["output"].as_array().ok_or(ReplyError::Missing("output"))?.clone();
        let calls =
            history.iter_mut().filter(|item| item["type"] == "function_call").map(call).collect::<Result<_, _>>()?;
        let parts = || history.iter().filter(|item| item["type"] == "message").flat_map(|item| items(&item["content"]));
        let refusal = joined(parts(), "refusal");
        let stop = if !refusal.is_empty() || response["incomplete_details"]["reason"] == "content_filter" {
            Stop::Refused
        } else if response["status"] == "incomplete" {
            Stop::Truncated
        } else {
            Stop::Complete
        };
        let usage = &response["usage"];
        let usage =
            Usage::from_inclusive(&usage["input_tokens"], &usage["input_tokens_details"], &usage["output_tokens"]);
        Ok(Reply { text: joined(parts(), "text") + &refusal, calls, history, stop, usage })
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let item = |output: &Output<'_>| {
            let mut content = Value::from(output.flagged_text());
            if !output.images.is_empty() {
                let images =
                    output.images.iter().map(|image| json!({ "type": "input_image", "image_url": data_url(image) }));
                content = [json!({ "type": "input_text", "text": content })].into_iter().chain(images).collect();
            }
            json!({ "type": "function_call_output", "call_id": output.id, "output": content })
        };
        outputs.iter().map(item).collect()
    }
}

fn call(item: &mut Value) -> Result<ToolCall, ReplyError> {
    let arguments = take_arguments(&mut item["arguments"]);
    let (id, name) =
        item["call_id"].as_str().zip(item["name"].as_str()).ok_or(ReplyError::Missing("call_id or name in a call"))?;
    Ok(ToolCall::new(id, name, arguments))
}
