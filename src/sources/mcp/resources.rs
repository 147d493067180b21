//! A server's resources and prompts: their lists, and the two tools through which programs get resources.

use std::{collections::HashSet, time::Duration};

use rmcp::{
    ServiceError,
    model::{self, ErrorCode},
};
use serde_json::{Value, json};

use super::{exchange::Exchange, link::Link, server::Server, wire};

pub(crate) const LIST_RESOURCES: &str = "list_resources";
pub(crate) const READ_RESOURCE: &str = "read_resource";

/// Start-up waits this long to learn whether a server has any resources.
const TIME_TO_LOOK: Duration = Duration::from_secs(2);
const MOST_PAGES: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum List {
    Resources,
    Templates,
    Prompts,
}

impl List {
    fn method_and_field(self) -> (&'static str, &'static str) {
        match self {
            Self::Resources => ("resources/list", "resources"),
            Self::Templates => ("resources/templates/list", "resourceTemplates"),
            Self::Prompts => ("prompts/list", "prompts"),
        }
    }

    pub(super) fn is_offered(self, link: &Link) -> bool {
        link.peer.peer_info().is_some_and(|info| match self {
            Self::Resources | Self::Templates => info.capabilities.resources.is_some(),
            Self::Prompts => info.capabilities.prompts.is_some(),
        })
    }

    /// The entries of every page.
    pub(super) async fn fetch(self, exchange: &mut Exchange, server: &Server) -> Result<Vec<Value>, ServiceError> {
        let (mut entries, mut cursors, mut cursor, mut bytes) = (Vec::new(), HashSet::new(), None, 0);
        loop {
            let page = self.page(exchange, cursor).await?;
            entries.extend(page.entries);
            bytes += page.bytes;
            if bytes > server.options.message_bytes() || cursors.len() > MOST_PAGES {
                return Err(wire::unreadable_reply("the list is too long"));
            }
            cursor = page.next.filter(|next| cursors.insert(next.clone()));
            if cursor.is_none() {
                let descriptions = entries.iter_mut().filter_map(|entry| entry.get_mut("description"));
                descriptions.for_each(|description| server.redactor.value(description));
                return Ok(entries);
            }
        }
    }

    async fn page(self, exchange: &mut Exchange, cursor: Option<String>) -> Result<Page, ServiceError> {
        let (method, field) = self.method_and_field();
        let params = cursor.map_or_else(|| json!({}), |cursor| json!({ "cursor": cursor }));
        let text = match exchange.ask(method, params).await {
            // Many servers have resources but no templates, or the reverse.
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                return Ok(Page::default());
            }
            reply => reply?,
        };
        let mut page = parse(&text)?;
        let Some(Value::Array(entries)) = page.get_mut(field).map(Value::take) else {
            return Err(wire::unreadable_reply(&format!("the reply to {method} has no list")));
        };
        let next = page["nextCursor"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
        Ok(Page { entries, next, bytes: text.len() })
    }
}

#[derive(Default)]
struct Page {
    entries: Vec<Value>,
    next: Option<String>,
    bytes: usize,
}

pub(super) fn parse(text: &str) -> Result<Value, ServiceError> {
    serde_json::from_str(text).map_err(|error| wire::unreadable_reply(&wire::malformed(&error)))
}

/// Whether the server lists a resource or a template, or is too slow to say. Many servers declare the capability and
/// have nothing, and their tools should not lengthen the SDK.
pub(super) async fn has_any(link: &Link) -> bool {
    let has = async |list: List| {
        let page = list.page(&mut Exchange::new(link.clone(), None, None), None).await;
        page.is_ok_and(|page| !page.entries.is_empty() || page.next.is_some())
    };
    let looking = async { has(List::Resources).await || has(List::Templates).await };
    tokio::time::timeout(TIME_TO_LOOK, looking).await.unwrap_or(true)
}

/// The definitions of the two tools.
pub(super) fn tools() -> impl Iterator<Item = model::Tool> {
    let entries: Vec<Value> = serde_json::from_str(include_str!("resources.json")).expect("valid JSON");
    entries.into_iter().filter_map(wire::tool)
}

/// The resources and templates, as the JSON text of a tool's result.
pub(super) async fn list(exchange: &mut Exchange, server: &Server) -> Result<String, ServiceError> {
    let mut entries = List::Resources.fetch(exchange, server).await?;
    entries.extend(List::Templates.fetch(exchange, server).await?);
    let summary = |entry: &Value| {
        let mut summary = json!({ "uri": entry["uri"].as_str().or(entry["uriTemplate"].as_str())? });
        for key in ["name", "description", "mimeType"].into_iter().filter(|key| entry[key].is_string()) {
            summary[key] = entry[key].clone();
        }
        Some(summary)
    };
    let listed = json!({ "resources": entries.iter().filter_map(summary).collect::<Vec<_>>() });
    Ok(json!({ "content": [{ "type": "text", "text": listed.to_string() }], "structuredContent": listed }).to_string())
}

/// The contents of the resource `uri`, as the JSON text of a tool's result.
pub(super) async fn read(exchange: &mut Exchange, uri: Option<&Value>) -> Result<String, ServiceError> {
    let mut result = parse(&exchange.ask("resources/read", json!({ "uri": uri })).await?)?;
    let Some(Value::Array(contents)) = result.get_mut("contents").map(Value::take) else {
        return Err(wire::unreadable_reply("the reply to resources/read has no contents"));
    };
    let blocks: Vec<_> = contents.iter().map(|resource| json!({ "type": "resource", "resource": resource })).collect();
    Ok(json!({ "content": blocks }).to_string())
}
