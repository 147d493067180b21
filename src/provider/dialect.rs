//! The parts of the JSON that differ between APIs.

use serde_json::Value;

use super::reply::{Reply, ReplyError};
use crate::{
    executor::{Arguments, CallResult},
    sdk::ToolDefinition,
    tool::Image,
};

pub(super) trait Dialect {
    /// Writes a tool's definition. The name and schema in `tool` are already ones that the API accepts.
    fn tool(&self, tool: ToolDefinition) -> Value;

    /// Writes a request's body. The history comes last, so that each request's text extends that of the previous one.
    fn request(&self, model: &str, system: &str, tools: &[Value], history: &[Value]) -> Value;

    /// Reads a response. Aliases of tool and argument names stay in the calls, for the adapter to map back.
    fn reply(&self, response: &Value) -> Result<Reply, ReplyError>;

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value>;
}

/// A call's result, without the images that would make a provider refuse every later request.
pub(super) struct Output<'a> {
    pub(super) id: &'a str,
    pub(super) text: String,
    pub(super) is_error: bool,
    pub(super) images: Vec<&'a Image>,
}

impl<'a> Output<'a> {
    /// `image_bytes` limits the base64 of one image, and is `None` for a model that reads only text.
    pub(super) fn new(result: &'a CallResult, image_bytes: Option<usize>) -> Self {
        let mut output = Self { id: &result.id, text: result.text(), is_error: result.is_error(), images: Vec::new() };
        for image in &result.images {
            let is_supported = matches!(&*image.mime_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp");
            let reason = match image_bytes {
                None => "this model reads only text",
                Some(_) if !is_supported => "it is not PNG, JPEG, GIF or WebP",
                Some(limit) if image.data.len() > limit => "it is too large",
                Some(_) => {
                    output.images.push(image);
                    continue;
                }
            };
            let separator = if output.text.is_empty() { "" } else { "\n" };
            output.text += &format!("{separator}[An image is not shown: {reason}.]");
        }
        output
    }

    /// The result's text, starting with "Error" if the call failed. This is for APIs that have no error flag.
    pub(super) fn flagged_text(&self) -> String {
        let flag = if self.is_error && !self.text.starts_with("Error") { "Error: " } else { "" };
        format!("{flag}{}", self.text)
    }
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.mime_type, image.data)
}

/// `object` without its fields that are `null` or `[]`, which some servers refuse.
pub(super) fn compact(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    }
    object
}

/// The strings under `key` in `parts`, joined.
pub(super) fn joined<'a>(parts: impl IntoIterator<Item = &'a Value>, key: &str) -> String {
    parts.into_iter().filter_map(|part| part[key].as_str()).collect()
}

/// The items of `value`, if it is an array.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Makes the arguments of a cut-off call invalid JSON, so that the call fails without running. Some model servers add
/// the missing closing braces, and the call could then write half a file.
pub(super) fn leave_unfinished(arguments: &mut Arguments) {
    let text = match &*arguments {
        Arguments::Text(text) => text.clone(),
        Arguments::Value(value) => value.to_string(),
    };
    let unclosed = text.trim_end().trim_end_matches('}');
    *arguments = if unclosed.is_empty() { "{" } else { unclosed }.into();
}
