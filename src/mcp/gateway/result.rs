//! From a call's result to MCP's.

use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock},
};
use serde_json::Value;

use super::listing::output_schema;
use crate::{CallResult, ErrorCode, Tool};

/// `is_relayed` says that the result is the whole reply of an upstream server, which then passes as it is.
pub(super) fn convert(outcome: CallResult, tool: Option<&Tool>, is_relayed: bool) -> Result<CallToolResult, ErrorData> {
    let structured = match &outcome.result {
        Ok(reply) if is_relayed => match reply.parse() {
            Ok(reply) => return Ok(reply),
            Err(_) => None,
        },
        Ok(value) => tool.and_then(output_schema).and_then(|_| value.parse::<Value>().ok()),
        // A tool that exists but is not direct gets advice that the model should read.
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
