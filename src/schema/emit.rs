//! Writes a [`Graph`] as a well-formed schema of draft 2020-12, for `jsonschema` to compile.

use serde_json::{Map, Value, json};

use super::graph::{Graph, Id, Node};

/// Deeper subschemas become definitions, which the compiler takes from a list instead of recursing.
const MAX_INLINE_DEPTH: usize = 6;

pub(super) fn emit(graph: &Graph) -> Value {
    let mut uses = vec![0; graph.len()];
    uses[Graph::ROOT] = 1;
    graph.nodes().iter().flat_map(Node::children).for_each(|child| uses[child] += 1);
    // An unevaluated keyword runs its neighbours again, and only the results of definitions are remembered.
    if graph.nodes().iter().any(|node| node.unevaluated_properties.or(node.unevaluated_items).is_some()) {
        uses.fill(usize::MAX);
    }
    let mut emitter = Emitter { graph, uses, defined: vec![false; graph.len()], pending: Vec::new() };
    let mut root = emitter.subschema(Graph::ROOT, 0);
    while let Some(id) = emitter.pending.pop() {
        root["$defs"][id.to_string()] = emitter.node(&graph[id], 1);
    }
    root
}

struct Emitter<'a> {
    graph: &'a Graph,
    uses: Vec<usize>,
    defined: Vec<bool>,
    pending: Vec<Id>,
}

impl Emitter<'_> {
    fn subschema(&mut self, id: Id, depth: usize) -> Value {
        if id < Graph::ROOT {
            return (id != Graph::NEVER).into();
        }
        if self.uses[id] == 1 && depth < MAX_INLINE_DEPTH {
            return self.node(&self.graph[id], depth + 1);
        }
        if !std::mem::replace(&mut self.defined[id], true) {
            self.pending.push(id);
        }
        json!({ "$ref": format!("#/$defs/{id}") })
    }

    fn node(&mut self, node: &Node, depth: usize) -> Value {
        let mut sub = |id: &Id| self.subschema(*id, depth);
        let mut schema = Map::new();
        let mut all_of: Vec<Value> = node.all_of.iter().map(&mut sub).collect();

        // A keyword that is taken already goes into `allOf`.
        let mut merge = |part: Value| match part {
            Value::Object(part) if part.keys().all(|keyword| !schema.contains_key(keyword)) => schema.extend(part),
            part => all_of.push(part),
        };
        node.rules.iter().for_each(|rule| merge(rule.schema()));
        for union in &node.unions {
            let keyword = if union.exclusive { "oneOf" } else { "anyOf" };
            merge(json!({ keyword: Value::from_iter(union.branches.iter().map(&mut sub)) }));
        }
        for [test, yes, no] in &node.conditions {
            merge(json!({ "if": sub(test), "then": sub(yes), "else": sub(no) }));
        }
        if let Some(contains) = &node.contains {
            merge(json!({ "contains": sub(&contains.node), "minContains": contains.min }));
            contains.max.into_iter().for_each(|max| merge(json!({ "maxContains": max })));
        }

        let patterns = node.patterns.iter().filter_map(|(rule, id)| Some((rule.operand.as_str()?, id)));
        let collections: [(_, Value); 7] = [
            ("type", node.types.iter().map(|name| name.as_str()).collect()),
            ("enum", node.values.iter().flatten().cloned().collect()),
            ("required", node.required.iter().cloned().collect()),
            ("properties", node.properties.iter().map(|(key, id)| (key.as_str(), sub(id))).collect()),
            ("patternProperties", patterns.map(|(pattern, id)| (pattern, sub(id))).collect()),
            ("prefixItems", node.prefix.iter().map(&mut sub).collect()),
            ("allOf", all_of.into()),
        ];
        for (keyword, value) in collections {
            if value != json!([]) && value != json!({}) {
                schema.insert(keyword.into(), value);
            }
        }
        for (keyword, id) in [
            ("additionalProperties", node.additional),
            ("propertyNames", node.names),
            ("unevaluatedProperties", node.unevaluated_properties),
            ("items", node.items),
            ("unevaluatedItems", node.unevaluated_items),
            ("not", node.not),
        ] {
            schema.extend(id.map(|id| (keyword.into(), sub(&id))));
        }
        if node.nullable { json!({ "anyOf": [{ "type": "null" }, schema] }) } else { schema.into() }
    }
}
