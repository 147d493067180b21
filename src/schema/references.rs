//! What a `$ref` points to within its own document. Nothing is fetched.

use std::cell::OnceCell;

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use serde_json::Value;

pub(crate) struct References<'a> {
    root: &'a Value,
    named: OnceCell<FxHashMap<&'a str, &'a Value>>,
}

impl<'a> References<'a> {
    pub(crate) fn new(root: &'a Value) -> Self {
        Self { root, named: OnceCell::new() }
    }

    /// The target of `reference`, written outside any nested `$id`.
    pub(crate) fn target(&self, reference: &str) -> Option<&'a Value> {
        self.resolve(reference, self.root).map(|(target, _)| target)
    }

    /// The target of `reference`, written inside `resource`, and the resource that the target lies in.
    pub(crate) fn resolve(&self, reference: &str, resource: &'a Value) -> Option<(&'a Value, &'a Value)> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let resource = if document.is_empty() { resource } else { self.find(document)? };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return Some((self.find(&fragment)?, resource));
        }
        // Generators paste in a schema with an `$id` and still point from the root.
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

/// Whether the pointers inside `schema` start from it.
pub(crate) fn is_resource(schema: &Value) -> bool {
    schema["$id"].as_str().is_some_and(|id| !id.is_empty() && !id.starts_with('#'))
}
