//! The tools as a client sees them.

use std::{sync::Arc, time::Duration};

use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde::Deserialize;
use serde_json::Value;
use tokio::{sync::watch, time::sleep};

use super::tenant::Tenant;
use crate::{
    sdk::ToolDefinition,
    tool::{Access, Aliases, Catalog, RUN_CODE, Registry, TOOL_HELP, Tool},
};

/// Servers tend to become ready together, so a change is announced after this delay, once for all of them.
const TIME_TO_SETTLE: Duration = Duration::from_millis(50);

/// The tool list as it was at one moment, kept so that a change can be detected.
pub(super) struct Listing {
    tenant: Arc<Tenant>,
    /// Whether the protocol has no sessions, so that the model must pass a handle instead.
    needs_handle: bool,
    changes: watch::Receiver<()>,
    tools: Vec<model::Tool>,
}

impl Listing {
    pub(super) fn new(tenant: &Arc<Tenant>, needs_handle: bool) -> Self {
        Self {
            changes: tenant.tools.changes(),
            tools: list(tenant, needs_handle),
            tenant: tenant.clone(),
            needs_handle,
        }
    }

    pub(super) fn tools(&self) -> &[model::Tool] {
        &self.tools
    }

    /// Waits until the tool list has changed, and stores the new list.
    pub(super) async fn changed(&mut self) {
        // The channel never closes, because `self.tenant` keeps alive the registry that holds its sender.
        while self.changes.changed().await.is_ok() {
            sleep(TIME_TO_SETTLE).await;
            let before = std::mem::replace(&mut self.tools, list(&self.tenant, self.needs_handle));
            if before != self.tools {
                return;
            }
        }
    }
}

fn list(tenant: &Tenant, needs_handle: bool) -> Vec<model::Tool> {
    let (sdk, catalog) = (tenant.shared.runtime.session_in(tenant.tools.clone()).sdk(), tenant.tools.catalog());
    let aliases = aliases(&catalog);
    let describe = |ToolDefinition { name, mut description, mut input_schema }| {
        let direct = catalog.get(&name);
        let annotations = match name.as_str() {
            RUN_CODE => {
                description = sdk.gateway_description();
                add_own_arguments(&mut input_schema, needs_handle);
                Some(program_hints(&catalog))
            }
            TOOL_HELP => Some(ToolAnnotations::new().read_only(true).open_world(false)),
            _ => direct.map(|tool| hints(tool)),
        };
        let mut tool = model::Tool::new(aliases.alias(&name), description, object_schema(input_schema));
        tool.annotations = annotations;
        tool.output_schema =
            direct.and_then(|tool| output_schema(tool)).map(|schema| object_schema(schema.clone()).into());
        tool
    };
    sdk.model_input().tools.into_iter().map(describe).collect()
}

/// Aliases for tool names that model APIs refuse. Clients pass names on to such an API, where one name with a dot or a
/// space fails the whole request.
fn aliases(catalog: &Catalog) -> Aliases {
    Aliases::new(catalog.tools().iter().map(|tool| tool.name()), "_-")
}

/// The registry's name of the tool that was listed as `name`.
pub(super) fn original_name(tools: &Registry, name: String) -> String {
    let is_own = [RUN_CODE, TOOL_HELP].contains(&&*name) || tools.get(&name).is_some();
    if is_own { name } else { aliases(&tools.catalog()).original(&name) }
}

/// Adds the arguments that only the gateway's `run_code` has.
fn add_own_arguments(input_schema: &mut Value, needs_handle: bool) {
    let own: JsonObject =
        serde_json::from_str(include_str!("prompts/arguments.json")).expect("a built-in schema is JSON");
    for (name, schema) in own.into_iter().filter(|(name, _)| needs_handle || name != "session") {
        input_schema["properties"][name] = schema;
    }
}

/// A tool's output schema, if it is one that every version of MCP allows.
pub(super) fn output_schema(tool: &Tool) -> Option<&Value> {
    tool.spec().output_schema.as_ref().filter(|schema| schema["type"] == "object")
}

/// Sets `"type": "object"` and rewrites properties whose schema is `true` or `false`. Strict clients would otherwise
/// refuse the whole tool list.
fn object_schema(schema: Value) -> JsonObject {
    let mut fields = if let Value::Object(fields) = schema { fields } else { JsonObject::new() };
    fields.insert("type".to_owned(), "object".into());
    let properties = fields.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, property) in properties.filter(|(_, property)| property.is_boolean()) {
        *property = if *property == true { serde_json::json!({}) } else { serde_json::json!({ "not": {} }) };
    }
    fields
}

fn hints(tool: &Tool) -> ToolAnnotations {
    let given = tool.spec().annotations.as_ref().and_then(|given| ToolAnnotations::deserialize(given).ok());
    given.unwrap_or_default().read_only(tool.fixed_access() == Some(Access::ReadOnly))
}

/// The annotations of `run_code`. A program can call any tool, so these combine the annotations of all tools. A server
/// that is unavailable now is assumed to have destructive tools.
fn program_hints(catalog: &Catalog) -> ToolAnnotations {
    let missing = catalog.toolsets().iter().filter(|set| set.unavailable.is_some()).map(|_| ToolAnnotations::new());
    let all: Vec<ToolAnnotations> = catalog.tools().iter().map(|tool| hints(tool)).chain(missing).collect();
    let writes = || all.iter().filter(|hints| hints.read_only_hint != Some(true));
    ToolAnnotations::new()
        .read_only(writes().next().is_none())
        .destructive(writes().any(ToolAnnotations::is_destructive))
        .open_world(all.iter().any(|hints| hints.open_world_hint != Some(false)))
}
