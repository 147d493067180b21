use serde_json::json;

use super::{Checked, field, object};

#[tokio::test]
async fn an_odd_keyword_costs_only_itself() {
    for (keyword, odd) in [
        ("$ref", json!("#/$defs/missing")),
        ("$ref", json!("#nowhere")),
        ("$ref", json!("other.json#/a")),
        ("$ref", json!("#/properties/v")),
        ("$ref", json!("#/properties/v/maxLength")),
        ("$ref", json!(7)),
        ("$id", json!("not a uri [")),
        ("$schema", json!("urn:unknown-dialect")),
        ("pattern", json!("[z-a")),
        ("pattern", json!("(?<!a)(x)\\1")),
        ("type", json!("text")),
        ("type", json!([])),
        ("enum", json!("abc")),
        ("required", json!(true)),
        ("minLength", json!("9")),
        ("minLength", json!(-1)),
        ("multipleOf", json!(0)),
        ("format", json!("email")),
        ("properties", json!([])),
        ("items", json!(3)),
        ("anyOf", json!([])),
        ("oneOf", json!({})),
        ("allOf", json!([null])),
        ("not", json!("x")),
        ("description", json!(5)),
    ] {
        let tool = field(json!({ keyword: odd, "maxLength": 2 }));
        tool.accepts(json!({ "v": "ab" })).await;
        tool.refuses(json!({ "v": "abc" }), "v: expected at most 2 characters, got 3").await;
    }
}

#[tokio::test]
async fn a_referenced_file_or_url_is_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "false").unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    for target in [format!("file://{}", file.path().display()), format!("http://{}/", listener.local_addr().unwrap())] {
        field(json!({ "$ref": target, "$schema": target })).accepts(json!({ "v": 1 })).await;
    }
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn a_lost_constraint_never_makes_a_schema_stricter() {
    let lost = json!({ "$ref": "#/gone" });
    for (schema, value) in [
        (json!({ "not": lost }), json!(1)),
        (json!({ "not": { "items": { "pattern": "(" } } }), json!(["a"])),
        (json!({ "oneOf": [lost, { "type": "number" }] }), json!(1)),
        (json!({ "if": lost, "then": false }), json!(1)),
        (json!({ "contains": lost, "maxContains": 1 }), json!([1, 2])),
        (json!({ "patternProperties": { "(": {} }, "additionalProperties": false }), json!({ "a": 1 })),
        (json!({ "allOf": [lost], "unevaluatedProperties": false }), json!({ "a": 1 })),
    ] {
        field(schema).accepts(json!({ "v": value })).await;
    }
}

#[tokio::test]
async fn old_drafts_keep_their_meaning() {
    let bound = field(json!({ "minimum": 1, "exclusiveMinimum": true, "maximum": 2, "exclusiveMaximum": false }));
    bound.accepts(json!({ "v": 2 })).await;
    bound.refuses(json!({ "v": 1 }), "v: expected > 1, got 1").await;

    let tuple = field(json!({ "items": [{ "type": "string" }], "additionalItems": { "type": "number" } }));
    tuple.accepts(json!({ "v": ["a", 1] })).await;
    tuple.refuses(json!({ "v": [1, "a"] }), "v[0]: expected string, got 1; v[1]: expected number, got \"a\"").await;

    let dependent = field(json!({ "dependencies": { "a": ["b"], "c": { "maxProperties": 1 } } }));
    dependent.accepts(json!({ "v": "no object" })).await;
    dependent.refuses(json!({ "v": { "a": 1, "c": 1 } }), "v.b: missing; v: expected at most 1 key, got 2").await;
}

#[tokio::test]
async fn nullable_adds_null_to_a_type_an_enum_or_a_reference() {
    for (schema, expected) in [
        (json!({ "type": "string", "nullable": true }), "string | null"),
        (json!({ "type": "string", "enum": ["a"], "nullable": true }), "\"a\" | null"),
        (json!({ "$ref": "#", "nullable": true }), "object | null"),
    ] {
        let tool = field(schema);
        tool.accepts(json!({ "v": null })).await;
        tool.refuses(json!({ "v": 1 }), &format!("v: expected {expected}, got 1")).await;
    }
}

#[tokio::test]
async fn references_are_followed_however_they_are_written() {
    for reference in ["#/definitions/a%20b~1c", "#count", "urn:count", "count.json", "root.json#/definitions/a b~1c"] {
        let mut schema = object(json!({ "v": { "$ref": reference } }));
        schema["$id"] = json!("https://schemas.invalid/root.json");
        schema["definitions"] = json!({
            "a b/c": { "type": "integer" },
            "anchored": { "$anchor": "count", "type": "integer" },
            "named": { "$id": "urn:count", "$ref": "#/$defs/own", "$defs": { "own": { "type": "integer" } } },
            "relative": { "$id": "https://schemas.invalid/count.json", "type": "integer" },
        });
        Checked::new(schema).refuses(json!({ "v": "1" }), "v: expected integer, got \"1\"").await;
    }
}

#[tokio::test]
async fn properties_may_be_named_like_keywords() {
    let tool = Checked::new(object(json!({ "$ref": { "type": "string" }, "type": { "const": { "$ref": "#/x" } } })));
    tool.accepts(json!({ "$ref": "a", "type": { "$ref": "#/x" } })).await;
    tool.refuses(json!({ "$ref": 1 }), "$ref: expected string, got 1").await;
}

#[tokio::test]
async fn leading_lookaheads_are_enforced() {
    let tool = field(json!({ "pattern": "^(?!.*\\.\\.)(?=[^)]*(a|b))[a-z./]+$" }));
    tool.accepts(json!({ "v": "x/a.txt" })).await;
    tool.accepts(json!({ "v": 1 })).await;
    for refused in ["a/../b", "xyz", "aB"] {
        assert!(tool.refusal(json!({ "v": refused })).await.unwrap().starts_with("v: expected a match of /^(?!"));
    }
}

#[tokio::test]
async fn a_format_does_not_switch_off_the_keywords_around_it() {
    let id = json!({ "properties": { "id": { "type": "integer", "format": "int64" } }, "required": ["id"] });
    for (schema, message) in [
        (json!({ "oneOf": [id, { "required": ["all"] }] }), "must be only one of {id}, {all}"),
        (json!({ "not": id }), "must not be {id}"),
        (json!({ "if": id, "then": { "required": ["reason"] } }), "reason: missing"),
        (json!({ "allOf": [id], "unevaluatedProperties": false }), "all: unknown key"),
    ] {
        // The second form cannot be compiled as it is written.
        for schema in [schema.clone(), json!({ "allOf": [schema], "minLength": "odd" })] {
            Checked::new(schema).refuses(json!({ "id": 1, "all": true }), message).await;
        }
    }
}

#[tokio::test]
async fn a_format_is_not_enforced_but_may_tell_branches_apart() {
    for draft in ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"] {
        let text = json!({ "format": "email", "contentEncoding": "base64", "contentMediaType": "application/json" });
        let when = json!({ "oneOf": [{ "format": "date" }, { "format": "time" }] });
        let tool = Checked::new(json!({ "$schema": draft, "properties": { "text": text, "when": when } }));
        tool.accepts(json!({ "text": "?", "when": "2020-01-01" })).await;
        assert_eq!(tool.preflight("{ text: x, when: '2020-01-01' }").await, None);
        assert!(tool.refusal(json!({ "when": "soon" })).await.is_some());
    }
}

#[tokio::test]
async fn a_call_that_is_valid_with_formats_asserted_is_not_refused() {
    let tool = Checked::new(json!({ "properties": { "v": { "type": "string", "not": { "format": "email" } } } }));
    tool.accepts(json!({ "v": "hello" })).await;
    assert_eq!(tool.preflight("{ v: 'hello', other: x }").await, None);
    tool.refuses(json!({ "v": "a@example.com" }), r#"v: must not be in format "email""#).await;

    let tool = Checked::new(json!({
        "properties": { "v": {}, "tz": {} },
        "if": { "properties": { "v": { "format": "date" } } },
        "then": { "required": ["tz"] },
        "unevaluatedProperties": false,
    }));
    tool.accepts(json!({ "v": "hello" })).await;
    tool.refuses(json!({ "v": "2020-01-01" }), "tz: missing").await;
    assert!(tool.refusal(json!({ "v": "hello", "other": 1 })).await.is_some());
}

#[tokio::test]
async fn a_refusal_names_the_formats_of_the_branches() {
    let branches = ["date", "date-time"].map(|format| json!({ "type": "string", "format": format }));
    let message = r#"must be only one of string in format "date", string in format "date-time""#;
    Checked::new(json!({ "properties": { "v": { "oneOf": branches } } }))
        .refuses(json!({ "v": "2020-01-01T00:00:00" }), &format!("v: {message}"))
        .await;
}

#[tokio::test]
async fn keywords_beside_a_reference_count_only_from_draft_2019() {
    let v = json!({ "$ref": "#/definitions/list", "maxItems": 1 });
    let mut schema = json!({ "properties": { "v": v }, "definitions": { "list": { "type": "array" } } });
    Checked::new(schema.clone()).refuses(json!({ "v": [1, 2] }), "v: expected at most 1 item, got 2").await;
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    let tool = Checked::new(schema);
    tool.accepts(json!({ "v": [1, 2] })).await;
    assert_eq!(tool.preflight("{ v: [x, x] }").await, None);
}

#[tokio::test]
async fn a_dynamic_reference_takes_the_outermost_anchor() {
    let list =
        json!({ "$id": "list", "items": { "$dynamicRef": "#item" }, "$defs": { "any": { "$dynamicAnchor": "item" } } });
    let tool = Checked::new(json!({
        "$id": "https://schemas.invalid/tags",
        "properties": { "v": { "$ref": "list" } },
        "$defs": { "list": list, "tag": { "$dynamicAnchor": "item", "type": "string" } },
    }));
    tool.accepts(json!({ "v": ["a"] })).await;
    assert!(tool.refusal(json!({ "v": [1] })).await.is_some());
}

#[tokio::test]
async fn an_empty_enum_allows_nothing() {
    field(json!({ "enum": [] })).refuses(json!({ "v": 1 }), "v: not allowed").await;
}
