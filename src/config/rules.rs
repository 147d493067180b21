//! The rules under a configuration file's `tools` key: globs that choose the tools to hide, ask about, and so on.

use super::{
    clients::{literal, with_wildcards},
    error::{ConfigError, Place},
    field::Field,
};
use crate::{
    text::nearest,
    tool::{NamePatterns, Registry},
};

const KEYS: [&str; 7] = ["only", "hide", "ask", "exclusive", "parallel", "readOnly", "direct"];

const CHECKED: &str = "the globs were compiled when they were read";

#[derive(Clone, Debug, Default)]
pub(super) struct Globs {
    pub(super) patterns: NamePatterns,
    written: Vec<(String, Place)>,
}

impl Globs {
    pub(super) fn read(field: &Field) -> Result<Self, ConfigError> {
        let mut globs = Self::default();
        globs.add(field)?;
        Ok(globs)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    fn add(&mut self, field: &Field) -> Result<(), ConfigError> {
        for item in field.one_or_more()? {
            self.written.push((item.text()?.trim().to_owned(), item.place.clone()));
        }
        self.patterns = NamePatterns::new(self.texts()).map_err(|error| field.error(error))?;
        Ok(())
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.written.iter().map(|(glob, _)| glob.as_str())
    }
}

/// An item of a server's `disabledTools`.
#[derive(Clone, Debug)]
struct Disabled {
    /// The prefix of the server's tool names.
    prefix: String,
    tool: String,
    place: Place,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ToolRules {
    /// The `tools.only` list of each file that has one. A tool is visible only if it matches every list.
    only: Vec<Globs>,
    hide: Globs,
    disabled: Vec<Disabled>,
    pub(super) ask: Globs,
    pub(super) exclusive: Globs,
    pub(super) parallel: Globs,
    pub(super) read_only: Globs,
    direct: Globs,
}

impl ToolRules {
    /// Merges one file's `tools` rules. `only`, `hide`, `ask` and `exclusive` add to the lists of earlier files, so
    /// that a later file cannot drop a restriction by accident. The other lists are replaced.
    pub(super) fn merge(&mut self, field: &Field) -> Result<(), ConfigError> {
        for (key, field) in field.settings()? {
            match key {
                "only" => self.only.push(Globs::read(&field)?),
                "hide" => self.hide.add(&field)?,
                "ask" => self.ask.add(&field)?,
                "exclusive" => self.exclusive.add(&field)?,
                "parallel" => self.parallel = Globs::read(&field)?,
                "readOnly" => self.read_only = Globs::read(&field)?,
                "direct" => self.direct = Globs::read(&field)?,
                _ => return Err(field.unknown(key, &KEYS)),
            }
        }
        Ok(())
    }

    /// Requires approval for the tools of `server` that match `globs`, which lack the `mcp__<server>__` prefix.
    pub(super) fn ask_about(&mut self, server: &str, globs: Vec<(String, Place)>) -> Result<(), ConfigError> {
        for (glob, place) in globs {
            self.ask.written.push((literal(&format!("mcp__{server}__")) + &glob, place.clone()));
            self.ask.patterns = NamePatterns::new(self.ask.texts()).map_err(|error| place.error(error))?;
        }
        Ok(())
    }

    pub(super) fn disable(&mut self, server: &str, tool: String, place: Place) {
        self.disabled.push(Disabled { prefix: format!("mcp__{server}__"), tool, place });
    }

    /// A scope inside `tools` that obeys `only`, `hide` and `direct`.
    pub(super) fn scope(&self, tools: &Registry) -> Registry {
        let scope = self.restrict(tools);
        scope.set_direct(self.direct.texts()).expect(CHECKED);
        scope
    }

    /// A scope inside `tools` that obeys `only` and `hide`.
    pub(super) fn restrict(&self, tools: &Registry) -> Registry {
        let scope = tools.scope();
        for only in &self.only {
            scope.only(only.texts()).expect(CHECKED);
        }
        scope.hide(self.hide.texts()).expect(CHECKED);
        let glob = |Disabled { prefix, tool, .. }: &Disabled| literal(prefix) + &with_wildcards(tool);
        scope.hide(self.disabled.iter().map(glob)).expect("an escaped name is a valid glob");
        scope
    }

    pub(super) fn unmatched(&self, tools: &Registry) -> Vec<String> {
        let lists = self.only.iter().chain([
            &self.hide,
            &self.ask,
            &self.exclusive,
            &self.parallel,
            &self.read_only,
            &self.direct,
        ]);
        let mut warnings = Vec::new();
        for globs in lists.filter(|globs| !globs.is_empty()) {
            let catalog = tools.catalog();
            let names = || catalog.tools().iter().map(|tool| tool.name());
            let unmatched = globs.patterns.unmatched(names());
            for (glob, place) in globs.written.iter().filter(|(glob, _)| unmatched.contains(&glob.as_str())) {
                warnings.push(no_match(place, glob, nearest(glob, names())));
            }
        }
        for Disabled { prefix, tool, place } in &self.disabled {
            let catalog = tools.catalog();
            let names = || catalog.tools().iter().filter_map(|tool| tool.name().strip_prefix(prefix.as_str()));
            // A server that is down has no tools to compare with.
            if names().next().is_some() && !tool.contains(['*', '?']) && names().all(|name| name != tool) {
                warnings.push(no_match(place, tool, nearest(tool, names())));
            }
        }
        warnings
    }
}

fn no_match(place: &Place, written: &str, meant: Option<&str>) -> String {
    let hint = meant.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
    format!("{place}: {written:?} matches no tool{hint}")
}

/// Refuses a rule such as `ask` or `hide` outside `tools`, where it would be ignored as another program's key.
pub(super) fn refuse_misplaced(key: &str, field: &Field) -> Result<(), ConfigError> {
    // `readOnly` is exempt: other programs use that key too, and ignoring it only makes tools count as writes.
    if KEYS.contains(&key) && key != "readOnly" {
        Err(field.error("belongs under the top-level key tools"))
    } else {
        Ok(())
    }
}

/// Whether a `tools` map has any of this crate's keys. Other clients' files have a `tools` of their own.
pub(super) fn has_own_keys(tools: &Field) -> bool {
    KEYS.iter().any(|key| tools.get(&[key]).is_some_and(|value| value.flag().is_err()))
}
