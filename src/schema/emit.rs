//! Writes a [`Graph`] as a well-formed schema of draft 2020-12, for a schema that `jsonschema` cannot take as written.

use serde_json::{Value, json};

use super::graph::{Combinator, Graph, Id, Node};

/// Every node becomes a definition. `jsonschema` compiles definitions without deep recursion and caches their results.
pub(super) fn emit(graph: &Graph) -> Value {
    let definitions = graph.nodes.iter().enumerate().skip(Graph::ROOT).map(|(id, node)| (id.to_string(), define(node)));
    let mut root = link(Graph::ROOT);
    root["$defs"] = definitions.collect();
    root
}

fn link(id: Id) -> Value {
    if id < Graph::ROOT { (id != Graph::NEVER).into() } else { json!({ "$ref": format!("#/$defs/{id}") }) }
}

fn define(node: &Node) -> Value {
    let links = |ids: &[Id]| ids.iter().copied().map(link).collect::<Value>();
    let mut all_of: Vec<Value> = node.rules.iter().map(|rule| rule.schema()).chain(node.all_of().map(link)).collect();
    all_of.extend(node.format.as_ref().map(|format| format.schema()));
    for (how, branches) in node.combinators.iter().filter(|(how, _)| how.is_union()) {
        all_of.push(json!({ (if *how == Combinator::OneOf { "oneOf" } else { "anyOf" }): links(branches) }));
    }
    for [test, yes, no] in node.conditions.iter().map(|condition| condition.map(link)) {
        all_of.push(json!({ "if": test, "then": yes, "else": no }));
    }
    all_of.extend(node.values.as_ref().map(|values| json!({ "enum": values })));

    let patterns = node.patterns.iter().filter_map(|(rule, id)| Some((rule.operand.as_str()?, link(*id))));
    let contains = node.contains.as_ref();
    let keywords: [(_, Value); _] = [
        ("type", node.types.iter().map(|name| name.as_str()).collect()),
        ("required", node.required.iter().cloned().collect()),
        ("properties", node.properties.iter().map(|(key, id)| (key.as_str(), link(*id))).collect()),
        ("patternProperties", patterns.collect()),
        ("additionalProperties", node.additional.map(link).into()),
        ("propertyNames", node.names.map(link).into()),
        ("unevaluatedProperties", node.unevaluated_properties.map(link).into()),
        ("prefixItems", links(&node.prefix)),
        ("items", node.items.map(link).into()),
        ("contains", contains.map(|contains| link(contains.node)).into()),
        ("minContains", contains.map(|contains| contains.min).into()),
        ("maxContains", contains.and_then(|contains| contains.max).into()),
        ("unevaluatedItems", node.unevaluated_items.map(link).into()),
        ("not", node.not.map(link).into()),
        ("allOf", all_of.into()),
    ];
    let absent = [Value::Null, json!([]), json!({})];
    let schema: Value = keywords.into_iter().filter(|(_, value)| !absent.contains(value)).collect();
    if node.nullable { json!({ "anyOf": [{ "type": "null" }, schema] }) } else { schema }
}
