//! `tool_help`: selects tools, and pages through their definitions.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    directory::Directory,
    modules,
    prose::{comment, first_sentence, key, literal},
    toolsets::overview,
    typescript::Style,
    writer::definitions,
};
use crate::{
    text::{clip, count, nearest},
    tool::ToolSpec,
};

/// Only this many wrong names get a "did you mean", because each suggestion takes a pass over all names.
const MAX_WRONG_NAMES: usize = 10;
/// How many definitions a page of a toolset or a search holds, unless `max_tools_per_query` is set.
const DEFAULT_PAGE_TOOLS: usize = 8;
/// How many definitions a search returns if it has no good match.
const POOR_MATCHES: usize = 3;

/// The arguments of `tool_help`. With no names, toolsets or query, it gives an index of all tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HelpQuery {
    /// Tools by name. A name without a server's prefix selects the tool of that name on every server.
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
    /// A hash of the matching tools, copied from the previous page. The query fails if those tools have changed.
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
    /// Remarks for the first page, such as wrong names and toolsets' instructions.
    notes: Vec<String>,
}

pub(super) fn answer(directory: &Directory, query: &HelpQuery) -> Result<String, HelpError> {
    let Selection { tools, mut notes } = select(directory, query);
    let (offset, matched) = (query.offset, tools.len());
    let snapshot = || directory.snapshot(tools.iter().copied());
    if query.snapshot.as_ref().is_some_and(|given| !given.is_empty() && *given != snapshot()) {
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
    // Reserve room on the page for the notes and for the last line, which gives the query for the next page.
    let mut used = json!([notes, query]).to_string().len() + 4 * notes.concat().lines().count() + 160;
    let most = match directory.options.max_tools_per_query {
        _ if form == Form::Index => usize::MAX,
        0 if !query.names.is_empty() && query.toolsets.is_empty() && query.words().is_none() => usize::MAX,
        0 => DEFAULT_PAGE_TOOLS,
        set => set,
    };
    let max_bytes = directory.options.max_document_bytes;
    // The toolsets whose instructions this answer already has, or does not need.
    let mut introduced: IndexSet<&String> = query.toolsets.iter().collect();
    introduced.extend(tools.iter().take(offset).filter_map(|&tool| directory.spec(tool).toolset.as_ref()));
    let mut page: Vec<&ToolSpec> = Vec::new();
    for spec in tools.iter().skip(offset).take(most).map(|&tool| directory.spec(tool)) {
        let toolset = spec.toolset.as_ref().filter(|name| !query.selects_all() && introduced.insert(name));
        let instructions = toolset.and_then(|name| directory.groups().get(name)?.long_instructions());
        let instructions = instructions.map(|text| clip(text.trim_end(), max_bytes / 2).into_owned());
        used += form.entries(&[spec]).len() + instructions.as_deref().map_or(0, |text| comment(text).len());
        if used > max_bytes && !page.is_empty() {
            break;
        }
        notes.extend(instructions);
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

fn select(directory: &Directory, query: &HelpQuery) -> Selection {
    let (mut selection, groups) = (Selection::default(), directory.groups());
    if query.selects_all() {
        selection.tools.extend(0..directory.catalog.tools().len());
        if query.format == HelpFormat::TypeScript {
            selection.notes.push(format!("{}. Ask by `names` for definitions.", count(selection.tools.len(), "tool")));
        }
        selection
            .notes
            .extend((!groups.is_empty()).then(|| overview(groups, directory.options.max_document_bytes / 2)));
        let modules = modules::list(&directory.modules, directory.options.max_document_bytes / 4);
        selection.notes.extend((!modules.is_empty()).then_some(modules));
        return selection;
    }
    let modules =
        modules::select(&directory.modules, &query.names, query.words().filter(|_| query.toolsets.is_empty()));
    let module_bytes = directory.options.max_document_bytes / modules.len().max(1);
    selection.notes.extend(modules.iter().map(|module| modules::describe(module, module_bytes)));
    let mut wrong = Vec::new();
    for name in query.names.iter().collect::<IndexSet<_>>() {
        match (directory.position(name), directory.positions_of_stem(name)) {
            (Some(position), _) => selection.tools.extend([position]),
            (None, Some(positions)) => selection.tools.extend(positions),
            (None, None) if modules.iter().any(|module| modules::is_named(module, name)) => {}
            (None, None) if groups.contains_key(name) => {
                let (name, query) = (literal(&json!(name)), literal(&json!({ "toolsets": [name] })));
                selection.notes.push(format!("{name} is a toolset, not a tool: tool_help({query})"));
            }
            (None, None) => wrong.push(name),
        }
    }
    selection.notes.extend(corrections("tool", &wrong, directory.specs().map(|spec| spec.name.as_str())));

    let toolsets: IndexSet<&String> = query.toolsets.iter().collect();
    let (known, wrong): (Vec<_>, Vec<_>) = toolsets.into_iter().partition(|name| groups.contains_key(*name));
    selection.notes.extend(corrections("toolset", &wrong, groups.keys().map(String::as_str)));
    selection.notes.extend(known.iter().map(|name| groups[*name].introduction()));
    let members: IndexSet<usize> = known.iter().flat_map(|name| &groups[*name].members).copied().collect();
    match query.words() {
        Some(words) => {
            let admits = |tool| query.toolsets.is_empty() || members.contains(&tool);
            let mut matches = directory.search(words, admits);
            if !matches.is_good && !modules.is_empty() {
                matches.tools.clear();
            } else if !matches.is_good && !matches.tools.is_empty() {
                matches.tools.truncate(POOR_MATCHES);
                selection.notes.push("No good match; these are the nearest. Try other words or the index.".to_owned());
            }
            selection.tools.extend(matches.tools);
        }
        None => selection.tools.extend(members),
    }
    if selection.tools.is_empty() && modules.is_empty() {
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
