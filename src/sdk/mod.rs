//! What a model is told about its tools: the instructions, the TypeScript SDK and `tool_help`.
//!
//! ```
//! use ptc_host::{Registry, Tool, ToolSpec, sdk::Sdk};
//! use serde_json::json;
//!
//! let schema = json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
//! let tools = Registry::new();
//! tools.add(Tool::external(ToolSpec::new("weather", "Current weather.", schema)))?;
//!
//! let sdk = Sdk::new(tools.catalog(), Default::default());
//! assert!(sdk.model_input().instructions.contains("weather(args:{city:string}):Promise<unknown>"));
//! # Ok::<(), ptc_host::RegistryError>(())
//! ```

mod help;
mod input;
mod layout;
mod options;
mod prompts;
mod prose;
mod search;
mod toolsets;
mod typescript;

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
};

pub use help::{HelpError, HelpFormat, HelpQuery};
pub use input::{ModelInput, SdkStats, ToolDefinition};
pub use layout::Detail;
pub use options::{Presentation, SdkOptions, Summary, ToolsetRule};
pub(crate) use prompts::{run_code_spec, tool_help_spec};

use self::{
    layout::{Layout, definitions},
    search::Index,
    toolsets::Groups,
    typescript::Style,
};
use crate::tool::{Catalog, Mode, Tool, ToolSpec};

/// Some MCP clients cut a description at 2,048 characters, so this much of it must be enough.
const GATEWAY_HEAD_BYTES: usize = 2000;

/// The documentation of one catalog. Every text is a pure function of the catalog and the options.
pub struct Sdk {
    catalog: Arc<Catalog>,
    options: Arc<SdkOptions>,
    groups: OnceLock<Groups>,
    layout: OnceLock<Layout>,
    index: OnceLock<Index>,
    digests: OnceLock<Vec<u64>>,
}

impl Sdk {
    /// Costs nothing: each part is built on first use.
    pub fn new(catalog: Arc<Catalog>, options: Arc<SdkOptions>) -> Self {
        let (groups, layout, index, digests) = Default::default();
        Self { catalog, options, groups, layout, index, digests }
    }

    /// The instructions and tool definitions for a model's request.
    pub fn model_input(&self) -> ModelInput {
        let direct = self.specs().filter(|spec| self.catalog.is_direct(&spec.name));
        match self.layout() {
            Some(layout) => ModelInput {
                instructions: prompts::rules() + &layout.text,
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
        let mut head = prompts::rules();
        let Some(layout) = self.layout() else { return head };
        if head.len() + layout.text.len() <= GATEWAY_HEAD_BYTES {
            return head + &layout.text;
        }
        if !self.groups().is_empty() {
            let room = GATEWAY_HEAD_BYTES - head.len() - prompts::MAY_BE_CUT.len();
            head = format!("{head}{}\n", toolsets::labels(self.groups(), room));
        }
        [&head, prompts::MAY_BE_CUT, &layout.text, prompts::END].concat()
    }

    /// A `.d.ts` file with every tool and the other globals of a program.
    pub fn declarations(&self) -> String {
        let help = tool_help_spec();
        format!("{}\n{}", definitions(self.specs().chain([&help]), Style::Declarations), prompts::GLOBALS)
    }

    /// The presentation, sizes and counts of [`model_input`](Self::model_input).
    pub fn stats(&self) -> SdkStats {
        let json_bytes = |definition: &ToolDefinition| serde_json::to_vec(definition).map_or(0, |json| json.len());
        let (input, mut tools) = (self.model_input(), BTreeMap::new());
        for detail in self.specs().filter_map(|spec| self.detail(&spec.name)) {
            *tools.entry(detail).or_default() += 1;
        }
        SdkStats {
            presentation: self.layout().and_then(|layout| layout.presentation),
            tools,
            bytes: input.instructions.len(),
            definition_bytes: input.tools.iter().map(json_bytes).sum(),
            native_bytes: self.specs().map(|spec| json_bytes(&spec.into())).sum(),
        }
    }

    /// How the model is shown the tool of this name.
    pub fn detail(&self, name: &str) -> Option<Detail> {
        let position = self.position(name)?;
        Some(self.layout().map_or(Detail::Complete, |layout| layout.details[position]))
    }

    /// The settings that have no effect on this catalog, each as a line for the user.
    pub fn warnings(&self) -> Vec<String> {
        let names = || self.specs().map(|spec| spec.name.as_str());
        let inline = self.options.always_inline.unmatched(names());
        let inline = inline.iter().map(|pattern| format!("alwaysInline: {pattern:?} matches no tool"));
        let toolsets = self.options.toolsets.iter().flat_map(|ToolsetRule { name, tools, .. }| {
            tools.unmatched(names()).into_iter().map(move |it| format!("toolset {name:?}: {it:?} matches no tool"))
        });
        let summaries = self.options.summaries.iter().filter_map(|Summary { name, fingerprint, .. }| {
            match self.catalog.get(name).map(|tool| tool.spec().fingerprint()) {
                None => Some(format!("summaries: there is no tool {name:?}")),
                Some(current) if current == *fingerprint => None,
                Some(current) => Some(format!("summaries: {name:?} is not used, as its fingerprint is now {current}")),
            }
        });
        inline.chain(toolsets).chain(summaries).collect()
    }

    /// The complete definition of one tool, as TypeScript.
    pub fn definition(&self, name: &str) -> Option<String> {
        Some(definitions([self.catalog.get(name)?.spec()], Style::Compact).trim_end().to_owned())
    }

    /// The answer of `tool_help`.
    pub fn help(&self, query: &HelpQuery) -> Result<String, HelpError> {
        help::answer(self, query)
    }

    /// The tools that match `words`, best first.
    pub fn search(&self, words: &str) -> Vec<&Tool> {
        let found = self.index().search(&self.catalog, words, |_| true);
        found.into_iter().map(|position| &*self.catalog.tools()[position]).collect()
    }

    fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.catalog.tools().iter().map(|tool| tool.spec())
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.catalog.tools().binary_search_by(|tool| tool.name().cmp(name)).ok()
    }

    fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| toolsets::groups(&self.catalog, &self.options))
    }

    /// `None` if the model cannot run programs.
    fn layout(&self) -> Option<&Layout> {
        let build = || Layout::new(&self.catalog, &self.options, self.groups());
        (self.catalog.mode() != Mode::Native).then(|| self.layout.get_or_init(build))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.catalog))
    }

    fn digests(&self) -> &[u64] {
        self.digests.get_or_init(|| self.specs().map(help::digest).collect())
    }
}

impl fmt::Debug for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sdk").field("options", &self.options).finish_non_exhaustive()
    }
}
