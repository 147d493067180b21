//! `tool_help`: selects tools, and pages through their definitions.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Sdk,
    layout::definitions,
    prose::{comment, first_sentence, key, literal},
    toolsets::overview,
    typescript::Style,
};
use crate::{
    text::{clip, count, nearest},
    tool::ToolSpec,
};

/// Each wrong name costs a line, and a pass over all names to find the nearest.
const MAX_WRONG_NAMES: usize = 10;

/// The arguments of `tool_help`. With no names, toolsets or query, it gives an index of all tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HelpQuery {
    /// Tools by their exact names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    /// The tools of these toolsets, or with a `query` the toolsets to search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub toolsets: Vec<String>,
    /// Words to search for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The form of the answer.
    #[serde(skip_serializing_if = "HelpFormat::is_default")]
    pub format: HelpFormat,
    /// How many matches to skip.
    pub offset: usize,
    /// A hash of what the first page matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
}

impl HelpQuery {
    fn words(&self) -> Option<&str> {
        self.query.as_deref().filter(|words| !words.trim().is_empty())
    }

    fn selects_all(&self) -> bool {
        self.names.is_empty() && self.toolsets.is_empty() && self.words().is_none()
    }
}

/// The form of an answer of `tool_help`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HelpFormat {
    /// Declarations.
    #[default]
    TypeScript,
    /// The original schemas, and fingerprints.
    Json,
}

impl HelpFormat {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// Why `tool_help` has no answer.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HelpError {
    /// The tools or the selection changed between two pages.
    #[error("the tools or the selection changed since that page; ask again without `offset` and `snapshot`")]
    StaleSnapshot,
    /// The offset skips every match.
    #[error("`offset` is {offset}, but the query matches {}; ask again without it", count(*.matched, "tool"))]
    OffsetPastEnd {
        /// The offset that was asked for.
        offset: usize,
        /// How many tools match.
        matched: usize,
    },
}

/// What a query matches.
#[derive(Default)]
struct Selection {
    /// Positions in the catalog.
    tools: IndexSet<usize>,
    /// What the first page says besides: wrong names, and toolsets' instructions.
    notes: Vec<String>,
}

pub(super) fn answer(sdk: &Sdk, query: &HelpQuery) -> Result<String, HelpError> {
    let Selection { tools, mut notes } = select(sdk, query);
    let (offset, matched) = (query.offset, tools.len());
    let snapshot = || format!("{:016x}", hash(tools.iter().map(|&tool| sdk.digests()[tool]).collect::<Vec<_>>()));
    if query.snapshot.as_ref().is_some_and(|given| *given != snapshot()) {
        return Err(HelpError::StaleSnapshot);
    }
    if offset > 0 {
        if offset >= matched {
            return Err(HelpError::OffsetPastEnd { offset, matched });
        }
        notes.clear();
    }
    let form = match query.format {
        HelpFormat::Json => Form::Json,
        HelpFormat::TypeScript if query.selects_all() => Form::Index,
        HelpFormat::TypeScript => Form::Definitions,
    };
    // Room is kept for the notes, the next query and the words around it.
    let mut used = json!([notes, query]).to_string().len() + 4 * notes.concat().lines().count() + 160;
    let most = if form == Form::Index { usize::MAX } else { sdk.options.max_tools_per_query.max(1) };
    let mut page: Vec<&ToolSpec> = Vec::new();
    for spec in tools.iter().skip(offset).take(most).map(|&tool| sdk.catalog.tools()[tool].spec()) {
        used += form.entries(&[spec]).len();
        if used > sdk.options.max_document_bytes && !page.is_empty() {
            break;
        }
        page.push(spec);
    }
    let end = offset + page.len();
    let next = (end < matched).then(|| HelpQuery { offset: end, snapshot: Some(snapshot()), ..query.clone() });
    if form == Form::Json {
        let tools: Vec<Value> = page.into_iter().map(original).collect();
        let mut answer = json!({ "tools": tools, "matchedCount": matched, "offset": offset, "nextQuery": next });
        if !notes.is_empty() {
            answer["notes"] = notes.into();
        }
        return Ok(answer.to_string());
    }
    let more = next.map(|next| format!("{} more: tool_help({})", matched - end, literal(&json!(next))));
    let text = [comment(&notes.join("\n")), form.entries(&page), comment(&more.unwrap_or_default())].concat();
    Ok(text.trim_end().to_owned())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Index,
    Definitions,
    Json,
}

impl Form {
    fn entries(self, specs: &[&ToolSpec]) -> String {
        let line = |spec: &&ToolSpec| match first_sentence(&spec.description) {
            sentence if sentence.is_empty() => format!("{}\n", key(&spec.name)),
            sentence => format!("{} // {sentence}\n", key(&spec.name)),
        };
        match self {
            _ if specs.is_empty() => String::new(),
            Self::Index => specs.iter().map(line).collect(),
            Self::Definitions => definitions(specs.iter().copied(), Style::Compact),
            Self::Json => specs.iter().map(|spec| original(spec)).collect::<Value>().to_string(),
        }
    }
}

fn original(spec: &ToolSpec) -> Value {
    json!({
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.input_schema,
        "output": spec.output_schema,
        "fingerprint": spec.fingerprint(),
    })
}

fn select(sdk: &Sdk, query: &HelpQuery) -> Selection {
    let (mut selection, groups) = (Selection::default(), sdk.groups());
    if query.selects_all() {
        selection.tools.extend(0..sdk.catalog.tools().len());
        if query.format == HelpFormat::TypeScript {
            selection.notes.push(format!("{}. Ask by `names` for definitions.", count(selection.tools.len(), "tool")));
        }
        selection.notes.extend((!groups.is_empty()).then(|| overview(groups, sdk.options.max_document_bytes / 2)));
        return selection;
    }
    let (known, wrong): (Vec<_>, Vec<_>) = query.names.iter().partition(|name| sdk.position(name).is_some());
    selection.tools.extend(known.into_iter().filter_map(|name| sdk.position(name)));
    selection.notes.extend(corrections("tool", &wrong, sdk.catalog.tools().iter().map(|tool| tool.name())));

    let toolsets: IndexSet<&String> = query.toolsets.iter().collect();
    let (known, wrong): (Vec<_>, Vec<_>) = toolsets.into_iter().partition(|name| groups.contains_key(*name));
    selection.notes.extend(corrections("toolset", &wrong, groups.keys().map(String::as_str)));
    selection.notes.extend(known.iter().map(|name| groups[*name].introduction()));
    let members: IndexSet<usize> = known.iter().flat_map(|name| &groups[*name].members).copied().collect();
    match query.words() {
        Some(words) => {
            let admits = |tool| query.toolsets.is_empty() || members.contains(&tool);
            selection.tools.extend(sdk.index().search(&sdk.catalog, words, admits));
        }
        None => selection.tools.extend(members),
    }
    if selection.tools.is_empty() {
        selection.notes.push("No tool matches. With no arguments, tool_help gives an index.".to_owned());
        let missing = groups.iter().filter(|(name, group)| group.members.is_empty() && !known.contains(name));
        selection.notes.extend(missing.take(MAX_WRONG_NAMES).map(|(_, group)| format!("Toolset {}", group.summary())));
    }
    selection
}

fn corrections<'a>(kind: &str, wrong: &[&String], names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let quote = |name: &str| literal(&clip(name, 200).into());
    let correct = |name: &&String| match nearest(name, names.clone()) {
        Some(near) => format!("There is no {kind} {}; did you mean {}?", quote(name), quote(near)),
        None => format!("There is no {kind} {}.", quote(name)),
    };
    let untold = wrong.len().saturating_sub(MAX_WRONG_NAMES);
    let rest = (untold > 0).then(|| format!("And {}.", count(untold, "more wrong name")));
    wrong.iter().take(MAX_WRONG_NAMES).map(correct).chain(rest).collect()
}

/// A hash of what help shows of a tool. It is several times cheaper than a fingerprint, as it need not outlast a release.
pub(super) fn digest(spec: &ToolSpec) -> u64 {
    hash((&spec.name, &spec.description, &spec.input_schema, &spec.output_schema))
}

fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
