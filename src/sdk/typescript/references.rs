//! What `$ref` points at. Only the schema itself is searched: nothing is fetched.

use std::{cell::OnceCell, ptr};

use percent_encoding::percent_decode_str;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

const CONTAINERS: [&str; 2] = ["$defs", "definitions"];

pub(super) struct References<'a> {
    root: &'a Value,
    /// Subschemas by `$id`, and by `#` and their anchor.
    labelled: OnceCell<FxHashMap<String, &'a Value>>,
    used: FxHashSet<*const Value>,
}

impl<'a> References<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self { root, labelled: OnceCell::new(), used: FxHashSet::default() }
    }

    pub(super) fn resolve(&mut self, reference: &str) -> Option<&'a Value> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let document = if document.is_empty() { self.root } else { self.labelled(last_segment(document))? };
        let target = document.pointer(&fragment).or_else(|| self.labelled(&format!("#{fragment}")))?;
        // A pointer into a definition uses that definition.
        let definition = fragment.match_indices('/').nth(2).and_then(|(end, _)| document.pointer(&fragment[..end]));
        self.used.insert(definition.unwrap_or(target));
        Some(target)
    }

    /// The size of the schema as compact JSON, less the definitions that were never resolved.
    pub(super) fn used_bytes(&self) -> usize {
        let definitions = CONTAINERS.iter().filter_map(|key| self.root.get(key)?.as_object()).flatten();
        let unused = definitions.filter(|&(_, definition)| !self.used.contains(&ptr::from_ref(definition)));
        let entry_bytes = |(name, definition): (&String, &Value)| name.len() + definition.to_string().len() + 4;
        self.root.to_string().len().saturating_sub(unused.map(entry_bytes).sum())
    }

    fn labelled(&self, label: &str) -> Option<&'a Value> {
        self.labelled.get_or_init(|| labels(self.root)).get(label).copied()
    }
}

fn labels(root: &Value) -> FxHashMap<String, &Value> {
    let (mut labelled, mut pending) = (FxHashMap::default(), vec![root]);
    while let Some(value) = pending.pop() {
        let text = |key: &str| value.get(key)?.as_str();
        let id = text("$id").or(text("id")).map(|id| last_segment(id.trim_end_matches('#')).to_owned());
        let anchor = text("$anchor").or(text("$dynamicAnchor")).map(|anchor| format!("#{anchor}"));
        for label in id.into_iter().chain(anchor) {
            labelled.entry(label).or_insert(value);
        }
        match value {
            Value::Object(members) => pending.extend(members.values()),
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    labelled
}

/// What the relative and absolute spellings of an address have in common.
fn last_segment(address: &str) -> &str {
    address.rsplit('/').next().unwrap_or(address)
}

/// The part of a reference that best names its target.
pub(super) fn name_in(reference: &str) -> &str {
    let is_structure = |part: &str| {
        matches!(part, "items" | "anyOf" | "oneOf" | "allOf" | "additionalProperties")
            || part.bytes().all(|byte| byte.is_ascii_digit())
    };
    reference.rsplit(['/', '#']).find(|part| !is_structure(part)).unwrap_or_default()
}
