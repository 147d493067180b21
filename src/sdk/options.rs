//! How much of each tool a model is shown.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::tool::NamePatterns;

/// How much the SDK says about each tool, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Presentation {
    /// Every name, type, description and constraint.
    Full,
    /// Small schemas in full, and only the top level of large ones.
    Selective,
    /// First sentences, and the top level of each schema.
    Signatures,
    /// The top level of each schema for the tools that read. For the others, names and the keys of the arguments.
    Reads,
    /// Names and first sentences.
    Catalog,
    /// Names alone.
    Names,
    /// Only the number of tools.
    Counts,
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

/// How the SDK shows one tool, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Detail {
    /// Everything.
    Complete,
    /// The description, and only the top level of a large schema.
    Deferred,
    /// The top level of the schemas, and perhaps the first sentence.
    Signature,
    /// The name and the first sentence.
    Listed,
    /// The name, and perhaps the keys of the arguments.
    Named,
    /// Nothing: the tool is only counted.
    Counted,
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The settings of an [`Sdk`](super::Sdk).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SdkOptions {
    /// The presentation of all tools. If unset, each toolset gets one that lets the SDK fit `max_sdk_bytes`.
    pub presentation: Option<Presentation>,
    /// The presentations of single toolsets, by name. They win over `presentation` and `max_sdk_bytes`.
    pub toolset_presentations: BTreeMap<String, Presentation>,
    /// The size, as compact JSON, from which [`Presentation::Selective`] cuts a schema to its top level.
    pub defer_schema_bytes: usize,
    /// The tools that are complete in every presentation.
    pub always_inline: NamePatterns,
    /// Groups of tools, besides those that the tools name themselves.
    pub toolsets: Vec<ToolsetRule>,
    /// Shorter descriptions, for tools that are not shown in full.
    pub summaries: Vec<Summary>,
    /// The most definitions on a page of `tool_help`. With 0, the default, a lookup by names alone has no such limit,
    /// and a page of a toolset or a search holds 8.
    pub max_tools_per_query: usize,
    /// The size of a page of `tool_help`, unless one definition alone is larger.
    pub max_document_bytes: usize,
    /// The most bytes of instructions and SDK together, if `presentation` is unset. Tool names may use all of it; types
    /// and descriptions get up to three fifths of what the names leave. Tools with a configured presentation do not
    /// count against this limit.
    pub max_sdk_bytes: usize,
}

impl Default for SdkOptions {
    fn default() -> Self {
        Self {
            presentation: None,
            toolset_presentations: BTreeMap::new(),
            defer_schema_bytes: 1024,
            always_inline: NamePatterns::default(),
            toolsets: Vec::new(),
            summaries: Vec::new(),
            max_tools_per_query: 0,
            max_document_bytes: 24_000,
            max_sdk_bytes: 14_000,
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
    /// Patterns for the names of the toolset's tools.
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
