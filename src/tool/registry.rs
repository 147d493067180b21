//! Nested scopes of tools.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::{Arc, Mutex},
};

use rustc_hash::FxHashMap;
use tokio::sync::watch;

use super::{
    catalog::{Catalog, Mode, Toolset},
    definition::Tool,
    names::{RegistryError, check_name},
    patterns::NamePatterns,
};
use crate::sync::lock;

/// A scope of tools. Clones share it, and it may change while programs run.
///
/// A scope sees its own tools and those that its parent sees, less what it hides. So restrictions
/// intersect: no scope can bring back a tool that an outer one has hidden.
#[derive(Clone, Default)]
pub struct Registry(Arc<Scope>);

#[derive(Default)]
struct Scope {
    parent: Option<Registry>,
    contents: Mutex<Contents>,
    /// The last catalog, with the version that it was made from.
    catalog: Mutex<Option<(u64, Arc<Catalog>)>>,
    /// Signals changes. All scopes of one tree share this sender.
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct Contents {
    version: u64,
    tools: FxHashMap<String, Arc<Tool>>,
    toolsets: BTreeMap<String, Toolset>,
    hidden: Vec<NamePatterns>,
    allowed: Vec<NamePatterns>,
    mode: Option<Mode>,
    direct: Option<NamePatterns>,
}

impl Contents {
    fn admits(&self, name: &str) -> bool {
        self.allowed.iter().all(|list| list.matches(name)) && !self.hidden.iter().any(|list| list.matches(name))
    }

    /// Whether the rules may show some tool of this MCP server, whose tools are not known while it is unavailable.
    fn may_admit_server(&self, server: &str) -> bool {
        let prefix = format!("mcp__{server}__");
        // Only a pattern that hides every tool of the server matches a name that no tool has.
        let is_hidden = |list: &NamePatterns| list.matches(&format!("{prefix}\u{1}\u{1}"));
        self.allowed.iter().all(|list| list.may_match_under(&prefix)) && !self.hidden.iter().any(is_hidden)
    }
}

impl Registry {
    /// An empty outermost scope.
    pub fn new() -> Self {
        Self::default()
    }

    /// A new scope inside this one.
    #[must_use]
    pub fn scope(&self) -> Self {
        Self(Arc::new(Scope { parent: Some(self.clone()), changes: self.0.changes.clone(), ..Scope::default() }))
    }

    /// Adds a tool, shadowing any of the same name in an outer scope.
    pub fn add(&self, tool: Tool) -> Result<(), RegistryError> {
        self.replace([], [tool])
    }

    /// Removes one of this scope's own tools. Calls that are running finish.
    pub fn remove(&self, name: &str) -> bool {
        self.change(|contents| contents.tools.remove(name)).is_some()
    }

    /// Removes the tools named `old` and adds `new` in one step, or on an error does neither.
    pub fn replace<'a>(
        &self,
        old: impl IntoIterator<Item = &'a str>,
        new: impl IntoIterator<Item = Tool>,
    ) -> Result<(), RegistryError> {
        let old: BTreeSet<&str> = old.into_iter().collect();
        let new: Vec<Tool> = new.into_iter().collect();
        self.change(|contents| {
            let mut seen = BTreeSet::new();
            for name in new.iter().map(Tool::name) {
                check_name(name)?;
                if !seen.insert(name) || (contents.tools.contains_key(name) && !old.contains(name)) {
                    return Err(RegistryError::Duplicate(name.to_owned()));
                }
            }
            for name in old {
                contents.tools.remove(name);
            }
            contents.tools.extend(new.into_iter().map(|tool| (tool.name().to_owned(), Arc::new(tool))));
            Ok(())
        })
    }

    /// Describes a toolset, replacing any earlier description.
    pub fn describe_toolset(&self, toolset: Toolset) {
        self.change(|contents| contents.toolsets.insert(toolset.name.clone(), toolset));
    }

    /// Hides the tools that match any of these globs. A hidden tool cannot be told from an absent one.
    pub fn hide(&self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<(), RegistryError> {
        let patterns = NamePatterns::new(patterns)?;
        self.change(|contents| contents.hidden.push(patterns));
        Ok(())
    }

    /// Hides the tools that match none of these globs.
    pub fn only(&self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<(), RegistryError> {
        let patterns = NamePatterns::new(patterns)?;
        self.change(|contents| contents.allowed.push(patterns));
        Ok(())
    }

    /// Sets the mode here and in inner scopes that set none.
    pub fn set_mode(&self, mode: Mode) {
        self.change(|contents| contents.mode = Some(mode));
    }

    /// Lets the model call the matching tools directly in [`Mode::Ptc`]. Inner scopes inherit this unless they set it.
    pub fn set_direct(&self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<(), RegistryError> {
        let patterns = NamePatterns::new(patterns)?;
        self.change(|contents| contents.direct = Some(patterns));
        Ok(())
    }

    /// The visible tool of this name.
    pub fn get(&self, name: &str) -> Option<Arc<Tool>> {
        for scope in self.outwards() {
            let contents = lock(&scope.contents);
            if !contents.admits(name) {
                return None;
            }
            if let Some(tool) = contents.tools.get(name) {
                return Some(tool.clone());
            }
        }
        None
    }

    /// The mode of the nearest scope that sets one.
    pub fn mode(&self) -> Mode {
        self.outwards().find_map(|scope| lock(&scope.contents).mode).unwrap_or_default()
    }

    /// All that is visible now. The same `Arc` comes back until something changes.
    pub fn catalog(&self) -> Arc<Catalog> {
        if let Some(parent) = self.0.parent.as_ref().filter(|_| lock(&self.0.contents).version == 0) {
            return parent.catalog();
        }
        let mut cached = lock(&self.0.catalog);
        let version = self.outwards().map(|scope| lock(&scope.contents).version).sum();
        match &*cached {
            Some((made_from, catalog)) if *made_from == version => catalog.clone(),
            _ => cached.insert((version, Arc::new(self.collect()))).1.clone(),
        }
    }

    /// Signals each change to any scope of this tree. Compare catalogs to see whether a change affects this scope.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// [`Catalog::is_direct`], without the cost of a catalog.
    pub(crate) fn is_direct(&self, name: &str) -> bool {
        let listed = || self.outwards().find_map(|scope| Some(lock(&scope.contents).direct.as_ref()?.matches(name)));
        self.mode() != Mode::Ptc || listed().unwrap_or(false)
    }

    fn collect(&self) -> Catalog {
        let (mut tools, mut described, mut direct) = (BTreeMap::new(), BTreeMap::new(), NamePatterns::default());
        for scope in self.outwards().collect::<Vec<_>>().into_iter().rev() {
            let contents = lock(&scope.contents);
            tools.extend(contents.tools.clone());
            tools.retain(|name, _| contents.admits(name));
            described.extend(contents.toolsets.clone());
            described
                .retain(|name, toolset: &mut Toolset| toolset.unavailable.is_none() || contents.may_admit_server(name));
            direct = contents.direct.clone().unwrap_or(direct);
        }
        let used: BTreeSet<&String> = tools.values().filter_map(|tool| tool.spec().toolset.as_ref()).collect();
        described.retain(|name, toolset| used.contains(name) || toolset.unavailable.is_some());
        for name in used {
            described.entry(name.clone()).or_insert_with(|| Toolset::new(name, ""));
        }
        Catalog {
            tools: tools.into_values().collect(),
            toolsets: described.into_values().collect(),
            mode: self.mode(),
            direct,
        }
    }

    /// Whether the rules would show a tool of this name, if there were one.
    #[cfg(feature = "mcp")]
    pub(crate) fn admits(&self, name: &str) -> bool {
        self.outwards().all(|scope| lock(&scope.contents).admits(name))
    }

    fn outwards(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&*self.0), |scope| scope.parent.as_ref().map(|parent| &*parent.0))
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Contents) -> T) -> T {
        let mut contents = lock(&self.0.contents);
        let result = edit(&mut contents);
        contents.version += 1;
        drop(contents);
        self.0.changes.send_replace(());
        result
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.catalog().tools().iter().map(|tool| tool.name())).finish()
    }
}
