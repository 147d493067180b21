//! From an MCP result to the value that a program gets. The data stays JSON text throughout.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

use super::{overlap::says_more, wire};
use crate::{
    json::Json,
    schema::Schema,
    text::{clip, count, member},
    tool::{Call, ErrorCode, Image, ToolError},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolResult<'a> {
    #[serde(borrow)]
    content: Option<Vec<Block<'a>>>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    result_type: Option<String>,
    input_requests: Option<serde_json::Map<String, Value>>,
    request_state: Option<String>,
}

fn even_null<'de, D: Deserializer<'de>>(field: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}

/// A content block of any type, or the resource inside one.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(alias = "blob")]
    data: Option<String>,
    mime_type: Option<String>,
    uri: Option<String>,
    #[serde(borrow)]
    resource: Option<Box<Block<'a>>>,
}

impl<'a> ToolResult<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, ToolError> {
        serde_json::from_str(text).map_err(|error| ToolError::new(wire::malformed(&error)).outcome_unknown())
    }

    pub(super) fn is_error(&self) -> bool {
        self.is_error == Some(true)
    }

    pub(super) fn is_task(&self) -> bool {
        self.result_type.as_deref() == Some("task")
    }

    pub(super) fn has_link(&self) -> bool {
        self.content.iter().flatten().any(|block| block.kind.as_deref() == Some("resource_link"))
    }

    /// The `requestState` to send with the next request, if the server asks for the request to be repeated.
    pub(super) fn state_to_return(&self) -> Result<Option<String>, ToolError> {
        let asks_user = self.input_requests.as_ref().is_some_and(|requests| !requests.is_empty());
        match self.result_type.as_deref() {
            None | Some("complete") => Ok(None),
            Some("input_required") if !asks_user && self.request_state.is_some() => Ok(self.request_state.clone()),
            Some(kind) => {
                Err(ToolError::new(format!("the server answered {kind:?}, which a program cannot follow up")))
            }
        }
    }

    /// The structured content if the tool has an output `schema`, otherwise the text. Images are attached to `call`.
    pub(super) fn into_value(self, tool: &str, schema: Option<&Value>, call: &Call) -> Result<Json, ToolError> {
        let (is_error, is_structured) = (self.is_error(), schema.is_some());
        // Many servers send `structuredContent: null` to mean "absent", so `null` counts only where it is expected.
        let expects_null = || match schema {
            Some(schema) => Schema::read(schema).admits_null(),
            None => self.content.as_ref().is_none_or(Vec::is_empty),
        };
        let structured = self.structured_content.filter(|data| data.get() != "null" || (!is_error && expects_null()));
        let is_copy = structured.zip(self.content.as_deref()).is_some_and(|(data, blocks)| only_repeats(data, blocks));
        let structured = structured.map(|data| Json::from(data.to_owned()));
        let parts: Vec<Part> = self.content.into_iter().flatten().filter_map(|block| block.into_part(call)).collect();
        let point_to_raw = |half: &str, field: &str| {
            call.note(format!(
                "Note: the {half} of {tool} says more. Use (await tools{}.raw(args)).{field}.",
                member(tool)
            ));
        };
        if is_error {
            let message = as_string(parts, structured.as_ref()).to_text();
            let mut error =
                ToolError::new(if message.is_empty() { "the tool failed without a message" } else { &message });
            error.data = structured;
            return Err(error);
        }
        match structured {
            Some(data) if is_structured => {
                if !is_copy && parts.iter().any(|part| says_more(part.as_str(), data.as_str())) {
                    point_to_raw("text", "content");
                }
                Ok(data)
            }
            // Some servers that declare a schema send the data only as text.
            None if is_structured => {
                let text = as_string(parts, None).to_text();
                text.parse().map_err(|_| {
                    let text = clip(&text, 2000);
                    let message =
                        format!("{tool} finished, but its result lacks the declared structured content: {text}");
                    ToolError::with_code(ErrorCode::InvalidOutput, message)
                })
            }
            _ => {
                let text = as_string(parts, structured.as_ref());
                if !is_copy && structured.is_some_and(|data| says_more(data.as_str(), text.as_str())) {
                    point_to_raw("structured content", "structuredContent");
                }
                Ok(text)
            }
        }
    }
}

/// Whether the structured content is `{ content: blocks }`.
fn only_repeats(structured: &RawValue, blocks: &[Block<'_>]) -> bool {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wrapper<'a> {
        #[serde(borrow)]
        content: Vec<Block<'a>>,
    }
    // Check the first bytes, so that structured content of any other shape is not parsed a second time.
    let mut start = structured.get().bytes().filter(|byte| !byte.is_ascii_whitespace());
    br#"{"content":[{"#.iter().all(|&byte| start.next() == Some(byte))
        && serde_json::from_str::<Wrapper>(structured.get()).is_ok_and(|copy| copy.content == blocks)
}

/// What a block adds to the text of a result.
enum Part<'a> {
    /// A JSON string, as the server wrote it.
    Text(&'a RawValue),
    /// Stands for something that is not text.
    Placeholder(String),
}

impl Part<'_> {
    fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text.get(),
            Self::Placeholder(note) => note,
        }
    }
}

impl PartialEq for Block<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text.map(RawValue::get) == other.text.map(RawValue::get)
            && (&self.data, &self.mime_type, &self.uri) == (&other.data, &other.mime_type, &other.uri)
            && self.resource == other.resource
    }
}

impl<'a> Block<'a> {
    fn into_part(self, call: &Call) -> Option<Part<'a>> {
        let kind = self.kind.clone().unwrap_or_else(|| "content".to_owned());
        let Self { text, data, mime_type, uri, .. } = if let Some(inner) = self.resource { *inner } else { self };
        if let Some(text) = text {
            return Some(if text.get().starts_with('"') {
                Part::Text(text)
            } else {
                Part::Placeholder(text.to_string())
            });
        }
        let label = [Some(&kind), uri.as_ref(), mime_type.as_ref()].into_iter().flatten();
        let label = label.map(|word| clip(word, 2000)).collect::<Vec<_>>().join(" ");
        let Some(data) = data else { return Some(Part::Placeholder(format!("[{label}]"))) };
        let mime_type = mime_type.unwrap_or_default();
        if mime_type.starts_with("image/") {
            call.attach(Image { mime_type, data });
            return None;
        }
        let bytes = STANDARD.decode(&data).unwrap_or_default();
        Some(Part::Placeholder(format!("[{label}, {}; .raw() has the data]", count(bytes.len(), "byte"))))
    }
}

/// Joins the parts into one JSON string, a line each. If no part is text, the structured content comes first.
fn as_string(mut parts: Vec<Part>, structured: Option<&Json>) -> Json {
    if let [Part::Text(only)] = parts[..] {
        return only.to_owned().into();
    }
    if let Some(data) = structured.filter(|_| !parts.iter().any(|part| matches!(part, Part::Text(_)))) {
        parts.insert(0, Part::Placeholder(data.to_string()));
    }
    let lines = parts.into_iter().map(|part| match part {
        Part::Text(text) => Json::from(text.to_owned()).to_text(),
        Part::Placeholder(note) => note,
    });
    Value::from(lines.collect::<Vec<_>>().join("\n")).into()
}
