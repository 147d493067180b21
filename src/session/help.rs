//! The body of `tool_help`.

use std::sync::Arc;

use futures_util::FutureExt;

use super::state::SessionState;
use crate::{
    executor::invalid_arguments,
    json::Json,
    sdk::HelpQuery,
    tool::{ErrorCode, TOOL_HELP, Tool, ToolError},
};

pub(super) fn tool_help(session: &SessionState) -> Arc<Tool> {
    let owner = session.clone();
    Arc::new(session.runtime.tool_help.with_body(move |arguments, _| {
        let session = owner.clone();
        async move {
            let query: HelpQuery =
                serde_json::from_value(arguments).map_err(|error| invalid_arguments(TOOL_HELP, error))?;
            // Use a blocking thread, because the first search of a large catalog builds an index.
            let answer = tokio::task::spawn_blocking(move || session.sdk().help(&query)).await?;
            Ok(Json::new(&answer.map_err(|error| ToolError::with_code(ErrorCode::InvalidArgs, error.to_string()))?)?)
        }
        .boxed()
    }))
}
