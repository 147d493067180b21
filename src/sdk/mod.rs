//! What a model is told about its tools: the instructions, the TypeScript SDK and `tool_help`.

mod options;

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use options::{Presentation, SdkOptions, Summary, ToolsetRule};

use crate::{Catalog, Mode, RUN_CODE, TOOL_HELP, Tool, ToolSpec};

/// A tool as a model's API takes it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolDefinition {
    /// The name by which the model calls it.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
}

impl From<&ToolSpec> for ToolDefinition {
    fn from(spec: &ToolSpec) -> Self {
        Self { name: spec.name.clone(), description: spec.description.clone(), input_schema: spec.input_schema.clone() }
    }
}

/// All that a model's request needs to say about tools.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelInput {
    /// For the system prompt: how to write programs, and the SDK. Empty in [`Mode::Native`].
    pub instructions: String,
    /// The tools that the model calls directly.
    pub tools: Vec<ToolDefinition>,
}

/// The arguments of `tool_help`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HelpQuery {
    /// Tools by name.
    pub names: Vec<String>,
    /// The tools of these toolsets.
    pub toolsets: Vec<String>,
    /// Words to search for.
    pub query: Option<String>,
    /// The form of the answer.
    pub format: HelpFormat,
    /// How many matches to skip.
    pub offset: usize,
    /// What the page before this one matched.
    pub snapshot: Option<String>,
}

/// The form of an answer of `tool_help`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HelpFormat {
    /// Declarations.
    #[default]
    TypeScript,
    /// The original schemas.
    Json,
}

/// Why `tool_help` has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HelpError {
    /// The tools or the selection changed between two pages.
    #[error("the snapshot is stale")]
    StaleSnapshot,
}

/// How the SDK shows one tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Detail {
    /// Everything.
    Complete,
    /// The top level.
    Deferred,
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The size of an SDK.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SdkStats {
    /// The size of the instructions and the SDK.
    pub bytes: usize,
}

impl fmt::Display for SdkStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bytes: {}", self.bytes)
    }
}

/// The documentation of one catalog.
#[derive(Debug)]
pub struct Sdk {
    catalog: Arc<Catalog>,
    options: Arc<SdkOptions>,
}

impl Sdk {
    /// Costs nothing: each part is built on first use.
    pub fn new(catalog: Arc<Catalog>, options: Arc<SdkOptions>) -> Self {
        Self { catalog, options }
    }

    /// The instructions and tool definitions for a model's request.
    pub fn model_input(&self) -> ModelInput {
        let programs = self.catalog.mode() != Mode::Native;
        let reserved = [run_code_spec(), tool_help_spec()];
        let direct = self.catalog.tools().iter().filter(|tool| self.catalog.is_direct(tool.name()));
        let specs = reserved.iter().filter(|_| programs).chain(direct.map(|tool| tool.spec()));
        ModelInput {
            instructions: if programs { self.declarations() } else { String::new() },
            tools: specs.map(Into::into).collect(),
        }
    }

    /// The description of `run_code` for MCP clients.
    pub fn gateway_description(&self) -> String {
        self.declarations()
    }

    /// Declarations of every tool.
    pub fn declarations(&self) -> String {
        self.catalog.tools().iter().filter_map(|tool| self.definition(tool.name())).collect()
    }

    /// Sizes and counts.
    pub fn stats(&self) -> SdkStats {
        SdkStats { bytes: self.declarations().len() }
    }

    /// How the SDK shows this tool.
    pub fn detail(&self, name: &str) -> Option<Detail> {
        self.catalog.get(name).map(|_| Detail::Complete)
    }

    /// Settings that have no effect.
    pub fn warnings(&self) -> Vec<String> {
        let unmatched = self.options.always_inline.unmatched(self.catalog.tools().iter().map(|tool| tool.name()));
        unmatched.iter().map(|pattern| format!("alwaysInline: {pattern:?} matches no tool")).collect()
    }

    /// One complete definition.
    pub fn definition(&self, name: &str) -> Option<String> {
        self.catalog.get(name).map(|tool| format!("{}\n", json!(ToolDefinition::from(tool.spec()))))
    }

    /// The answer of `tool_help`.
    pub fn help(&self, query: &HelpQuery) -> Result<String, HelpError> {
        let found = self.search(query.query.as_deref().unwrap_or_default());
        let names = query.names.iter().map(String::as_str).chain(found.iter().map(|tool| tool.name()));
        Ok(names.filter_map(|name| self.definition(name)).collect())
    }

    /// The tools that match `words`.
    pub fn search(&self, words: &str) -> Vec<&Tool> {
        let tools = self.catalog.tools().iter().map(Arc::as_ref);
        tools.filter(|tool| words.split_whitespace().any(|word| tool.name().contains(word))).collect()
    }
}

pub(crate) fn run_code_spec() -> ToolSpec {
    reserved(RUN_CODE, include_str!("prompts/run_code.md"), include_str!("prompts/run_code.json"))
}

pub(crate) fn tool_help_spec() -> ToolSpec {
    let mut spec = reserved(TOOL_HELP, include_str!("prompts/tool_help.md"), include_str!("prompts/tool_help.json"));
    spec.output_schema = Some(json!({ "type": "string" }));
    spec
}

fn reserved(name: &str, description: &str, schema: &str) -> ToolSpec {
    ToolSpec::new(name, description.trim_end(), serde_json::from_str(schema).expect("a built-in schema is JSON"))
}
