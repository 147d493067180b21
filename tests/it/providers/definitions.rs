use std::collections::HashSet;

use ptc_host::provider::{Adapter, Api};
use serde_json::{Value, json};

use super::{APIS, adapter, response};

fn names(adapter: &Adapter) -> Vec<&str> {
    adapter.tools().iter().map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap()).collect()
}

fn sent(schema: Value) -> Value {
    adapter(Api::Responses, [("t", schema)]).tools()[0]["parameters"].clone()
}

#[test]
fn illegal_and_long_names_are_mapped_both_ways() {
    let long = |end: &str| format!("mcp__server__{}{end}", "x".repeat(80));
    let originals = ["a_b", "a-b", "a.b", "a b", "查询", "", &long("read"), &long("write"), &"y".repeat(64)];
    let legal = regex::Regex::new("^[a-zA-Z0-9_-]{1,64}$").unwrap();
    for api in APIS {
        let adapter = adapter(api, originals.map(|name| (name, json!({}))));
        let aliases = names(&adapter);
        assert_eq!(aliases.iter().filter(|alias| legal.is_match(alias)).collect::<HashSet<_>>().len(), originals.len());
        assert_eq!([aliases[0], aliases[1], aliases[8]], [originals[0], originals[1], originals[8]]);
        assert!(aliases[7].starts_with("mcp__server__") && aliases[7].contains("write"));

        let calls: Vec<_> = aliases.iter().map(|&alias| (alias, json!({}))).collect();
        let reply = adapter.reply(&response(api, &calls, false)).unwrap();
        assert_eq!(Vec::from_iter(reply.calls.iter().map(|call| &*call.name)), originals);
    }
}

#[test]
fn a_stand_in_never_takes_the_name_of_another_tool() {
    let alone = adapter(Api::Chat, [("a.b", json!({}))]);
    let taken = names(&alone)[0];
    let both = adapter(Api::Chat, [("a.b", json!({})), (taken, json!({}))]);
    assert_ne!(names(&both)[0], taken);
    assert_eq!(both.reply(&response(Api::Chat, &[(taken, json!({}))], false)).unwrap().calls[0].name, taken);
}

#[test]
fn keys_that_anthropic_refuses_are_mapped_both_ways() {
    let adapter =
        adapter(Api::Anthropic, [("t", json!({ "properties": { "ids[]": {}, "a.b": {} }, "required": ["ids[]"] }))]);
    let schema = &adapter.tools()[0]["input_schema"];
    let alias = schema["required"][0].as_str().unwrap();
    assert!(!alias.contains('['));
    assert_eq!(schema["properties"], json!({ alias: {}, "a.b": {} }));
    let reply = adapter.reply(&response(Api::Anthropic, &[("t", json!({ alias: 1, "a.b": 2 }))], false)).unwrap();
    assert_eq!(reply.calls[0].arguments, json!({ "ids[]": 1, "a.b": 2 }).into());
}

#[test]
fn a_plain_schema_is_kept_and_any_other_becomes_an_object() {
    let plain = json!({
        "type": "object",
        "properties": { "items": { "anyOf": [{ "type": "null" }], "default": { "type": "array" } } },
        "required": ["items"],
        "additionalProperties": false,
    });
    assert_eq!(sent(plain.clone()), plain);
    for odd in [json!(true), json!(null), json!({}), json!({ "$ref": "#" }), json!({ "not": {}, "properties": [] })] {
        assert_eq!(sent(odd), json!({ "type": "object", "properties": {} }));
    }
}

#[test]
fn top_level_combinators_are_merged() {
    let branch =
        |op: &str, key: &str| json!({ "properties": { "op": { "const": op }, key: {} }, "required": ["op", key] });
    let definitions = json!({ "base": { "properties": { "path": {} }, "required": ["path"] } });
    let schema = json!({
        "allOf": [{ "$ref": "#/$defs/base" }],
        "oneOf": [branch("copy", "to"), branch("chmod", "mode")],
        "$defs": definitions,
    });
    let merged = json!({
        "type": "object",
        "description": "Give exactly one of: {op, to}, {op, mode}.",
        "properties": { "path": {}, "op": { "anyOf": [{ "const": "copy" }, { "const": "chmod" }] }, "to": {}, "mode": {} },
        "required": ["path", "op"],
        "$defs": definitions,
    });
    assert_eq!(sent(schema), merged);
}

#[test]
fn a_reference_into_a_merged_branch_still_resolves() {
    let first = json!({ "properties": { "a": { "type": "string" } } });
    let schema = sent(json!({ "anyOf": [first, { "properties": { "b": { "$ref": "#/anyOf/0/properties/a" } } }] }));
    let validator = jsonschema::validator_for(&schema).unwrap();
    assert!(validator.is_valid(&json!({ "b": "x" })) && !validator.is_valid(&json!({ "b": 1 })));
}

#[test]
fn older_drafts_become_valid_in_the_newest() {
    let schema = sent(json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "properties": {
            "n": { "minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false, "required": true },
            "pair": { "type": "array", "items": [{ "type": ["array", "null"] }], "additionalItems": false },
        },
    }));
    let properties = json!({
        "n": { "exclusiveMinimum": 0, "maximum": 9 },
        "pair": { "type": "array", "prefixItems": [{ "type": ["array", "null"], "items": {} }], "items": false },
    });
    assert_eq!(schema, json!({ "type": "object", "properties": properties }));
    assert!(jsonschema::draft202012::meta::is_valid(&schema));
}

#[test]
fn a_request_has_no_empty_parts_and_your_prompt_comes_first() {
    for api in APIS {
        let bare = adapter(api, []);
        let request = bare.request("m", &[bare.user("Hi.")]);
        assert!(["tools", "system", "instructions"].iter().all(|key| !request.to_string().contains(key)), "{request}");
        assert!(
            bare.system("Second.").system("First.").request("m", &[]).to_string().contains(r#""First.\n\nSecond.""#)
        );
    }
}
