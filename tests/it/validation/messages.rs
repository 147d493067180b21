use ptc_host::{Tool, ToolSpec};
use serde_json::{Value, json};

use super::{Checked, field, object};

#[tokio::test]
async fn every_violation_has_its_path_and_what_was_expected() {
    let series = json!({
        "type": "object",
        "properties": { "range": { "type": "string" }, "dash": { "enum": ["solid", "dotted"] } },
        "required": ["range"],
    });
    let tool = Checked::new(object(json!({ "lines": { "items": series }, "max-width": { "type": "integer" } })));
    tool.refuses(
        json!({ "lines": [{ "range": "A1" }, { "dash": "wavy" }], "max-width": 1.5 }),
        "lines[1].range: missing, expected string; lines[1].dash: expected \"solid\" | \"dotted\", got \"wavy\"; \
         [\"max-width\"]: expected integer, got 1.5",
    )
    .await;
}

#[tokio::test]
async fn each_keyword_says_what_it_wants() {
    for (schema, value, message) in [
        (json!({ "type": ["string", "null"] }), json!([]), "v: expected string | null, got an array"),
        (json!({ "const": 3 }), json!({}), "v: expected 3, got an object"),
        (json!({ "minimum": 1 }), json!(0), "v: expected >= 1, got 0"),
        (json!({ "exclusiveMaximum": 1 }), json!(1), "v: expected < 1, got 1"),
        (json!({ "multipleOf": 0.01 }), json!(0.015), "v: expected a multiple of 0.01, got 0.015"),
        (json!({ "maxLength": 1 }), json!("日本"), "v: expected at most 1 character, got 2"),
        (json!({ "pattern": "^\\d+$" }), json!("x"), "v: expected a match of /^\\d+$/, got \"x\""),
        (json!({ "minItems": 2 }), json!([1]), "v: expected at least 2 items, got 1"),
        (json!({ "uniqueItems": true }), json!([1, 1.0]), "v: expected unique items"),
        (json!({ "minProperties": 1 }), json!({}), "v: expected at least 1 key, got 0"),
        (json!({ "prefixItems": [{}], "items": false }), json!([1, 2, 3]), "v: expected at most 1 item, got 3"),
        (json!({ "contains": { "const": "id" } }), json!([1]), "v: expected at least 1 item like \"id\", got 0"),
        (json!({ "not": { "required": ["a", "b"] } }), json!({ "a": 1, "b": 2 }), "v: must not be {a, b}"),
        (json!({ "dependentRequired": { "a": ["b"] } }), json!({ "a": 1 }), "v.b: missing"),
        (json!({ "if": { "type": "string" }, "else": { "minimum": 5 } }), json!(1), "v: expected >= 5, got 1"),
        (json!({ "propertyNames": { "enum": ["a"] } }), json!({ "b": 1 }), "v.b: bad key (expected \"a\", got \"b\")"),
        (json!({ "unevaluatedProperties": false }), json!({ "b": 1 }), "v.b: unknown key"),
        (json!(false), json!(1), "v: not allowed"),
    ] {
        field(schema).refuses(json!({ "v": value }), message).await;
    }
}

#[tokio::test]
async fn an_unknown_key_is_met_with_the_likely_one_or_all() {
    let tool = Checked::new(json!({ "properties": { "colour": {}, "size": {} }, "additionalProperties": false }));
    tool.refuses(json!({ "color": 1 }), "color: unknown key (did you mean colour?)").await;
    tool.refuses(json!({ "weight": 1 }), "weight: unknown key (known: colour, size)").await;
}

#[tokio::test]
async fn a_union_is_explained_by_its_closest_branch() {
    let shape = |kind: &str, size: &str| {
        json!({
            "type": "object",
            "properties": { "kind": { "const": kind }, size: { "type": "number" } },
            "required": ["kind", size],
        })
    };
    let tool = field(json!({ "oneOf": [shape("disc", "radius"), shape("square", "side"), { "type": "null" }] }));
    tool.refuses(json!({ "v": { "kind": "square", "side": "2" } }), "v.side: expected number, got \"2\"").await;
    tool.refuses(json!({ "v": { "kind": "square", "radius": 2 } }), "v.side: missing, expected number").await;
    tool.refuses(json!({ "v": { "kind": "star" } }), "v.kind: expected \"disc\" | \"square\", got \"star\"").await;
    tool.refuses(json!({ "v": { "side": 2 } }), "v.kind: missing, expected \"square\"").await;
    tool.refuses(json!({ "v": 7 }), "v: expected object | null, got 7").await;
}

#[tokio::test]
async fn a_union_of_required_keys_names_the_choices() {
    let tool = Checked::new(json!({ "oneOf": [{ "required": ["id"] }, { "required": ["owner", "name"] }] }));
    tool.refuses(json!({}), "missing id, or owner and name").await;
    tool.refuses(json!({ "id": 1, "owner": 2, "name": 3 }), "must be only one of {id}, {owner, name}").await;
}

#[tokio::test]
async fn a_huge_enum_is_shortened_and_its_nearest_value_named() {
    let zones: Vec<_> = (0..5000).map(|n| format!("zone-{n}")).chain(["Europe/Lisbon".into()]).collect();
    let message = field(json!({ "enum": zones })).refusal(json!({ "v": "europe/lisbon" })).await.unwrap();
    assert!(message.starts_with("v: expected \"zone-0\" | \"zone-1\" | "), "{message}");
    assert!(message.ends_with(" more, got \"europe/lisbon\" (did you mean \"Europe/Lisbon\"?)"), "{message}");
    assert!(message.len() < 400, "{message}");
}

#[tokio::test]
async fn the_definition_that_comes_with_a_refusal_shortens_a_huge_enum() {
    // So many fields keep the tool's definition out of the SDK.
    let mut properties: Value = (0..200).map(|n| (format!("field{n}"), json!({ "description": "A field." }))).collect();
    properties["zone"] = json!({ "enum": Value::from_iter((0..300).map(|n| format!("zone-{n}"))) });
    let world = crate::support::World::new();
    world.tools.add(Tool::external(ToolSpec::new("t", "", object(properties)))).unwrap();
    let output = world.session().run("await tools.t({ zone: 'mars' })").await.output;
    assert!(
        output.contains("field199") && output.contains("more, see tool_help") && !output.contains("zone-299"),
        "{output}"
    );
}

#[tokio::test]
async fn huge_values_and_keys_are_shortened_and_stay_on_one_line() {
    let long = "é\n".repeat(50_000);
    let tool = Checked::new(json!({ "additionalProperties": { "type": "number" } }));
    let message = tool.refusal(json!({ &long: long })).await.unwrap();
    assert!(message.len() < 300 && !message.contains('\n'), "{message}");
}

#[tokio::test]
async fn a_slip_in_every_row_does_not_hide_another() {
    let tool = Checked::new(object(json!({ "rows": { "items": { "type": "string" } }, "at": { "type": "string" } })));
    tool.refuses(
        json!({ "rows": Value::from_iter(0..10_000), "at": 1 }),
        "rows[0]: expected string, got 0; rows[1]: expected string, got 1; rows[2]: expected string, got 2; \
         at: expected string, got 1; and more",
    )
    .await;
}
