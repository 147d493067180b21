//! Reads JSON Schema of any draft into a [`Graph`]. A malformed keyword is left out, and the rest is kept.

use std::ptr;

use indexmap::IndexSet;
use jsonschema::{Draft, JsonType};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    graph::{Combinator, Contains, Graph, Id, Node},
    references::{References, is_resource},
    rule::Rule,
};
use crate::text::clip;

/// A schema as a graph, with what was learned about its JSON while reading it.
pub(crate) struct Schema<'a> {
    pub(crate) graph: Graph,
    /// The JSON of each node, for annotations such as `description`.
    pub(crate) sources: Vec<&'a Value>,
    /// The keywords that were left out, each with its value.
    pub(crate) ignored: Vec<String>,
    pub(super) draft: Draft,
    /// Whether the schema has a keyword that its draft lacks, such as `nullable`. `jsonschema` would skip that keyword.
    pub(super) exceeds_draft: bool,
    /// Whether a `$ref` has other keywords beside it. Drafts before 2019 ignore those, but the graph keeps them.
    pub(super) has_ref_siblings: bool,
    references: References<'a>,
    ids: FxHashMap<*const Value, Id>,
    /// The subschemas still to be read: each node's id, and the schema that its `#/...` references start from.
    pending: Vec<(Id, &'a Value)>,
    /// The schema that `#/...` references now start from: the nearest enclosing one with an `$id`, or the root.
    resource: &'a Value,
}

impl<'a> Schema<'a> {
    pub(crate) fn read(root: &'a Value) -> Self {
        let never = Node { values: Some(Vec::new()), ..Node::default() };
        let mut schema = Self {
            graph: Graph { nodes: vec![Node::default(), never, Node { loose: true, ..Node::default() }] },
            sources: vec![&Value::Bool(true), &Value::Bool(false), &Value::Bool(true)],
            ignored: Vec::new(),
            draft: Draft::Draft202012.detect(root),
            exceeds_draft: false,
            has_ref_siblings: false,
            references: References::new(root),
            ids: FxHashMap::default(),
            pending: Vec::new(),
            resource: root,
        };
        let id = schema.subschema_or_lost("the root", root);
        if id != Graph::ROOT {
            schema.add(Node { combinators: vec![(Combinator::AllOf, vec![id])], ..Node::default() }, root);
        }
        while let Some((id, resource)) = schema.pending.pop() {
            schema.resource = resource;
            schema.graph.nodes[id] = schema.node(schema.sources[id]);
        }
        schema.find_defaults();
        schema
    }

    /// The size of the schema as compact JSON, without the definitions that nothing refers to.
    pub(crate) fn used_bytes(&self) -> usize {
        self.references.used_bytes()
    }

    /// Whether the type of the whole value may be `null`.
    #[cfg(feature = "mcp")]
    pub(crate) fn admits_null(&self) -> bool {
        self.graph.admits(Graph::ROOT, &Value::Null)
    }

    fn node(&mut self, source: &'a Value) -> Node {
        let (mut node, mut understood, ignored_before) = (Node::default(), 0, self.ignored.len());
        for (keyword, value) in source.as_object().into_iter().flatten() {
            match self.keyword(&mut node, keyword, value, source) {
                Some(true) => {
                    understood += 1;
                    self.exceeds_draft |= !self.draft.is_known_keyword(keyword);
                }
                Some(false) => {}
                None => self.ignore(keyword, value),
            }
        }
        self.has_ref_siblings |= understood > 1 && source.get("$ref").is_some();
        Node { loose: self.ignored.len() > ignored_before, ..node }
    }

    /// Adds one keyword of `source` to `node`. Returns whether the keyword is a
    /// constraint, or `None` if it is malformed.
    fn keyword(&mut self, node: &mut Node, keyword: &str, value: &'a Value, source: &'a Value) -> Option<bool> {
        node.implied_type = node.implied_type.or(match keyword {
            "properties" | "additionalProperties" | "patternProperties" => Some(JsonType::Object),
            "required" if value.is_array() => Some(JsonType::Object),
            "items" | "prefixItems" => Some(JsonType::Array),
            _ => None,
        });
        node.may_add_keys |= value != false
            && matches!(keyword, "then" | "else" | "dependentSchemas" | "dependencies" | "unevaluatedProperties");
        match keyword {
            "nullable" if value == true => node.nullable = true,
            "type" => {
                let types = types(value);
                node.has_unknown_type = types.is_none();
                node.types = types?;
            }
            "const" => node.values = Some(vec![value.clone()]),
            "enum" => _ = node.values.get_or_insert(value.as_array()?.clone()),
            "format" => {
                node.format = Some(Rule::new("format", value.as_str()?.into()));
                return Some(false);
            }
            "pattern" => node.rules.push(Rule::new("pattern", value.as_str()?.into())),
            "uniqueItems" => node.rules.extend(value.as_bool()?.then(|| Rule::new("uniqueItems", true.into()))),

            "required" if value.is_boolean() => node.has_required_flag = value == true,
            "required" => node.required = names(value)?,
            "properties" => {
                for (key, property) in value.as_object()? {
                    node.properties.insert(key.clone(), self.subschema_or_lost(key, property));
                }
                node.lists_properties = true;
            }
            "patternProperties" => {
                for (pattern, property) in value.as_object()? {
                    let id = self.subschema_or_lost(pattern, property);
                    node.patterns.push((Rule::new("pattern", pattern.as_str().into()), id));
                }
            }
            "additionalProperties" => node.additional = Some(self.subschema_or_lost(keyword, value)),
            "propertyNames" => node.names = Some(self.subschema(value)?),
            "unevaluatedProperties" => node.unevaluated_properties = Some(self.subschema(value)?),

            // Before draft 2020-12, a tuple is a list under `items`, and `additionalItems` describes the rest.
            "prefixItems" | "items" if value.is_array() => node.prefix = self.list(keyword, value)?,
            "items" => node.items = Some(self.subschema(value)?),
            "additionalItems" if source["items"].is_array() => node.items = Some(self.subschema(value)?),
            "unevaluatedItems" => node.unevaluated_items = Some(self.subschema(value)?),
            "contains" => {
                let [min, max] = ["minContains", "maxContains"].map(|bound| size(&source[bound]));
                self.exceeds_draft |= min.or(max).is_some() && !self.draft.is_known_keyword("minContains");
                node.contains = Some(Contains { node: self.subschema(value)?, min: min.unwrap_or(1), max });
            }

            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let reference = value.as_str().unwrap_or_default();
                let target = value.as_str().and_then(|_| self.references.resolve(reference, self.resource));
                let id = target.and_then(|(target, resource)| self.enqueue(target, resource));
                node.combinators.push((Combinator::Reference(reference.into()), vec![id.unwrap_or(Graph::LOST)]));
                id?;
            }
            "allOf" => node.combinators.push((Combinator::AllOf, self.list(keyword, value)?)),
            "anyOf" | "oneOf" => {
                let branches = self.list(keyword, value).filter(|branches| !branches.is_empty())?;
                node.combinators
                    .push((if keyword == "anyOf" { Combinator::AnyOf } else { Combinator::OneOf }, branches));
            }
            "not" => node.not = Some(self.subschema(value)?),
            "if" => {
                let [yes, no] = ["then", "else"]
                    .map(|side| source.get(side).map_or(Graph::ANY, |schema| self.subschema_or_lost(side, schema)));
                node.conditions.push([self.subschema(value)?, yes, no]);
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                for (key, dependent) in value.as_object()? {
                    let then = match names(dependent) {
                        Some(required) => self.object_with(required),
                        None => self.subschema_or_lost(key, dependent),
                    };
                    node.conditions.push([self.object_with([key.clone()].into()), then, Graph::ANY]);
                }
            }

            // Draft 4 makes a bound exclusive with a flag beside it.
            "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => {}
            "minimum" if source["exclusiveMinimum"] == true => node.rules.push(bound("exclusiveMinimum", value)?),
            "maximum" if source["exclusiveMaximum"] == true => node.rules.push(bound("exclusiveMaximum", value)?),
            _ => match [Rule::BOUNDS, Rule::SIZES].map(|names| names.iter().find(|name| **name == keyword)) {
                [Some(keyword), _] => node.rules.push(bound(keyword, value)?),
                [_, Some(keyword)] => node.rules.push(Rule::new(keyword, size(value)?.into())),
                _ => return Some(false),
            },
        }
        Some(true)
    }

    /// Notes the default of each required property. Another part of the same `allOf` may declare the property.
    fn find_defaults(&mut self) {
        let mut uses = vec![0_usize; self.graph.nodes.len()];
        self.graph.nodes.iter().flat_map(Node::children).chain([Graph::ROOT]).for_each(|id| uses[id] += 1);
        for whole in 0..uses.len() {
            // Skip `allOf` parts that are shared, or a default that is declared here
            // would apply to their other uses too.
            for part in self.graph.conjunct_ids(whole, |&part| uses[part] == 1).collect::<Vec<_>>() {
                let required = self.graph[part].required.iter();
                let found: Vec<_> =
                    required.filter_map(|key| Some((key.clone(), self.default_of(whole, key)?))).collect();
                for (key, default) in found {
                    self.graph.nodes[part].defaults.entry(key).or_insert_with(|| default.clone());
                }
            }
        }
    }

    /// The default of the property `key` of an object, unless its type is wrong, as `null` for a string often is.
    fn default_of(&self, object: Id, key: &str) -> Option<&'a Value> {
        let properties = || self.graph.conjuncts(object).filter_map(|node| node.properties.get(key).copied());
        let mut holders = properties().flat_map(|property| [property].into_iter().chain(self.graph[property].all_of()));
        let default = holders.find_map(|holder| self.sources[holder].get("default"))?;
        properties().all(|property| self.graph.admits(property, default)).then_some(default)
    }

    fn ignore(&mut self, keyword: &str, value: &Value) {
        self.ignored.push(format!("{:?}: {}", clip(keyword, 100), clip(&value.to_string(), 100)));
    }

    fn list(&mut self, keyword: &str, schemas: &'a Value) -> Option<Vec<Id>> {
        Some(schemas.as_array()?.iter().map(|schema| self.subschema_or_lost(keyword, schema)).collect())
    }

    fn subschema_or_lost(&mut self, name: &str, schema: &'a Value) -> Id {
        self.subschema(schema).unwrap_or_else(|| {
            self.ignore(name, schema);
            Graph::LOST
        })
    }

    fn subschema(&mut self, schema: &'a Value) -> Option<Id> {
        self.enqueue(schema, self.resource)
    }

    fn enqueue(&mut self, schema: &'a Value, resource: &'a Value) -> Option<Id> {
        match schema {
            Value::Bool(accepts) => Some(if *accepts { Graph::ANY } else { Graph::NEVER }),
            Value::Object(keywords) if keywords.is_empty() => Some(Graph::ANY),
            Value::Object(_) => Some(self.ids.get(&ptr::from_ref(schema)).copied().unwrap_or_else(|| {
                let id = self.add(Node::default(), schema);
                self.ids.insert(schema, id);
                self.pending.push((id, if is_resource(schema) { schema } else { resource }));
                id
            })),
            _ => None,
        }
    }

    fn object_with(&mut self, required: IndexSet<String>) -> Id {
        self.add(Node { types: vec![JsonType::Object], required, ..Node::default() }, &Value::Bool(true))
    }

    fn add(&mut self, node: Node, source: &'a Value) -> Id {
        self.graph.nodes.push(node);
        self.sources.push(source);
        self.sources.len() - 1
    }
}

fn types(value: &Value) -> Option<Vec<JsonType>> {
    match value {
        Value::String(name) => Some(vec![name.parse().ok()?]),
        _ => names(value)?.iter().map(|name| name.parse().ok()).collect(),
    }
}

/// An array of strings, without repeats.
fn names(value: &Value) -> Option<IndexSet<String>> {
    value.as_array()?.iter().map(|name| name.as_str().map(str::to_owned)).collect()
}

fn bound(keyword: &'static str, value: &Value) -> Option<Rule> {
    (value.as_f64()? > 0.0 || keyword != "multipleOf").then(|| Rule::new(keyword, value.clone()))
}

fn size(value: &Value) -> Option<u64> {
    value.as_f64().filter(|size| *size >= 0.0 && size.fract() == 0.0).map(|size| size as u64)
}
