//! What goes into a model's request, and how large it is.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::options::{Detail, Presentation};
use crate::tool::ToolSpec;

/// All that a model's request needs to say about tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInput {
    /// For the system prompt: how to write programs, and the SDK. Empty in [`Mode::Native`](crate::Mode::Native).
    pub instructions: String,
    /// The tools that the model calls directly: `run_code`, `tool_help`, then the others in order of name.
    pub tools: Vec<ToolDefinition>,
}

/// A tool as a model's API takes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

/// The size of a [`ModelInput`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SdkStats {
    /// The presentation that was set, or else the least detailed one chosen for any tool. `None` if there is no SDK.
    pub presentation: Option<Presentation>,
    /// For each toolset, the least detailed presentation among its tools.
    pub toolsets: BTreeMap<String, Presentation>,
    /// How many tools are shown at each level of detail.
    pub tools: BTreeMap<Detail, usize>,
    /// The size of the instructions, with the SDK.
    pub bytes: usize,
    /// The size of the direct tools' definitions, as JSON.
    pub definition_bytes: usize,
    /// The size that the definitions of all tools would have, as JSON.
    pub native_bytes: usize,
}

impl fmt::Display for SdkStats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.presentation {
            Some(presentation) => writeln!(f, "presentation: {presentation}")?,
            None => writeln!(f, "presentation: none (native mode)")?,
        }
        for (name, presentation) in &self.toolsets {
            writeln!(f, "  {}: {presentation}", name.escape_debug())?;
        }
        writeln!(f, "tools: {}", self.tools.values().sum::<usize>())?;
        for (detail, tools) in &self.tools {
            writeln!(f, "  {detail}: {tools}")?;
        }
        writeln!(f, "instructions and SDK: {} bytes", self.bytes)?;
        writeln!(f, "direct tools as JSON: {} bytes", self.definition_bytes)?;
        write!(f, "all tools as JSON, for comparison: {} bytes", self.native_bytes)
    }
}
