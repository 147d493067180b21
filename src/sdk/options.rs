//! How much of each tool a model is shown.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::tool::NamePatterns;

/// How much the SDK says about each tool, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Presentation {
    /// Every name, type, description and constraint.
    Full,
    /// Complete for small schemas, and the top level of large ones.
    Selective,
    /// First sentences, and the top level of each schema.
    Signatures,
    /// Names and first sentences.
    Catalog,
}

impl FromStr for Presentation {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl fmt::Display for Presentation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The settings of an [`Sdk`](super::Sdk).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SdkOptions {
    /// If unset: [`Presentation::Selective`], or the first smaller one that fits `max_sdk_bytes`.
    pub presentation: Option<Presentation>,
    /// The size, as compact JSON, from which [`Presentation::Selective`] cuts a schema to its top level.
    pub defer_schema_bytes: usize,
    /// The tools that are complete in every presentation.
    pub always_inline: NamePatterns,
    /// Groups of tools, besides those that the tools name themselves.
    pub toolsets: Vec<ToolsetRule>,
    /// Shorter descriptions, for tools that are not shown in full.
    pub summaries: Vec<Summary>,
    /// The most definitions on a page of `tool_help`.
    pub max_tools_per_query: usize,
    /// The size of a page of `tool_help`, unless one definition alone is larger.
    pub max_document_bytes: usize,
    /// The size of the instructions and the SDK together, if `presentation` is unset.
    pub max_sdk_bytes: usize,
}

impl Default for SdkOptions {
    fn default() -> Self {
        Self {
            presentation: None,
            defer_schema_bytes: 1024,
            always_inline: NamePatterns::default(),
            toolsets: Vec::new(),
            summaries: Vec::new(),
            max_tools_per_query: 8,
            max_document_bytes: 24_000,
            max_sdk_bytes: 48_000,
        }
    }
}

/// A toolset that is made of the tools whose names match.
#[derive(Clone, Debug)]
pub struct ToolsetRule {
    /// What `tool_help({ toolsets })` refers to.
    pub name: String,
    /// A line on what the tools are for.
    pub description: String,
    /// The members.
    pub tools: NamePatterns,
}

/// A description that stands in for a tool's own wherever the tool is not shown in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    /// The tool's name.
    pub name: String,
    /// The [fingerprint](crate::ToolSpec::fingerprint) of the tool as it was summarised. Once the tool changes,
    /// the summary no longer applies.
    pub fingerprint: String,
    /// What to show.
    pub text: String,
}
