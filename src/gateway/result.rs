//! Converts a call's result to the result of an MCP `tools/call` request.

use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock, EmbeddedResource, ResourceContents},
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::listing::output_schema;
use crate::{
    executor::CallResult,
    images::ImageFilter,
    json::Json,
    limits::Limits,
    text::clip,
    tool::{ErrorCode, Tool},
};

/// Converts `outcome` for the client. `is_relayed` means that it holds an upstream server's whole reply, which is
/// passed on except for images that the client or its model would refuse.
pub(super) fn convert(
    outcome: CallResult,
    tool: Option<&Tool>,
    is_relayed: bool,
    limits: &Limits,
) -> Result<CallToolResult, ErrorData> {
    let structured = match &outcome.result {
        Ok(reply) if is_relayed => {
            let relayed = reply.parse().or_else(|_| block_by_block(reply));
            return relayed
                .map(|reply| filter_images(reply, limits))
                .map_err(|error| ErrorData::internal_error(format!("the reply cannot be parsed: {error}"), None));
        }
        Ok(value) => tool.and_then(output_schema).and_then(|_| value.parse::<Value>().ok()),
        // Only a tool that does not exist is a protocol error. Calling a tool that only programs may use gives an
        // ordinary failed result, so that the model reads the advice in it.
        Err(error) if error.code == ErrorCode::UnknownTool && tool.is_none() => {
            return Err(ErrorData::invalid_params(error.message.clone(), None));
        }
        Err(_) => None,
    };
    let (is_error, text) = (outcome.is_error(), ContentBlock::text(outcome.text()));
    let images = outcome.images.into_iter().map(|image| ContentBlock::image(image.data, image.mime_type));
    let content = [text].into_iter().chain(images).collect();
    let mut result = if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = structured;
    Ok(result)
}

/// Leaves out the images of a relayed reply that the client or its model's provider would refuse.
fn filter_images(mut reply: CallToolResult, limits: &Limits) -> CallToolResult {
    let mut filter = ImageFilter::new(limits);
    reply.content.retain_mut(|block| match block {
        ContentBlock::Image(image) => filter.admit(&mut image.mime_type, &mut image.data),
        ContentBlock::Resource(EmbeddedResource {
            resource: ResourceContents::BlobResourceContents { mime_type: Some(mime_type), blob, .. },
            ..
        }) if mime_type.starts_with("image/") => filter.admit(mime_type, blob),
        _ => true,
    });
    reply.content.extend(filter.take_note().map(ContentBlock::text));
    reply
}

/// Reads a reply that rmcp cannot parse, one content block at a time, so that an invalid block does not lose the
/// others.
fn block_by_block(reply: &Json) -> serde_json::Result<CallToolResult> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Parts {
        content: Option<Vec<Box<RawValue>>>,
        structured_content: Option<Value>,
        is_error: Option<bool>,
    }
    let parts: Parts = reply.parse()?;
    let mut result = CallToolResult::success(parts.content.iter().flatten().map(|text| block(text)).collect());
    (result.structured_content, result.is_error) = (parts.structured_content, parts.is_error);
    Ok(result)
}

/// Parses one content block. An invalid block is reduced to its text or image, or else to a line that describes it.
fn block(text: &RawValue) -> ContentBlock {
    let block: Value = serde_json::from_str(text.get()).unwrap_or_default();
    ContentBlock::deserialize(&block).unwrap_or_else(|_| {
        let field = |key| block.get("resource").unwrap_or(&block).get(key).and_then(Value::as_str);
        match (field("text"), field("data").or(field("blob")), field("mimeType")) {
            (Some(text), ..) => ContentBlock::text(text),
            (None, Some(data), Some(kind)) if kind.starts_with("image/") => ContentBlock::image(data, kind),
            (None, _, kind) => {
                let label = [block["type"].as_str().or(Some("content")), field("uri"), kind];
                let label = label.into_iter().flatten().collect::<Vec<_>>().join(" ");
                ContentBlock::text(format!("[{}, which is not valid MCP]", clip(&label, 2000)))
            }
        }
    })
}
