//! One server as a provider of resources and prompts, for the gateway to pass on.

use std::{sync::Arc, time::Duration};

use rmcp::{ErrorData, ServiceError};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    exchange::Exchange,
    link::{Link, describe},
    resources::{self, LIST_RESOURCES, List, READ_RESOURCE},
    server::Server,
    wire,
};
use crate::tool::Registry;

/// A client's list is made of every server's, so one slow server must not hold it up for long.
const TIME_TO_LIST: Duration = Duration::from_secs(10);

/// The name under which rules for tools cover a server's prompts, if the server has no tools.
const GET_PROMPT: &str = "get_prompt";

pub(crate) struct Provider {
    server: Arc<Server>,
    link: Link,
}

impl Provider {
    /// `None` unless the server is running, has this kind of `list`, and is not hidden from the user who sees `tools`.
    pub(super) fn new(server: &Arc<Server>, list: List, tools: &Registry) -> Option<Self> {
        let (link, own_tools) = server.running().filter(|(link, _)| list.is_offered(link))?;
        let is_enabled = server.config.filter.compile();
        let admits = |name: &str| is_enabled(name) && tools.admits(&format!("mcp__{}__{name}", server.name()));
        let shows_a_tool = own_tools.as_ref().map(|names| names.iter().any(|name| tools.get(name).is_some()));
        let is_shown = match list {
            List::Prompts => shows_a_tool.unwrap_or_else(|| admits(GET_PROMPT)),
            _ => shows_a_tool.unwrap_or(true) && admits(LIST_RESOURCES) && admits(READ_RESOURCE),
        };
        is_shown.then(|| Self { server: server.clone(), link })
    }

    pub(crate) fn name(&self) -> &str {
        self.server.name()
    }

    pub(crate) async fn list(&self, list: List) -> Result<Vec<Value>, ErrorData> {
        self.within(TIME_TO_LIST, list.fetch(&mut self.exchange(), &self.server)).await
    }

    pub(crate) async fn ask(&self, method: &str, params: Value) -> Result<Value, ErrorData> {
        let asking = async { resources::parse(&self.exchange().ask(method, params).await?) };
        self.within(self.server.options.call_timeout, asking).await
    }

    fn exchange(&self) -> Exchange {
        Exchange::new(self.link.clone(), None, None)
    }

    async fn within<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, ErrorData> {
        let failed = |cause| ErrorData::internal_error(format!("the MCP server {}: {cause}", self.name()), None);
        let mut error = match timeout(limit, request).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(ServiceError::McpError(error))) if error.code != wire::UNREADABLE => error,
            Ok(Err(error)) => failed(describe(&error)),
            Err(_) => failed(format!("no answer within {limit:?}")),
        };
        error.message = self.server.redactor.text(&error.message).into();
        error.data.iter_mut().for_each(|data| self.server.redactor.value(data));
        Err(error)
    }
}
