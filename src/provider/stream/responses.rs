//! The events of OpenAI Responses. The last one holds the whole response.

use std::mem::take;

use serde_json::Value;

use super::{Accumulator, merge::Object};
use crate::provider::{dialect::items, reply::ReplyError};

#[derive(Default)]
pub(super) struct Response {
    /// The finished items, for a server that does not repeat them in its last event.
    items: Vec<Value>,
    whole: Option<Object>,
}

impl Accumulator for Response {
    fn add<'a>(&mut self, event: &'a Value) -> Result<&'a str, ReplyError> {
        let response = &event["response"];
        match event["type"].as_str().ok_or_else(|| ReplyError::missing("type in an event"))? {
            "response.output_text.delta" | "response.refusal.delta" => {
                return Ok(event["delta"].as_str().unwrap_or_default());
            }
            "response.output_item.done" => self.items.push(event["item"].clone()),
            "response.failed" => return Err(ReplyError::reported_in(response).unwrap_or_else(ReplyError::unexplained)),
            kind @ ("response.completed" | "response.incomplete") => {
                let mut whole =
                    response.as_object().ok_or_else(|| ReplyError::missing("response in an event"))?.clone();
                if items(&response["output"]).is_empty() {
                    whole.insert("output".into(), take(&mut self.items).into());
                }
                if kind == "response.incomplete" {
                    whole.insert("status".into(), "incomplete".into());
                }
                self.whole = Some(whole);
            }
            _ => {}
        }
        Ok("")
    }

    fn finish(self: Box<Self>) -> Option<Value> {
        self.whole.map(Value::Object)
    }
}
