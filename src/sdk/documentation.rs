//! Gives every text about one catalog: the instructions, the declarations and the answers of `tool_help`.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
    time::Duration,
};

use super::{
    directory::Directory,
    help::{self, HelpError, HelpQuery},
    input::{ModelInput, SdkStats, ToolDefinition},
    layout::Layout,
    options::{Detail, Presentation, SdkOptions, Summary, ToolsetRule},
    prompts::{self, run_code_spec, tool_help_spec},
    toolsets,
    typescript::Style,
    writer::{definitions, short_definition},
};
use crate::{
    limits::Limits,
    modules::Modules,
    tool::{Catalog, Mode, Tool},
};

/// Some MCP clients cut a description at 2,048 characters, so its first bytes must make sense alone.
const GATEWAY_HEAD_BYTES: usize = 2000;

/// The documentation of one catalog. Every text is a pure function of the catalog and the options.
pub struct Sdk {
    directory: Directory,
    time_limit: Duration,
    layout: OnceLock<Layout>,
}

impl Sdk {
    /// Creates the SDK of `catalog`. This is cheap, because each text is written on first use.
    pub fn new(catalog: Arc<Catalog>, options: Arc<SdkOptions>) -> Self {
        let directory = Directory::new(catalog, options);
        Self { directory, time_limit: Limits::default().timeout, layout: OnceLock::new() }
    }

    /// Sets the time limit that the instructions state. A session's SDK has its [`Limits::timeout`].
    #[must_use]
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, layout: OnceLock::new(), ..self }
    }

    /// Sets the modules that the SDK lists and `tool_help` describes. A session's SDK has those of its runtime.
    #[must_use]
    pub fn modules(mut self, modules: Modules) -> Self {
        self.directory.modules = modules;
        Self { layout: OnceLock::new(), ..self }
    }

    /// The instructions and tool definitions for a model's request.
    pub fn model_input(&self) -> ModelInput {
        let direct = self.directory.specs().filter(|spec| self.directory.catalog.is_direct(&spec.name));
        match self.layout() {
            Some(layout) => ModelInput {
                instructions: prompts::rules(self.time_limit) + &layout.text,
                tools: [run_code_spec(), tool_help_spec()]
                    .iter()
                    .map(Into::into)
                    .chain(direct.map(Into::into))
                    .collect(),
            },
            None => ModelInput { instructions: String::new(), tools: direct.map(Into::into).collect() },
        }
    }

    /// The instructions as the description of `run_code`, for MCP clients. The first 2,000 characters say how to write
    /// a program, which toolsets there are, and that the rest may have been cut.
    pub fn gateway_description(&self) -> String {
        let mut head = prompts::rules(self.time_limit);
        let Some(layout) = self.layout() else { return head };
        if head.len() + layout.text.len() <= GATEWAY_HEAD_BYTES {
            return head + &layout.text;
        }
        if !self.directory.groups().is_empty() {
            let room = GATEWAY_HEAD_BYTES - head.len() - prompts::MAY_BE_CUT.len();
            head = format!("{head}{}\n", toolsets::labels(self.directory.groups(), room));
        }
        [&head, prompts::MAY_BE_CUT, &layout.text, prompts::END].concat()
    }

    /// A `.d.ts` file with every tool and the other globals of a program.
    pub fn declarations(&self) -> String {
        let help = tool_help_spec();
        format!("{}\n{}", definitions(self.directory.specs().chain([&help]), Style::Declarations), prompts::GLOBALS)
    }

    /// The presentation, sizes and counts of [`model_input`](Self::model_input).
    pub fn stats(&self) -> SdkStats {
        let json_bytes = |definition: &ToolDefinition| serde_json::to_vec(definition).map_or(0, |json| json.len());
        let (input, mut tools) = (self.model_input(), BTreeMap::new());
        for detail in self.directory.specs().filter_map(|spec| self.detail(&spec.name)) {
            *tools.entry(detail).or_default() += 1;
        }
        let (mut toolsets, mut presentation) = (BTreeMap::new(), None);
        if let Some(Layout { presentations, .. }) = self.layout() {
            let least = |tools: &[usize]| tools.iter().map(|&tool| presentations[tool]).max();
            let groups = self.directory.groups().iter();
            toolsets.extend(groups.filter_map(|(name, group)| Some((name.clone(), least(&group.members)?))));
            let chosen = presentations.iter().copied().max().unwrap_or(Presentation::Full);
            presentation = Some(self.directory.options.presentation.unwrap_or(chosen));
        }
        SdkStats {
            presentation,
            toolsets,
            tools,
            bytes: input.instructions.len(),
            definition_bytes: input.tools.iter().map(json_bytes).sum(),
            native_bytes: self.directory.specs().map(|spec| json_bytes(&spec.into())).sum(),
        }
    }

    /// How the model is shown the tool of this name.
    pub fn detail(&self, name: &str) -> Option<Detail> {
        let position = self.directory.position(name)?;
        Some(self.layout().map_or(Detail::Complete, |layout| layout.details[position]))
    }

    /// The settings that have no effect on this catalog, each as a line for the user.
    pub fn warnings(&self) -> Vec<String> {
        let names = || self.directory.specs().map(|spec| spec.name.as_str());
        let inline = self.directory.options.always_inline.unmatched(names());
        let inline = inline.iter().map(|pattern| format!("alwaysInline: {pattern:?} matches no tool"));
        let toolsets = self.directory.options.toolsets.iter().flat_map(|ToolsetRule { name, tools, .. }| {
            tools.unmatched(names()).into_iter().map(move |it| format!("toolset {name:?}: {it:?} matches no tool"))
        });
        let summaries = self.directory.options.summaries.iter().filter_map(|Summary { name, fingerprint, .. }| {
            match self.directory.catalog.get(name).map(|tool| tool.spec().fingerprint()) {
                None => Some(format!("summaries: there is no tool {name:?}")),
                Some(current) if current == *fingerprint => None,
                Some(current) => Some(format!("summaries: {name:?} is not used, as its fingerprint is now {current}")),
            }
        });
        let unknown = self.directory.options.toolset_presentations.keys();
        let unknown = unknown.filter(|name| !self.directory.groups().contains_key(*name));
        let unknown = unknown.map(|name| format!("toolsets: {name:?} has a presentation but no tools"));
        inline.chain(toolsets).chain(unknown).chain(summaries).collect()
    }

    /// The complete definition of one tool, as TypeScript.
    pub fn definition(&self, name: &str) -> Option<String> {
        Some(definitions([self.directory.catalog.get(name)?.spec()], Style::Compact).trim_end().to_owned())
    }

    /// Like [`Self::definition`], with huge enums shortened, to go with an error.
    pub(crate) fn short_definition(&self, name: &str) -> Option<String> {
        Some(short_definition(self.directory.catalog.get(name)?.spec()).trim_end().to_owned())
    }

    /// The answer of `tool_help`.
    pub fn help(&self, query: &HelpQuery) -> Result<String, HelpError> {
        help::answer(&self.directory, query)
    }

    /// The tools that match `words`, best first.
    pub fn search(&self, words: &str) -> Vec<&Tool> {
        let found = self.directory.search(words, |_| true).tools;
        found.into_iter().map(|position| &*self.directory.catalog.tools()[position]).collect()
    }

    /// The SDK's layout, built on first use. `None` in native mode, where the model cannot run programs.
    fn layout(&self) -> Option<&Layout> {
        let build = || Layout::new(&self.directory, prompts::rules(self.time_limit).len());
        (self.directory.catalog.mode() != Mode::Native).then(|| self.layout.get_or_init(build))
    }
}

impl fmt::Debug for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sdk").field("options", &self.directory.options).finish_non_exhaustive()
    }
}
