//! The question that a user is shown about a call, and the answers that they can give.

use std::fmt::Write;

use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::id::Id;
use crate::{
    executor::Request,
    text::{clip, count, member},
};

const ARGUMENT_BYTES: usize = 8000;
const DESCRIPTION_BYTES: usize = 300;
/// A list or a map whose JSON is no longer than this stays on one line, and no text is cut shorter than this.
const SHORT: usize = 100;

const FIELD: &str = "answer";
const CHOICES: [(&str, Choice); 3] = [
    ("Allow once", Choice::Once),
    ("Allow the rest of this tool's calls in this run", Choice::Rest),
    ("No, nor the rest", Choice::No),
];

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Choice {
    Once,
    Rest,
    No,
    Unanswered,
}

impl Choice {
    /// Reads a client's reply to [`Question::form`]. A client that only offers to accept or decline sends no field.
    pub(super) fn of(reply: Option<ElicitResult>) -> Self {
        let Some(ElicitResult { action, content, .. }) = reply else { return Self::Unanswered };
        match (action, &content.unwrap_or_default()[FIELD]) {
            (ElicitationAction::Accept, Value::Null) => Self::Once,
            (ElicitationAction::Accept, given) => {
                CHOICES.iter().find(|(label, _)| given == label).map_or(Self::Unanswered, |&(_, choice)| choice)
            }
            (ElicitationAction::Decline, _) => Self::No,
            _ => Self::Unanswered,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) id: Id,
    pub(super) tool: String,
    message: String,
    is_from_program: bool,
}

impl Question {
    /// Asks about `request`. `description` is what the model said about its program.
    pub(super) fn new(request: &Request, description: Option<&str>) -> Self {
        let tool = request.tool().name().to_owned();
        let mut parts = vec![format!("Allow {}?", visible(&tool)), arguments(request.arguments())];
        if let Some(description) = description.filter(|text| !text.trim().is_empty()) {
            let quoted = Value::from(clip(description, DESCRIPTION_BYTES)).to_string();
            parts.push(format!("The model says of its program: {}", visible(&quoted)));
        }
        if let Some(reason) = request.reason() {
            parts.push(format!("Why you are asked: {reason}"));
        }
        if request.queued() > 0 {
            parts.push(format!("Waiting behind this one: {}.", count(request.queued(), "call")));
        }
        Self { id: Id::random(), tool, message: parts.join("\n\n"), is_from_program: request.parent_id().is_some() }
    }

    pub(super) fn form(&self) -> ElicitRequestParams {
        let labels = CHOICES.map(|(label, _)| label);
        let field = json!({ "type": "string", "title": "Answer", "enum": labels, "default": labels[0] });
        let properties = if self.is_from_program { json!({ FIELD: field }) } else { json!({}) };
        let schema = serde_json::from_value(json!({ "type": "object", "properties": properties }));
        let requested_schema = schema.expect("a form with one choice is valid");
        ElicitRequestParams::FormElicitationParams { meta: None, message: self.message.clone(), requested_schema }
    }
}

/// A line for each argument. Long texts share the room, so that one of them cannot hide the arguments after it.
fn arguments(arguments: &Value) -> String {
    let mut leaves = Vec::new();
    flatten(String::new(), arguments, &mut leaves);
    let long_texts = leaves.iter().filter(|(_, value)| value.as_str().is_some_and(|text| text.len() > SHORT)).count();
    let room = (ARGUMENT_BYTES / long_texts.max(1)).max(SHORT);
    let mut shown = String::new();
    for (index, (path, value)) in leaves.iter().enumerate() {
        if shown.len() > 2 * ARGUMENT_BYTES {
            _ = write!(shown, "({} not shown)", count(leaves.len() - index, "more value"));
            break;
        }
        _ = writeln!(shown, "{}:{}", visible(&clip(path.trim_start_matches('.'), SHORT)), leaf(value, room));
    }
    if leaves.is_empty() { "It has no arguments.".to_owned() } else { shown.trim_end_matches('\n').to_owned() }
}

fn flatten<'a>(path: String, value: &'a Value, leaves: &mut Vec<(String, &'a Value)>) {
    let is_split = || path.is_empty() || value.to_string().len() > SHORT;
    match value {
        Value::Object(fields) if is_split() => {
            fields.iter().for_each(|(key, value)| flatten(path.clone() + &member(key), value, leaves));
        }
        Value::Array(items) if is_split() => {
            items.iter().enumerate().for_each(|(index, value)| flatten(format!("{path}[{index}]"), value, leaves));
        }
        _ => leaves.push((path, value)),
    }
}

fn leaf(value: &Value, room: usize) -> String {
    let Some(text) = value.as_str() else { return format!(" {}", visible(&value.to_string())) };
    let start = &text[..text.floor_char_boundary(room)];
    // Each line of a text has a mark, so that none can pass for another argument or for the gateway's own words.
    let mut shown: String = if start.contains('\n') {
        start.split('\n').map(|line| format!("\n  | {}", visible(line))).collect()
    } else {
        format!(" {}", visible(&Value::from(start).to_string()))
    };
    if start.len() < text.len() {
        _ = write!(shown, "\n  ({} not shown)", count(text.len() - start.len(), "more byte"));
    }
    shown
}

/// Escapes the characters that could hide text, reorder it or start a line.
fn visible(text: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
    };
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
