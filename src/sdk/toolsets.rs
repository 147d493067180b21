//! Groups tools into toolsets: those that the tools declare, and those that the settings define.

use std::collections::BTreeMap;

use super::{
    options::SdkOptions,
    prose::{first_sentence, literal, tidy},
};
use crate::{
    text::{clip, count},
    tool::{Catalog, Toolset},
};

/// Instructions up to this size are part of the SDK. Longer ones come with a lookup of the toolset's tools.
const SHORT_INSTRUCTIONS_BYTES: usize = 800;
/// The toolsets' instructions in the SDK take at most its budget divided by this number.
const INSTRUCTIONS_SHARE: usize = 8;

/// A toolset with its tools.
pub(super) struct Group {
    pub(super) toolset: Toolset,
    /// Positions in the catalog, ascending.
    pub(super) members: Vec<usize>,
    has_instructions_in_sdk: bool,
}

/// The groups that have a visible tool or are unavailable, by name.
pub(super) type Groups = BTreeMap<String, Group>;

pub(super) fn groups(catalog: &Catalog, options: &SdkOptions) -> Groups {
    let empty = |toolset: Toolset| Group { toolset, members: Vec::new(), has_instructions_in_sdk: false };
    let mut groups: Groups = catalog.toolsets().iter().map(|set| (set.name.clone(), empty(set.clone()))).collect();
    let tools = || catalog.tools().iter().enumerate();
    for (position, tool) in tools() {
        if let Some(group) = tool.spec().toolset.as_ref().and_then(|name| groups.get_mut(name)) {
            group.members.push(position);
        }
    }
    for rule in &options.toolsets {
        let group = groups.entry(rule.name.clone()).or_insert_with(|| empty(Toolset::new(&rule.name, "")));
        if !rule.description.is_empty() {
            group.toolset.description.clone_from(&rule.description);
        }
        group.members.extend(tools().filter(|(_, tool)| rule.tools.matches(tool.name())).map(|(position, _)| position));
        group.members.sort_unstable();
        group.members.dedup();
    }
    groups.retain(|_, group| !group.members.is_empty() || group.toolset.unavailable.is_some());

    let mut by_size: Vec<_> = groups.values_mut().filter_map(|it| Some((it.instructions()?.len(), it))).collect();
    by_size.sort_by_key(|(bytes, _)| *bytes);
    let mut total = 0;
    for (bytes, group) in by_size {
        total += bytes;
        group.has_instructions_in_sdk =
            bytes <= SHORT_INSTRUCTIONS_BYTES && total <= options.max_sdk_bytes / INSTRUCTIONS_SHARE;
    }
    groups
}

impl Group {
    /// The toolset's name and size, such as `"git" (12 tools)`.
    pub(super) fn label(&self) -> String {
        let name = literal(&self.toolset.name.as_str().into());
        match self.toolset.unavailable {
            Some(_) => format!("{name} (unavailable)"),
            None => format!("{name} ({})", count(self.members.len(), "tool")),
        }
    }

    /// One line: the label, what the tools are for and, if the toolset is unavailable, why.
    pub(super) fn summary(&self) -> String {
        let mut parts = vec![self.label(), first_sentence(&self.toolset.description)];
        parts.extend(self.long_instructions().map(|_| "[has instructions]".to_owned()));
        parts.extend(self.toolset.unavailable.as_deref().map(both_ends));
        parts.retain(|part| !part.is_empty());
        parts.join(" ")
    }

    /// The instructions, if they are short enough for the SDK.
    pub(super) fn short_instructions(&self) -> Option<String> {
        self.instructions().filter(|_| self.has_instructions_in_sdk)
    }

    /// The instructions, if the SDK leaves them out.
    pub(super) fn long_instructions(&self) -> Option<String> {
        self.instructions().filter(|_| !self.has_instructions_in_sdk)
    }

    fn instructions(&self) -> Option<String> {
        let text = tidy(self.toolset.instructions.as_ref()?);
        Some(format!("{} says: {text}\n", literal(&self.toolset.name.as_str().into())))
    }

    /// The label, the description, the instructions and why the tools are missing, each in full.
    pub(super) fn introduction(&self) -> String {
        let Toolset { description, instructions, unavailable, .. } = &self.toolset;
        let texts = [Some(description), unavailable.as_ref(), instructions.as_ref()];
        let texts = texts.into_iter().flatten().map(|text| tidy(text)).filter(|text| !text.is_empty());
        [format!("Toolset {}", self.label())].into_iter().chain(texts).collect::<Vec<_>>().join("\n")
    }
}

/// A failure on one line. The middle is cut, because the start says what happened and the end has the server's own error.
fn both_ends(reason: &str) -> String {
    const END_BYTES: usize = 160;
    let line = tidy(reason).replace('\n', " | ");
    if line.len() <= 2 * END_BYTES {
        return line;
    }
    format!("{}{}", clip(&line, END_BYTES), &line[line.ceil_char_boundary(line.len() - END_BYTES)..])
}

/// Lists the toolsets in about `max_bytes`: a summary line for each if those fit
/// and add something, or else only labels.
pub(super) fn overview(groups: &Groups, max_bytes: usize) -> String {
    let summaries: String = groups.values().map(|group| format!("\n- {}", group.summary())).collect();
    let has_more_to_say = groups.values().any(|group| group.summary() != group.label());
    let comment_marks = "// ".len() * (groups.len() + 1);
    match groups.len() {
        0 => String::new(),
        _ if has_more_to_say && HEADING.len() + summaries.len() + comment_marks < max_bytes => {
            format!("{HEADING}{summaries}")
        }
        _ => labels(groups, max_bytes),
    }
}

const HEADING: &str = "Toolsets:";

/// One line that names as many groups as fit in `max_bytes`, the unavailable ones first.
pub(super) fn labels(groups: &Groups, max_bytes: usize) -> String {
    const ROOM_FOR_THE_REST: usize = "// and 1000000 more\n".len() + 2;
    let (missing, present): (Vec<_>, Vec<_>) = groups.values().partition(|group| group.toolset.unavailable.is_some());
    let mut room = max_bytes.saturating_sub(HEADING.len() + ROOM_FOR_THE_REST);
    let fits = |label: &String| room.checked_sub(label.len() + ", ".len()).map(|left| room = left).is_some();
    let mut shown: Vec<String> = missing.into_iter().chain(present).map(Group::label).take_while(fits).collect();
    match groups.len() - shown.len() {
        0 => {}
        rest if shown.is_empty() => shown.push(format!("{rest}, not listed")),
        rest => shown.push(format!("and {rest} more")),
    }
    format!("{HEADING} {}", shown.join(", "))
}
