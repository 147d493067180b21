//! What a scope sees at one moment.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{definition::Tool, patterns::NamePatterns};

/// How a model reaches tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The model calls tools directly, and cannot run programs.
    Native,
    /// The model calls `run_code`, `tool_help` and the tools in [`Registry::set_direct`](crate::Registry::set_direct).
    #[default]
    Ptc,
    /// The model may both call tools directly and run programs.
    Both,
}

/// A named group of tools, such as those of one MCP server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Toolset {
    /// What [`Tool::toolset`] and `tool_help({ toolsets })` refer to.
    pub name: String,
    /// A line on what the tools are for.
    pub description: String,
    /// Longer advice on using them, which `tool_help` gives on request.
    pub instructions: Option<String>,
    /// Why the tools are missing for now, such as a server that is starting or has failed.
    pub unavailable: Option<String>,
}

impl Toolset {
    /// A toolset without instructions.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), ..Self::default() }
    }
}

/// The tools that a scope sees at one moment, in order of name.
#[derive(Debug)]
pub struct Catalog {
    pub(super) tools: Vec<Arc<Tool>>,
    pub(super) toolsets: Vec<Toolset>,
    pub(super) mode: Mode,
    pub(super) direct: NamePatterns,
}

impl Catalog {
    /// The visible tools.
    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.tools
    }

    /// The visible tool of this name.
    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.binary_search_by(|tool| tool.name().cmp(name)).ok().map(|index| &self.tools[index])
    }

    /// The toolsets that have a visible tool or are unavailable, in order of name.
    pub fn toolsets(&self) -> &[Toolset] {
        &self.toolsets
    }

    /// How the model reaches the tools.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Whether the model may call the tool of this name without a program.
    pub fn is_direct(&self, name: &str) -> bool {
        self.mode != Mode::Ptc || self.direct.matches(name)
    }
}
