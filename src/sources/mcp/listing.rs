//! Fetches a server's list of tools, and publishes the tools in the registry.

use std::{collections::HashSet, sync::Arc};

use futures_util::FutureExt;
use rmcp::{
    ServiceError,
    model::{self, ClientRequest, ErrorCode, ListToolsRequest, PaginatedRequestParams, ServerResult},
};
use serde_json::{Value, json};

use super::{
    call::{Operation, RemoteTool},
    config::UpstreamOptions,
    link::{Link, describe},
    nesting::digest,
    redact::Redactor,
    resources::{self, LIST_RESOURCES},
    server::{Offer, Server},
    wire,
};
use crate::{
    text::clip,
    tool::{Access, Registry, RegistryError, Tool, ToolSpec, Toolset},
};

/// Stops the listing of a server that sends pages without end.
const MOST_PAGES_OR_TOOLS: usize = 50_000;

/// Every page of the list. Of entries with the same name only the first counts, since a call cannot tell them apart.
pub(super) async fn fetch(link: &Link, server: &Server) -> Result<Vec<model::Tool>, String> {
    let (mut tools, mut names, mut cursors, mut cursor) = (Vec::new(), HashSet::new(), HashSet::new(), None::<String>);
    while cursors.len().max(tools.len()) <= MOST_PAGES_OR_TOOLS {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor.clone()));
        let page = match link.peer.send_request(ClientRequest::ListToolsRequest(request)).await {
            Ok(ServerResult::ListToolsResult(page)) => page,
            Ok(_) => return Err("the reply to tools/list is not a list of tools".to_owned()),
            // A server may offer only resources or prompts.
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return Ok(tools),
            // Some servers mark the last page with an empty cursor, and then refuse a request with that cursor.
            Err(ServiceError::McpError(_)) if cursor.as_deref() == Some("") => return Ok(tools),
            Err(error) => return Err(format!("cannot list tools: {}", describe(&error))),
        };
        tools.extend(page.tools.into_iter().filter(|tool| names.insert(tool.name.clone())));
        cursor = page.next_cursor;
        match &cursor {
            Some(next) if cursors.insert(next.clone()) => continue,
            Some(_) if !cursors.contains("") => {
                tracing::warn!("the tool list of the MCP server {} repeats a page", server.name())
            }
            _ => {}
        }
        return Ok(tools);
    }
    Err(format!("the list has more than {MOST_PAGES_OR_TOOLS} tools or pages"))
}

/// A tool to publish: one of the server's own, or one that stands for its resources.
type Entry = (model::Tool, Operation);

/// What one server has in the registry.
#[derive(Default)]
pub(super) struct Published {
    entries: Vec<Entry>,
    names: Vec<String>,
}

impl Published {
    /// Replaces the server's tools in one step. `listed` is all that the server lists.
    pub(super) fn update(&mut self, server: &Arc<Server>, link: &Link, listed: Vec<model::Tool>) -> Offer {
        let has_tools = !listed.is_empty();
        let entries = entries(server, listed);
        if entries != self.entries {
            let mut names: Vec<String> = entries.iter().map(|(entry, _)| public_name(server, &entry.name)).collect();
            while let Err(RegistryError::Duplicate(taken)) = server.registry.replace(
                self.names.iter().map(String::as_str),
                names.iter().zip(&entries).map(|(name, entry)| tool(server, name, entry)),
            ) && let Some(name) = names.iter_mut().rfind(|name| **name == taken)
            {
                *name = with_suffix(server, name);
            }
            *self = Self { entries, names };
        }
        server.registry.describe_toolset(toolset(server, link));
        let is_own = |(_, operation): &&Entry| matches!(operation, Operation::Call | Operation::CallAsTask);
        let own = &self.names[..self.entries.iter().take_while(is_own).count()];
        Offer { tools: self.names.len(), own_tools: has_tools.then(|| own.into()) }
    }

    /// Removes the tools. This also breaks a reference cycle: the tools hold their server, which holds the registry.
    pub(super) fn withdraw(self, server: &Server) {
        _ = server.registry.replace(self.names.iter().map(String::as_str), []);
    }
}

/// The server's enabled tools, and then the tools for its resources. A server's own tool of the same name wins, and a
/// server whose tools are all disabled gets none.
fn entries(server: &Server, listed: Vec<model::Tool>) -> Vec<Entry> {
    let is_enabled = server.config.filter.compile();
    let is_wanted = server.has_resources() && (listed.is_empty() || listed.iter().any(|tool| is_enabled(&tool.name)));
    let added = is_wanted.then(resources::tools).into_iter().flatten();
    let added = added.filter(|tool| listed.iter().all(|own| own.name != tool.name)).map(|tool| {
        let operation = if tool.name == LIST_RESOURCES { Operation::ListResources } else { Operation::ReadResource };
        (tool, operation)
    });
    let added: Vec<Entry> = added.collect();
    let own = listed.into_iter().map(|tool| {
        let operation = if wire::requires_task(&tool) { Operation::CallAsTask } else { Operation::Call };
        (tool, operation)
    });
    own.chain(added).filter(|(tool, _)| is_enabled(&tool.name)).collect()
}

/// The tool's name in the registry: `mcp__<server>__<tool>`. Two servers can form the same name (`a` with `b__c`,
/// `a__b` with `c`). The tool of the shorter server name then gets a suffix, even if the other server has no such tool,
/// so that names do not depend on which server starts first.
fn public_name(server: &Server, tool: &str) -> String {
    let qualified = format!("{}__{tool}", server.name());
    let claims = |other: &String| other.len() > server.name().len() && qualified.starts_with(&format!("{other}__"));
    let name = format!("mcp__{qualified}");
    if server.siblings.iter().any(claims) || name.contains(char::is_control) {
        with_suffix(server, &name)
    } else {
        name
    }
}

fn with_suffix(server: &Server, name: &str) -> String {
    format!("{}_{}", name.replace(char::is_control, "_"), digest(&format!("{} {name}", server.name())))
}

/// Adds the entries of a saved `tools/list` reply as a live server's would be, for printing and measuring an SDK.
/// The tools are [external](Tool::external).
pub fn add_saved(
    server: &str,
    tools: &[Value],
    registry: &Registry,
    options: &UpstreamOptions,
) -> Result<(), RegistryError> {
    let tools = tools.iter().cloned().filter_map(wire::tool).map(|entry| {
        let name = format!("mcp__{server}__{}", entry.name);
        Tool::external(spec(&name, &entry, server, &Redactor::default())).access(access(&name, &entry, options))
    });
    registry.replace([], tools)
}

fn spec(name: &str, entry: &model::Tool, server: &str, redactor: &Redactor) -> ToolSpec {
    let schema = |fields: &model::JsonObject| {
        let mut schema = Value::Object(fields.clone());
        redactor.schema(&mut schema);
        schema
    };
    let description = redactor.text(entry.description.as_deref().unwrap_or_default());
    let mut spec = ToolSpec::new(name, description, schema(&entry.input_schema));
    spec.output_schema = Some(entry.output_schema.as_deref().map_or_else(|| json!({ "type": "string" }), schema));
    spec.toolset = Some(server.to_owned());
    spec.annotations = entry.annotations.as_ref().map(|annotations| json!(annotations));
    spec.annotations.iter_mut().for_each(|annotations| redactor.value(annotations));
    spec
}

fn access(name: &str, entry: &model::Tool, options: &UpstreamOptions) -> Access {
    if options.exclusive.matches(name) {
        Access::Exclusive
    } else if options.read_only.matches(name)
        || entry.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
    {
        Access::ReadOnly
    } else if options.parallel.matches(name) {
        Access::Parallel
    } else {
        Access::Exclusive
    }
}

fn tool(server: &Arc<Server>, name: &str, (entry, operation): &Entry) -> Tool {
    let (spec, access) = (spec(name, entry, server.name(), &server.redactor), access(name, entry, &server.options));
    let remote = Arc::new(RemoteTool {
        operation: *operation,
        server: server.clone(),
        name: entry.name.to_string(),
        access,
        public_name: name.to_owned(),
        output_schema: entry.output_schema.as_ref().and(spec.output_schema.as_ref()).cloned(),
    });
    Tool::from_body(spec, move |arguments, call| remote.clone().call(arguments, call).boxed())
        .access(access)
        .timeout(server.options.call_timeout)
}

fn toolset(server: &Server, link: &Link) -> Toolset {
    let mut toolset = Toolset::new(server.name(), "");
    if let Some(info) = link.peer.peer_info() {
        let about = info.server_info.as_ref().and_then(|about| about.description.as_ref().or(about.title.as_ref()));
        toolset.description = clip(&server.redactor.text(about.map_or("", String::as_str)), 200).into_owned();
        let instructions = info.instructions.as_deref().filter(|text| !text.trim().is_empty());
        toolset.instructions = instructions.map(|text| server.redactor.text(text));
    }
    toolset
}
