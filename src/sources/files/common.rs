//! What the file tools share.

use schemars::{Schema, transform::transform_subschemas};
use tokio_util::sync::CancellationToken;

use crate::tool::{ErrorCode, ToolError};

/// The most bytes that one call reads into memory. Even in base64, that many fit the default limit on a value.
pub(super) const MAX_BYTES: usize = 32 << 20;

/// Removes `default` from a schema. These defaults only stand for an absent argument, and would cost a model tokens.
pub(super) fn without_defaults(schema: &mut Schema) {
    schema.remove("default");
    transform_subschemas(&mut without_defaults, schema);
}

pub(super) fn stop_if_cancelled(cancel: &CancellationToken) -> Result<(), ToolError> {
    if cancel.is_cancelled() { Err(ToolError::with_code(ErrorCode::Aborted, "cancelled")) } else { Ok(()) }
}

pub(super) fn invalid(message: impl ToString) -> ToolError {
    ToolError::with_code(ErrorCode::InvalidArgs, message.to_string())
}
