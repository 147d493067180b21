//! OpenAI Responses.

use serde_json::{Value, json};

use super::{
    chat::take_arguments,
    dialect::{Dialect, Output, compact, data_url, items, joined, leave_unfinished},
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
        match response["status"].as_str() {
            Some("failed") => return Err(ReplyError::unexplained()),
            Some("cancelled" | "queued" | "in_progress") => return Err(ReplyError::Unfinished),
            _ => {}
        }
        let mut history = response["output"].as_array().ok_or_else(|| ReplyError::missing("output"))?.clone();
        // OpenAI refuses a reasoning item that is not followed by the message or call to which it led.
        while history.pop_if(|item| item["type"] == "reasoning").is_some() {}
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
    let mut arguments = take_arguments(&mut item["arguments"]);
    if item["status"] == "incomplete" {
        leave_unfinished(&mut arguments);
    }
    let (id, name) = item["call_id"]
        .as_str()
        .zip(item["name"].as_str())
        .ok_or_else(|| ReplyError::missing("call_id or name in a call"))?;
    Ok(ToolCall::new(id, name, arguments))
}
