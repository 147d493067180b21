//! The conversions to and from providers' JSON. The second suite checks that JSON against their SDKs' types.

mod definitions;
mod replies;
mod results;
mod streams;

use ptc_host::{
    provider::{Adapter, Api},
    sdk::{ModelInput, ToolDefinition},
};
use serde_json::{Value, json};

const APIS: [Api; 3] = [Api::Chat, Api::Responses, Api::Anthropic];

fn adapter<'a>(api: Api, tools: impl IntoIterator<Item = (&'a str, Value)>) -> Adapter {
    let define = |(name, input_schema): (&str, _)| ToolDefinition {
        name: name.into(),
        description: String::new(),
        input_schema,
    };
    Adapter::new(api, ModelInput { instructions: String::new(), tools: tools.into_iter().map(define).collect() })
}

/// A response with these calls, which is `cut` off or complete.
fn response(api: Api, calls: &[(&str, Value)], cut: bool) -> Value {
    let each = |call: fn(&str, &Value) -> Value| Vec::from_iter(calls.iter().map(|(name, input)| call(name, input)));
    match api {
        Api::Chat => json!({ "choices": [{
            "finish_reason": if cut { "length" } else { "tool_calls" },
            "message": { "tool_calls": each(|name, input| json!({ "function": { "name": name, "arguments": input.to_string() } })) },
        }] }),
        Api::Responses => json!({
            "status": if cut { "incomplete" } else { "completed" },
            "output": each(|name, input| json!({ "type": "function_call", "call_id": name, "name": name, "arguments": input.to_string() })),
        }),
        _ => json!({
            "stop_reason": if cut { "max_tokens" } else { "tool_use" },
            "content": each(|name, input| json!({ "type": "tool_use", "id": name, "name": name, "input": input })),
        }),
    }
}
