//! Globs over tool names.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::names::RegistryError;

/// A set of globs over tool names, such as `mcp__github__*`. The default matches nothing.
#[derive(Clone, Debug, Default)]
pub struct NamePatterns {
    patterns: Vec<String>,
    set: GlobSet,
}

impl NamePatterns {
    /// Compiles `patterns`, which may use `*`, `?`, `[abc]` and `{a,b}`.
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, RegistryError> {
        let patterns: Vec<String> = patterns.into_iter().map(Into::into).collect();
        let invalid = |error: globset::Error| RegistryError::BadPattern(error.to_string());
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            set.add(GlobBuilder::new(pattern).build().map_err(invalid)?);
        }
        Ok(Self { set: set.build().map_err(invalid)?, patterns })
    }

    /// Whether any pattern matches `name`.
    pub fn matches(&self, name: &str) -> bool {
        !self.is_empty() && self.set.is_match(name)
    }

    /// Whether a pattern may match some name that starts with `prefix`, as far as its own literal start tells.
    pub(super) fn may_match_under(&self, prefix: &str) -> bool {
        self.patterns.iter().any(|pattern| match pattern.split_once(['*', '?', '[', '{', '\\']) {
            Some((literal, _)) => literal.starts_with(prefix) || prefix.starts_with(literal),
            None => pattern.starts_with(prefix),
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// The patterns that match none of `names`, which are likely to be mistakes.
    pub fn unmatched<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<&str> {
        let mut matched = vec![false; self.patterns.len()];
        for index in names.into_iter().flat_map(|name| self.set.matches(name)) {
            matched[index] = true;
        }
        self.patterns.iter().zip(matched).filter(|(_, matched)| !matched).map(|(pattern, _)| pattern.as_str()).collect()
    }
}
