//! Rewrites input schemas into a form that model providers accept. One refused schema fails the whole request.
//!
//! The rewritten schema may accept more than the original. Calls are still validated against the original.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::{
    graph::{Combinator, Graph, Id, IdSet},
    read::Schema,
};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const MAX_COMBINATOR_DEPTH: usize = 32;

/// `original` as a plain object schema of draft 2020-12.
pub(crate) fn portable(original: &Value) -> Value {
    let mut schema = Value::from(original.as_object().cloned().unwrap_or_default());
    let read = Schema::read(original);
    let mut fields = Fields { schema: &read, seen: IdSet::default(), properties: IndexMap::new(), notes: Vec::new() };
    let required = fields.gather(Graph::ROOT, 0);

    let keywords = schema.as_object_mut().expect("made from a map");
    let mut removed = Map::new();
    for keyword in COMBINATORS.into_iter().chain(["$ref", "$schema", "enum", "const", "not", "required"]) {
        removed.extend(keywords.shift_remove_entry(keyword));
    }
    let merged =
        |mut forms: Vec<&Value>| if forms.len() == 1 { forms.remove(0).clone() } else { json!({ "anyOf": forms }) };
    schema["type"] = "object".into();
    schema["properties"] = fields.properties.into_iter().map(|(key, forms)| (key, merged(forms))).collect();
    if !required.is_empty() {
        schema["required"] = required.into_iter().collect();
    }
    if !fields.notes.is_empty() {
        let description = original["description"].as_str().map(str::to_owned);
        schema["description"] = Vec::from_iter(description.into_iter().chain(fields.notes)).join(" ").into();
    }

    // Some generators write a repeated shape as a `$ref` to its first occurrence. If that lay in a combinator that was
    // removed above, keep the combinator under `$defs` and point the `$ref` there.
    let mut is_original_needed = false;
    each_subschema(&mut schema, &mut |keywords| {
        is_original_needed |= keywords.get("$ref").and_then(Value::as_str).is_some_and(points_into_combinator);
    });
    if is_original_needed && (schema["$defs"].is_object() || schema["$defs"].is_null()) {
        removed.retain(|keyword, _| COMBINATORS.contains(&&**keyword));
        schema["$defs"]["_root"] = removed.into();
        each_subschema(&mut schema, &mut |keywords| {
            if let Some(Value::String(target)) = keywords.get_mut("$ref")
                && points_into_combinator(target)
            {
                target.insert_str(1, "/$defs/_root");
            }
        });
    }
    each_subschema(&mut schema, &mut modernise);
    schema
}

fn points_into_combinator(reference: &str) -> bool {
    let first = reference.strip_prefix("#/").and_then(|pointer| pointer.split('/').next());
    first.is_some_and(|keyword| COMBINATORS.contains(&keyword))
}

/// The top-level fields of a schema, gathered through its combinators and references.
struct Fields<'a> {
    schema: &'a Schema<'a>,
    seen: IdSet,
    /// Each key with the different schemas that it is given.
    properties: IndexMap<&'a str, Vec<&'a Value>>,
    /// Sentences for the description, which say what the removed unions required.
    notes: Vec<String>,
}

impl<'a> Fields<'a> {
    /// Adds the properties of the node `id`, and returns the keys that the node always requires.
    fn gather(&mut self, id: Id, depth: usize) -> IndexSet<&'a str> {
        let (node, source) = (&self.schema.graph[id], self.schema.sources[id]);
        let mut required: IndexSet<&str> = node.required.iter().map(String::as_str).collect();
        if depth > MAX_COMBINATOR_DEPTH || !self.seen.insert(id) {
            return required;
        }
        for key in node.properties.keys() {
            let (forms, property) = (self.properties.entry(key).or_default(), &source["properties"][key]);
            if !forms.contains(&property) {
                forms.push(property);
            }
        }
        node.all_of().for_each(|part| required.extend(self.gather(part, depth + 1)));
        for (how, branches) in node.combinators.iter().filter(|(how, _)| how.is_union()) {
            let how_many = if *how == Combinator::OneOf { "exactly" } else { "at least" };
            let branches: Vec<_> = branches.iter().map(|&branch| self.gather(branch, depth + 1)).collect();
            let Some(first) = branches.first() else { continue };
            required.extend(first.iter().filter(|key| branches.iter().all(|branch| branch.contains(*key))));
            if branches.iter().all(|branch| !branch.is_subset(&required)) {
                let sets = branches.iter().map(|keys| format!("{{{}}}", Vec::from_iter(keys.clone()).join(", ")));
                self.notes.push(format!("Give {how_many} one of: {}.", Vec::from_iter(sets).join(", ")));
            }
        }
        required
    }
}

/// Rewrites the forms of older drafts, which Anthropic refuses, and arrays without `items`, which OpenAI refuses.
fn modernise(keywords: &mut Map<String, Value>) {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if keywords.get(flag).is_some_and(Value::is_boolean) && keywords.shift_remove(flag) == Some(true.into()) {
            let bound = keywords.shift_remove(bound);
            keywords.extend(bound.map(|bound| (flag.into(), bound)));
        }
    }
    if keywords.get("required").is_some_and(Value::is_boolean) {
        keywords.shift_remove("required");
    }
    if keywords.get("items").is_some_and(Value::is_array) {
        for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")] {
            let value = keywords.shift_remove(old);
            keywords.extend(value.map(|value| (new.into(), value)));
        }
    }
    if keywords
        .get("type")
        .is_some_and(|name| name == "array" || name.as_array().is_some_and(|all| all.contains(&"array".into())))
    {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
}

/// Visits `schema` and its subschemas, but not the data in keywords such as `default`.
fn each_subschema(schema: &mut Value, visit: &mut impl FnMut(&mut Map<String, Value>)) {
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Array(schemas) => {
                pending.extend(schemas);
                continue;
            }
            _ => continue,
        };
        visit(keywords);
        for (keyword, value) in keywords {
            match &**keyword {
                "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas" | "dependencies" => {
                    pending.extend(value.as_object_mut().into_iter().flat_map(Map::values_mut));
                }
                "const" | "enum" | "default" | "examples" | "example" | "dependentRequired" => {}
                _ => pending.push(value),
            }
        }
    }
}
