//! The references of one schema: which definitions they use, and what to call their targets.

use std::ptr;

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::schema::references::References;

/// A schema, and the one that its pointers start from.
#[derive(Clone, Copy)]
pub(super) struct Located<'a> {
    pub(super) schema: &'a Value,
    pub(super) resource: &'a Value,
}

pub(super) struct Definitions<'a> {
    root: &'a Value,
    references: References<'a>,
    used: FxHashSet<*const Value>,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self { root, references: References::new(root), used: FxHashSet::default() }
    }

    pub(super) fn resolve(&mut self, reference: &str, resource: &'a Value) -> Option<Located<'a>> {
        let (schema, resource) = self.references.resolve(reference, resource)?;
        // A pointer into a definition uses that definition.
        let outer = reference.match_indices('/').nth(2).map(|(end, _)| &reference[..end]);
        let outer = outer.and_then(|outer| Some(self.references.resolve(outer, resource)?.0));
        self.used.extend([schema, resource].into_iter().chain(outer).map(ptr::from_ref));
        Some(Located { schema, resource })
    }

    /// The size of the schema as compact JSON, less the definitions that were never resolved.
    pub(super) fn used_bytes(&self) -> usize {
        let definitions = ["$defs", "definitions"].iter().filter_map(|key| self.root[key].as_object()).flatten();
        let unused = definitions.filter(|&(_, definition)| !self.used.contains(&ptr::from_ref(definition)));
        let entry_bytes = |(name, definition): (&String, &Value)| name.len() + definition.to_string().len() + 4;
        self.root.to_string().len().saturating_sub(unused.map(entry_bytes).sum())
    }
}

/// The part of a reference that best names its target.
pub(super) fn name_in(reference: &str) -> &str {
    let is_structure = |part: &str| {
        matches!(part, "items" | "anyOf" | "oneOf" | "allOf" | "additionalProperties")
            || part.bytes().all(|byte| byte.is_ascii_digit())
    };
    reference.rsplit(['/', '#']).find(|part| !is_structure(part)).unwrap_or_default()
}
