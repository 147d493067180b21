//! Assembles the SDK: a legend that says what is left out, the list of toolsets, and the tools.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    directory::Directory,
    fit::Fit,
    modules,
    options::{Detail, Presentation},
    prompts,
    prose::comment,
    toolsets::{Group, overview},
    writer::Writer,
};

/// With more toolsets than this, their list is cut short, because the names of their tools show them anyway.
const MANY_TOOLSETS: usize = 16;

/// The SDK of one catalog.
pub(super) struct Layout {
    /// The presentation of each tool, in catalog order.
    pub(super) presentations: Vec<Presentation>,
    /// How much is shown of each tool, in catalog order.
    pub(super) details: Vec<Detail>,
    /// The SDK's text. In the instructions it follows the rules for writing programs.
    pub(super) text: String,
}

impl Layout {
    /// `rules_bytes` is the size of the text before the SDK, which shares its budget.
    pub(super) fn new(directory: &Directory, rules_bytes: usize) -> Self {
        let (options, groups) = (&directory.options, directory.groups());
        let instructions = comment(&groups.values().filter_map(Group::short_instructions).collect::<String>())
            + &comment(&modules::list(&directory.modules, options.max_sdk_bytes / 4));
        let has_long_instructions = groups.values().any(|group| group.long_instructions().is_some());
        let (mut writer, mut presentations) = (Writer::new(directory), set_presentations(directory));

        let toolsets = if options.presentation.is_some() {
            overview(groups, usize::MAX)
        } else {
            // Tools with a configured presentation are outside the budget, or one large toolset could hide all others.
            let taken = rules_bytes + prompts::max_legend_bytes() + instructions.len();
            let room = options.max_sdk_bytes.saturating_sub(taken + fenced("").len());
            let mut fit = Fit::new(unset_tools(directory, &presentations));
            // Tool names get the room first. Only a twentieth of it is reserved for the list of toolsets.
            fit.add_names(&mut writer, room - room / 20);
            let room_for_list = (room - fit.bytes()).min(options.max_sdk_bytes / 12);
            let is_crowded =
                groups.len() > MANY_TOOLSETS && fit.presentations().all(|(_, it)| it != Presentation::Counts);
            let toolsets = overview(groups, if is_crowded { room_for_list / 6 } else { room_for_list });
            // What a crowded catalog saves on the list is not spent on details, since its prefixes cost many tokens.
            let list_bytes = if is_crowded { room_for_list } else { comment(&toolsets).len() };
            let room = (room - fit.bytes()).saturating_sub(list_bytes);
            fit.add_details(&mut writer, room, options.max_sdk_bytes);
            presentations.extend(fit.presentations());
            toolsets
        };
        let tools = writer.write(presentations.clone());
        let counted = tools.details.iter().filter(|&&detail| detail == Detail::Counted).count();
        let shown: BTreeSet<Detail> = tools.details.iter().copied().collect();
        let text = prompts::legend(&shown, counted, has_long_instructions)
            + &fenced(&[comment(&toolsets), instructions, tools.text].concat());
        Self { presentations: presentations.into_values().collect(), details: tools.details, text }
    }
}

fn fenced(code: &str) -> String {
    format!("```ts\n{code}```\n")
}

/// The tools whose presentation a setting decides. The narrowest setting wins.
fn set_presentations(directory: &Directory) -> BTreeMap<usize, Presentation> {
    let options = &directory.options;
    let tools = || directory.specs().enumerate();
    let of_all = options.presentation.into_iter().flat_map(|it| tools().map(move |(tool, _)| (tool, it)));

    let with_members = |(name, &presentation)| Some((&directory.groups().get::<String>(name)?.members, presentation));
    let mut toolsets: Vec<_> = options.toolset_presentations.iter().filter_map(with_members).collect();
    toolsets.sort_by_key(|(members, _)| Reverse(members.len()));
    let of_toolsets = toolsets.into_iter().flat_map(|(members, it)| members.iter().map(move |&tool| (tool, it)));

    let inline = tools().filter(|(_, spec)| options.always_inline.matches(&spec.name));
    let mut presentations = BTreeMap::new();
    presentations.extend(of_all.chain(of_toolsets).chain(inline.map(|(tool, _)| (tool, Presentation::Full))));
    presentations
}

/// The tools with no configured presentation, by toolset. A tool in several toolsets goes with the smallest, and the
/// tools in no toolset form one group.
fn unset_tools(directory: &Directory, set: &BTreeMap<usize, Presentation>) -> Vec<Vec<usize>> {
    let mut toolsets: Vec<Vec<usize>> = directory.groups().values().map(|group| group.members.clone()).collect();
    toolsets.sort_by_key(Vec::len);
    toolsets.push((0..directory.catalog.tools().len()).collect());
    let mut taken: BTreeSet<usize> = set.keys().copied().collect();
    toolsets.iter_mut().for_each(|tools| tools.retain(|&tool| taken.insert(tool)));
    toolsets
}
