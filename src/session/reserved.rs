//! The bodies of `run_code` and `tool_help`.

use std::sync::Arc;

use futures_util::FutureExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Options, Session,
    options::Resume,
    run::{self, Task},
};
use crate::{
    executor::invalid_arguments,
    json::Json,
    sdk::{self, HelpQuery},
    tool::{ErrorCode, RUN_CODE, TOOL_HELP, Tool, ToolError},
};

/// The two tools without their bodies, so that all sessions share their validators.
pub(super) struct Reserved {
    run_code: Tool,
    tool_help: Tool,
}

#[derive(Deserialize)]
struct RunCode {
    code: String,
    #[serde(default)]
    resume: Option<bool>,
}

impl Reserved {
    pub(super) fn new() -> Self {
        Self {
            run_code: Tool::external(sdk::run_code_spec()),
            tool_help: Tool::external(sdk::tool_help_spec()).read_only(),
        }
    }

    pub(super) fn run_code(&self, session: &Session, options: &Options) -> Arc<Tool> {
        let (session, options) = (session.clone(), options.clone());
        Arc::new(self.run_code.with_body(move |arguments, call| {
            let (session, options) = (session.clone(), options.clone());
            async move {
                let RunCode { code, resume } = parse(RUN_CODE, arguments)?;
                let resume = resume.unwrap_or(false).then(|| options.resume.clone().unwrap_or(Resume::LastFailure));
                let options = Options { resume, cancel: call.cancellation().clone(), ..options };
                let step = run::start(&session, call.id().to_owned(), &code, Task::Run, options).await;
                step.images.into_iter().for_each(|image| call.attach(image));
                if let Some(suspended) = step.suspended {
                    call.leave_pending(Arc::new(suspended));
                }
                if step.ok { Ok(Json::new(&step.output)?) } else { Err(ToolError::new(step.output)) }
            }
            .boxed()
        }))
    }

    pub(super) fn tool_help(&self, session: &Session) -> Arc<Tool> {
        let session = session.clone();
        Arc::new(self.tool_help.with_body(move |arguments, _| {
            let session = session.clone();
            async move {
                let query: HelpQuery = parse(TOOL_HELP, arguments)?;
                // The first search of a large catalog builds an index.
                let answer = tokio::task::spawn_blocking(move || session.sdk().help(&query)).await?;
                Ok(Json::new(
                    &answer.map_err(|error| ToolError::with_code(ErrorCode::InvalidArgs, error.to_string()))?,
                )?)
            }
            .boxed()
        }))
    }
}

fn parse<T: DeserializeOwned>(tool: &str, arguments: Value) -> Result<T, ToolError> {
    serde_json::from_value(arguments).map_err(|error| invalid_arguments(tool, error))
}
