//! A catalog with its settings and toolsets: what both the SDK and `tool_help` are written from.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    sync::{Arc, OnceLock},
};

use rustc_hash::FxHashMap;

use super::{
    options::SdkOptions,
    search::{Index, Matches},
    toolsets::{self, Groups},
};
use crate::{
    modules::Modules,
    text::stem,
    tool::{Catalog, ToolSpec},
};

/// A catalog with its settings, in which a tool is identified by its position. The toolsets, the indexes and the
/// hashes are built on first use.
pub(super) struct Directory {
    pub(super) catalog: Arc<Catalog>,
    pub(super) options: Arc<SdkOptions>,
    pub(super) modules: Modules,
    groups: OnceLock<Groups>,
    index: OnceLock<Index>,
    stems: OnceLock<FxHashMap<String, Vec<usize>>>,
    hashes: OnceLock<Vec<u64>>,
}

impl Directory {
    pub(super) fn new(catalog: Arc<Catalog>, options: Arc<SdkOptions>) -> Self {
        let (modules, groups, index, stems, hashes) = Default::default();
        Self { catalog, options, modules, groups, index, stems, hashes }
    }

    pub(super) fn spec(&self, position: usize) -> &ToolSpec {
        self.catalog.tools()[position].spec()
    }

    pub(super) fn specs(&self) -> impl Iterator<Item = &ToolSpec> + Clone {
        self.catalog.tools().iter().map(|tool| tool.spec())
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.catalog.tools().binary_search_by(|tool| tool.name().cmp(name)).ok()
    }

    /// The tools that have this name once their prefix is removed.
    pub(super) fn positions_of_stem(&self, name: &str) -> Option<&[usize]> {
        let stems = self.stems.get_or_init(|| {
            let mut stems: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (position, spec) in self.specs().enumerate() {
                stems.entry(stem(&spec.name).to_owned()).or_default().push(position);
            }
            stems
        });
        stems.get(name).map(Vec::as_slice)
    }

    pub(super) fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| toolsets::groups(&self.catalog, &self.options))
    }

    /// Searches the tools whose position `admits` accepts.
    pub(super) fn search(&self, words: &str, admits: impl Fn(usize) -> bool) -> Matches {
        self.index.get_or_init(|| Index::new(&self.catalog)).search(&self.catalog, words, admits)
    }

    /// A hash that changes with the definition of any of these tools. It need not be stable between releases, so it
    /// uses a much cheaper hash function than a tool's fingerprint does.
    pub(super) fn snapshot(&self, tools: impl Iterator<Item = usize>) -> String {
        let of_tool = |spec: &ToolSpec| hash((&spec.name, &spec.description, &spec.input_schema, &spec.output_schema));
        let hashes = self.hashes.get_or_init(|| self.specs().map(of_tool).collect());
        format!("{:016x}", hash(tools.map(|tool| hashes[tool]).collect::<Vec<_>>()))
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
