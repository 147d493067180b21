//! What a `$ref` points to within its own document. Nothing is fetched.

use std::{cell::OnceCell, ptr};

use percent_encoding::percent_decode_str;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

pub(super) struct References<'a> {
    root: &'a Value,
    named: OnceCell<FxHashMap<&'a str, &'a Value>>,
    /// The subschemas that a reference has pointed to or into.
    used: FxHashSet<*const Value>,
}

impl<'a> References<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self { root, named: OnceCell::new(), used: FxHashSet::default() }
    }

    /// Returns the target of `reference` and the target's resource. A resource is the schema that `#/...` pointers
    /// start from: the root, or a subschema with an `$id`. `resource` is the one that contains the reference.
    pub(super) fn resolve(&mut self, reference: &str, resource: &'a Value) -> Option<(&'a Value, &'a Value)> {
        let (target, resource) = self.locate(reference, resource)?;
        let definition =
            reference.match_indices('/').nth(2).and_then(|(end, _)| self.locate(&reference[..end], resource));
        self.used.extend([target, resource].into_iter().chain(definition.map(|(outer, _)| outer)).map(ptr::from_ref));
        Some((target, resource))
    }

    /// The size of the schema as compact JSON, without the definitions that were never resolved.
    pub(super) fn used_bytes(&self) -> usize {
        let definitions = ["$defs", "definitions"].iter().filter_map(|key| self.root[key].as_object()).flatten();
        let unused = definitions.filter(|&(_, definition)| !self.used.contains(&ptr::from_ref(definition)));
        let entry_bytes = |(name, definition): (&String, &Value)| name.len() + definition.to_string().len() + 4;
        self.root.to_string().len().saturating_sub(unused.map(entry_bytes).sum())
    }

    fn locate(&self, reference: &str, resource: &'a Value) -> Option<(&'a Value, &'a Value)> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let resource = if document.is_empty() { resource } else { self.find(document)? };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return Some((self.find(&fragment)?, resource));
        }
        // Some generators embed a schema that has an `$id`, but still write its pointers from the root.
        [resource, self.root].into_iter().find_map(|resource| Some((resource.pointer(&fragment)?, resource)))
    }

    /// The subschema with this `$id` or anchor.
    fn find(&self, name: &str) -> Option<&'a Value> {
        let named = self.named.get_or_init(|| {
            let mut named = FxHashMap::default();
            let mut pending = vec![self.root];
            while let Some(value) = pending.pop() {
                for keyword in ["$id", "id", "$anchor", "$dynamicAnchor"] {
                    if let Some(name) = value[keyword].as_str() {
                        named.entry(name.trim_matches('#')).or_insert(value);
                    }
                }
                pending.extend(value.as_array().into_iter().flatten());
                pending.extend(value.as_object().into_iter().flat_map(|object| object.values()));
            }
            named
        });
        let absolute = || url::Url::parse(self.root["$id"].as_str()?).ok()?.join(name).ok();
        named.get(name).or_else(|| named.get(absolute()?.as_str())).copied()
    }
}

/// Whether `schema` has an `$id` that makes the `#/...` references inside it start from `schema`, not from the root.
pub(super) fn is_resource(schema: &Value) -> bool {
    schema["$id"].as_str().is_some_and(|id| !id.is_empty() && !id.starts_with('#'))
}
