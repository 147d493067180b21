//! Passes on the resources and prompts of the upstream servers. Nothing is cached: each request asks the servers.
//!
//! A resource keeps its URI, so that a link in a tool's result can be opened. Only a URI that several servers list
//! becomes `ptc://<server>/<uri>`. A prompt is named `<server>__<prompt>`.

use std::collections::HashMap;

use futures_util::future::join_all;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::{
    ErrorData,
    model::{
        GetPromptRequestParams, GetPromptResponse, GetPromptResult, ListPromptsResult, ListResourceTemplatesResult,
        ListResourcesResult, ReadResourceResponse, ReadResourceResult, ServerCapabilities,
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{
    sources::mcp::{List, Provider, ServerSet},
    text::clip,
    tool::Registry,
};

/// Adds resources and prompts to the gateway's capabilities, unless it is known that no server has them.
pub(super) fn declare(mut capabilities: ServerCapabilities, servers: &ServerSet) -> ServerCapabilities {
    capabilities.resources = servers.may_offer(List::Resources).then(Default::default);
    capabilities.prompts = servers.may_offer(List::Prompts).then(Default::default);
    capabilities
}

/// Answers one request, from the servers that its user may see.
pub(super) struct Passthrough {
    servers: ServerSet,
    tools: Registry,
    cancel: CancellationToken,
}

impl Passthrough {
    /// `tools` is the registry that the request's user sees.
    pub(super) fn new(servers: &ServerSet, tools: &Registry, cancel: CancellationToken) -> Self {
        Self { servers: servers.clone(), tools: tools.clone(), cancel }
    }

    pub(super) async fn resources(&self) -> ListResourcesResult {
        ListResourcesResult::with_all_items(valid(self.distinct(List::Resources, "uri").await))
    }

    pub(super) async fn templates(&self) -> ListResourceTemplatesResult {
        ListResourceTemplatesResult::with_all_items(valid(self.distinct(List::Templates, "uriTemplate").await))
    }

    pub(super) async fn prompts(&self) -> ListPromptsResult {
        let providers = self.providers(List::Prompts);
        let entries = self.gather(&providers, List::Prompts, "name").await.into_iter().map(|mut listed| {
            listed.entry["name"] = format!("{}__{}", listed.provider.name(), listed.key).into();
            listed.entry
        });
        ListPromptsResult::with_all_items(valid(entries.collect()))
    }

    pub(super) async fn read(&self, uri: &str) -> Result<ReadResourceResponse, ErrorData> {
        let providers = self.providers(List::Resources);
        let named = providers.iter().find_map(|provider| Some((provider, uri.strip_prefix(&prefix(provider))?)));
        let (provider, own_uri) = match named {
            Some(named) => named,
            None => (self.owner(&providers, uri).await?, uri),
        };
        let result = self.ask(provider, "resources/read", json!({ "uri": own_uri })).await?;
        let mut contents: Vec<Value> = field(result, "contents")?;
        for content in contents.iter_mut().filter(|content| content["uri"] == own_uri) {
            content["uri"] = uri.into();
        }
        Ok(ReadResourceResult::new(serde_json::from_value(contents.into()).map_err(unreadable)?).into())
    }

    pub(super) async fn prompt(&self, request: GetPromptRequestParams) -> Result<GetPromptResponse, ErrorData> {
        let providers = self.providers(List::Prompts);
        let own_name = |provider: &Provider| request.name.strip_prefix(provider.name())?.strip_prefix("__");
        let candidates = providers.iter().filter_map(|provider| Some((provider, own_name(provider)?)));
        let Some((provider, name)) = candidates.min_by_key(|(_, name)| name.len()) else {
            return Err(ErrorData::invalid_params(format!("unknown prompt {:?}", clip(&request.name, 200)), None));
        };
        let params = json!({ "name": name, "arguments": request.arguments.unwrap_or_default() });
        let result = self.ask(provider, "prompts/get", params).await?;
        let description = result["description"].as_str().map(str::to_owned);
        let mut prompt = GetPromptResult::new(field(result, "messages")?);
        prompt.description = description;
        Ok(prompt.into())
    }

    fn providers(&self, list: List) -> Vec<Provider> {
        self.servers.providers(list, &self.tools)
    }

    async fn ask(&self, provider: &Provider, method: &str, params: Value) -> Result<Value, ErrorData> {
        let answer = self.cancel.run_until_cancelled(provider.ask(method, params)).await;
        answer.unwrap_or_else(|| Err(ErrorData::internal_error("cancelled", None)))
    }

    /// The entries of every provider that have the text field `key`. A provider that fails is left out.
    async fn gather<'a>(&self, providers: &'a [Provider], list: List, key: &str) -> Vec<Listed<'a>> {
        let fetching = join_all(providers.iter().map(|provider| provider.list(list)));
        let lists = self.cancel.run_until_cancelled(fetching).await.unwrap_or_default();
        let mut all = Vec::new();
        for (provider, entries) in providers.iter().zip(lists) {
            let entries = entries.unwrap_or_else(|error| {
                tracing::warn!("a list of the MCP server {} is left out: {}", provider.name(), error.message);
                Vec::new()
            });
            let listed = |entry: Value| Some(Listed { provider, key: entry[key].as_str()?.to_owned(), entry });
            all.extend(entries.into_iter().filter_map(listed));
        }
        all
    }

    /// Every server's entries, with the server's name in each `key` that another server lists too.
    async fn distinct(&self, list: List, key: &str) -> Vec<Value> {
        let providers = self.providers(list);
        let all = self.gather(&providers, list, key).await;
        let mut counts: HashMap<String, usize> = HashMap::new();
        all.iter().for_each(|listed| *counts.entry(listed.key.clone()).or_default() += 1);
        let entries = all.into_iter().map(|mut listed| {
            if providers.len() > 1 && counts[&listed.key] > 1 {
                listed.entry[key] = (prefix(listed.provider) + &listed.key).into();
            }
            listed.entry
        });
        entries.collect()
    }

    /// The server that `uri` belongs to: the only one with resources, or else the one whose lists come closest to it.
    /// Servers are not simply tried in turn, because two may have different contents under one URI.
    async fn owner<'a>(&self, providers: &'a [Provider], uri: &str) -> Result<&'a Provider, ErrorData> {
        if let [only] = providers {
            return Ok(only);
        }
        let (resources, templates) = tokio::join!(
            self.gather(providers, List::Resources, "uri"),
            self.gather(providers, List::Templates, "uriTemplate")
        );
        let all = || resources.iter().chain(&templates);
        let best = all().filter_map(|listed| closeness(&listed.key, uri)).max();
        let is_best = |provider: &&Provider| {
            all().any(|listed| listed.provider.name() == provider.name() && closeness(&listed.key, uri) == best)
        };
        let data = Some(json!({ "uri": uri }));
        match providers.iter().filter(|_| best.is_some()).filter(is_best).collect::<Vec<_>>()[..] {
            [] => Err(ErrorData::resource_not_found("no server lists such a resource", data)),
            [owner] => Ok(owner),
            ref several => {
                let choices: Vec<_> = several.iter().map(|provider| prefix(provider) + &clip(uri, 500)).collect();
                let message = format!("several servers may have this resource; ask for {}", choices.join(" or "));
                Err(ErrorData::invalid_params(message, data))
            }
        }
    }
}

struct Listed<'a> {
    provider: &'a Provider,
    /// The entry's URI, template or name.
    key: String,
    entry: Value,
}

/// How well a listed URI or template fits `uri`: the same URI best, then by the length of a template's fixed start,
/// and the same scheme least.
fn closeness(listed: &str, uri: &str) -> Option<usize> {
    match listed.split_once('{') {
        _ if listed == uri => Some(usize::MAX),
        Some((start, _)) if uri.starts_with(start) => Some(start.len()),
        _ => (listed.split_once(':')?.0 == uri.split_once(':')?.0).then_some(0),
    }
}

fn prefix(provider: &Provider) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    format!("ptc://{}/", utf8_percent_encode(provider.name(), ESCAPED))
}

/// The entries that are valid MCP. A strict client would refuse the whole list over one of the others.
fn valid<T: DeserializeOwned>(entries: Vec<Value>) -> Vec<T> {
    entries.into_iter().filter_map(|entry| serde_json::from_value(entry).ok()).collect()
}

fn field<T: DeserializeOwned>(mut result: Value, name: &str) -> Result<T, ErrorData> {
    serde_json::from_value(result.get_mut(name).map(Value::take).unwrap_or_default()).map_err(unreadable)
}

fn unreadable(_: serde_json::Error) -> ErrorData {
    ErrorData::internal_error("the server's reply cannot be passed on: it is not valid MCP, or asks for input", None)
}
