//! Reads JSON Schema of any draft into a [`Graph`]. A keyword that makes no sense is left out, with a warning.

use std::ptr;

use indexmap::IndexSet;
use jsonschema::{JsonType, PatternCache};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    graph::{Contains, Graph, Id, Node, Union},
    references::{References, is_resource},
    rule::Rule,
};
use crate::text::clip;

pub(super) fn read(schema: &Value, patterns: &PatternCache) -> Graph {
    let mut reader = Reader {
        references: References::new(schema),
        patterns,
        nodes: Graph::constants(),
        ids: FxHashMap::default(),
        pending: Vec::new(),
        schema,
        resource: schema,
        loose: false,
    };
    let root = reader.subschema(schema).unwrap_or(Graph::LOST);
    if root != Graph::ROOT {
        reader.add(Node { all_of: vec![root], ..Node::default() });
    }
    while let Some((id, schema, resource)) = reader.pending.pop() {
        (reader.schema, reader.resource) = (schema, resource);
        reader.nodes[id] = reader.node();
    }
    Graph::new(reader.nodes)
}

struct Reader<'a> {
    references: References<'a>,
    patterns: &'a PatternCache,
    nodes: Vec<Node>,
    ids: FxHashMap<*const Value, Id>,
    /// Subschemas that have an id but are not read yet, each with its resource.
    pending: Vec<(Id, &'a Value, &'a Value)>,
    /// The subschema being read.
    schema: &'a Value,
    /// Where its pointers start from.
    resource: &'a Value,
    /// Whether one of its keywords was left out.
    loose: bool,
}

impl<'a> Reader<'a> {
    fn node(&mut self) -> Node {
        // `format` is an annotation, yet it may be all that tells the branches of a `oneOf` apart.
        self.loose = self.schema.get("format").is_some();
        let mut node = Node { nullable: self.schema["nullable"] == true, ..Node::default() };
        self.assertions(&mut node);
        self.fields(&mut node);
        self.items(&mut node);
        self.combinations(&mut node);
        Node { loose: self.loose, ..node }
    }

    fn assertions(&mut self, node: &mut Node) {
        node.types = self.keyword("type", |_, value| types(value)).unwrap_or_default();
        let listed = self.keyword("enum", |_, value| value.as_array().filter(|values| !values.is_empty()).cloned());
        node.values = self.schema.get("const").map(|value| vec![value.clone()]).or(listed);

        // Draft 4 makes a bound exclusive with a flag beside it.
        let schema = self.schema;
        for keyword in Rule::BOUNDS.into_iter().filter(|&keyword| !is_exclusive_flag(keyword, &schema[keyword])) {
            let meant = match keyword {
                "minimum" if schema["exclusiveMinimum"] == true => "exclusiveMinimum",
                "maximum" if schema["exclusiveMaximum"] == true => "exclusiveMaximum",
                _ => keyword,
            };
            node.rules.extend(self.keyword(keyword, |_, value| {
                (value.as_f64()? > 0.0 || keyword != "multipleOf").then(|| Rule::new(meant, value.clone()))
            }));
        }
        for keyword in Rule::SIZES {
            node.rules.extend(self.keyword(keyword, |_, value| Some(Rule::new(keyword, size(value)?.into()))));
        }
        node.rules.extend(self.keyword("pattern", |reader, value| Rule::pattern(value.as_str()?, reader.patterns)));
        if self.keyword("uniqueItems", |_, value| value.as_bool()) == Some(true) {
            node.rules.push(Rule::new("uniqueItems", true.into()));
        }
    }

    fn fields(&mut self, node: &mut Node) {
        node.required = self.keyword("required", |_, value| names(value)).unwrap_or_default();
        node.additional = self.keyword("additionalProperties", Self::subschema);
        node.names = self.keyword("propertyNames", Self::subschema);
        node.unevaluated_properties = self.keyword("unevaluatedProperties", Self::subschema);
        for (key, schema) in self.entries("properties") {
            node.properties.insert(key.clone(), self.subschema_or_lost(key, schema));
        }
        for (pattern, schema) in self.entries("patternProperties") {
            if let Some(rule) =
                Rule::pattern(pattern, self.patterns).filter(|rule| rule.schema()["pattern"].is_string())
            {
                node.patterns.push((rule, self.subschema_or_lost(pattern, schema)));
            } else {
                // There is no telling any more which keys are additional.
                self.ignore("patternProperties", &pattern.as_str().into());
                node.additional = Some(Graph::LOST);
            }
        }
    }

    fn items(&mut self, node: &mut Node) {
        let is_old_tuple = self.schema["items"].is_array();
        let (prefix, rest) = if is_old_tuple { ("items", "additionalItems") } else { ("prefixItems", "items") };
        node.prefix = self.list(prefix);
        node.items = self.keyword(rest, Self::subschema);
        node.unevaluated_items = self.keyword("unevaluatedItems", Self::subschema);
        node.contains = self.keyword("contains", Self::subschema).map(|node| Contains {
            node,
            min: self.keyword("minContains", |_, value| size(value)).unwrap_or(1),
            max: self.keyword("maxContains", |_, value| size(value)),
        });
    }

    fn combinations(&mut self, node: &mut Node) {
        node.all_of = self.list("allOf");
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"].into_iter().filter(|k| self.schema.get(k).is_some()) {
            let target = self.keyword(keyword, |reader, reference| {
                let (target, resource) = reader.references.resolve(reference.as_str()?, reader.resource)?;
                reader.enqueue(target, resource)
            });
            node.all_of.push(target.unwrap_or(Graph::LOST));
        }
        for (keyword, exclusive) in [("anyOf", false), ("oneOf", true)] {
            let branches = self.list(keyword);
            node.unions.extend((!branches.is_empty()).then_some(Union { branches, exclusive }));
        }
        node.not = self.keyword("not", Self::subschema);
        if let Some(test) = self.keyword("if", Self::subschema) {
            let [yes, no] = ["then", "else"].map(|side| self.keyword(side, Self::subschema).unwrap_or(Graph::ANY));
            node.conditions.push([test, yes, no]);
        }
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (key, dependent) in self.entries(keyword) {
                let object = |required| Node { types: vec![JsonType::Object], required, ..Node::default() };
                let then = match names(dependent) {
                    Some(required) => self.add(object(required)),
                    None => self.subschema_or_lost(key, dependent),
                };
                node.conditions.push([self.add(object([key.clone()].into())), then, Graph::ANY]);
            }
        }
    }

    /// The meaning of `keyword`, if it is there and `parse` finds one.
    fn keyword<T>(&mut self, keyword: &str, parse: impl FnOnce(&mut Self, &'a Value) -> Option<T>) -> Option<T> {
        let value = self.schema.get(keyword)?;
        let parsed = parse(self, value);
        if parsed.is_none() {
            self.ignore(keyword, value);
        }
        parsed
    }

    fn ignore(&mut self, keyword: &str, value: &Value) {
        tracing::warn!("ignoring {keyword:?}: {} in a schema, as it cannot be checked", clip(&value.to_string(), 100));
        self.loose = true;
    }

    fn entries(&mut self, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.keyword(keyword, |_, value| value.as_object()).into_iter().flatten()
    }

    fn list(&mut self, keyword: &str) -> Vec<Id> {
        let schemas = self.keyword(keyword, |_, value| value.as_array());
        schemas.into_iter().flatten().map(|schema| self.subschema_or_lost(keyword, schema)).collect()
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
            Value::Object(_) => Some(*self.ids.entry(ptr::from_ref(schema)).or_insert_with(|| {
                self.pending.push((self.nodes.len(), schema, if is_resource(schema) { schema } else { resource }));
                self.nodes.push(Node::default());
                self.nodes.len() - 1
            })),
            _ => None,
        }
    }

    fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }
}

fn is_exclusive_flag(keyword: &str, value: &Value) -> bool {
    keyword.starts_with("exclusive") && value.is_boolean()
}

fn types(value: &Value) -> Option<Vec<JsonType>> {
    let names = names(value).or_else(|| Some([value.as_str()?.to_owned()].into()))?;
    names.iter().map(|name| name.parse().ok()).collect()
}

/// An array of strings, without repeats.
fn names(value: &Value) -> Option<IndexSet<String>> {
    value.as_array()?.iter().map(|name| name.as_str().map(str::to_owned)).collect()
}

fn size(value: &Value) -> Option<u64> {
    value.as_f64().filter(|size| *size >= 0.0 && size.fract() == 0.0).map(|size| size as u64)
}
