//! Arguments that a caller may leave out.

use ptc_host::{Tool, ToolError};
use serde_json::{Value, json};

use super::{Checked, field, object, result_refusal};

/// An object that requires all of these properties.
fn requiring(properties: Value) -> Value {
    let required = Value::from_iter(properties.as_object().unwrap().keys().cloned());
    json!({ "type": "object", "properties": properties, "required": required })
}

fn screenshot() -> Value {
    requiring(json!({ "format": { "enum": ["png", "jpeg"], "default": "png" }, "path": { "type": "string" } }))
}

#[tokio::test]
async fn only_the_default_of_a_missing_required_property_is_sent() {
    let tool = Checked::new(screenshot());
    assert_eq!(tool.sent(json!({ "path": "a" })).await, json!({ "path": "a", "format": "png" }));
    tool.accepts(json!({ "path": "a", "format": "jpeg" })).await;
    tool.refuses(json!({}), "path: missing, expected string").await;
    field(json!({ "type": "integer", "default": 3 })).accepts(json!({})).await;
}

#[tokio::test]
async fn defaults_are_filled_in_at_any_depth_and_in_every_row() {
    let mut options = requiring(json!({ "retries": { "$ref": "#/$defs/count" } }));
    options["default"] = json!({});
    let mut schema =
        requiring(json!({ "options": options, "rows": { "items": { "anyOf": [screenshot(), { "type": "null" }] } } }));
    schema["$defs"] = json!({ "count": { "type": "integer", "default": 2 } });
    let sent = Checked::new(schema).sent(json!({ "rows": vec![json!({ "path": "a" }); 50] })).await;
    assert_eq!(sent, json!({ "rows": vec![json!({ "path": "a", "format": "png" }); 50], "options": { "retries": 2 } }));
}

#[tokio::test]
async fn a_default_never_hides_a_misspelling_or_guesses_a_branch() {
    let message = "fromat: unknown key (did you mean format?)";
    Checked::new(screenshot()).refuses(json!({ "path": "a", "fromat": "jpeg" }), message).await;

    let action = |op: &str, key: &str| json!({ "properties": { "op": { "const": op, "default": op }, key: {} }, "required": ["op"] });
    let tool = Checked::new(json!({ "oneOf": [action("copy", "to"), action("delete", "force")] }));
    assert_eq!(tool.sent(json!({ "to": "b" })).await, json!({ "to": "b", "op": "copy" }));
    assert!(tool.refusal(json!({})).await.unwrap().starts_with("op: missing"));
}

#[tokio::test]
async fn a_default_of_the_wrong_type_is_ignored() {
    let tool = Checked::new(requiring(json!({ "name": { "type": "string", "default": null } })));
    tool.refuses(json!({}), "name: missing, expected string").await;
    assert!(tool.0.sdk().definition("t").unwrap().contains("name:string"));
}

#[tokio::test]
async fn the_sdk_and_preflight_know_that_the_argument_is_optional() {
    let tool = Checked::new(object(json!({ "shot": screenshot() })));
    let definition = tool.0.sdk().definition("t").unwrap();
    assert!(definition.contains("format?:") && definition.contains("path:string"), "{definition}");
    for arguments in ["{ shot: { path: 'a' } }", "{ shot: { path: x } }", "{ shot: { path: 'a' }, ...{}, other: x }"] {
        assert_eq!(tool.preflight(arguments).await, None, "{arguments}");
    }
    assert!(tool.preflight("{ shot: {}, other: x }").await.unwrap().ends_with("shot.path: missing, expected string"));
}

#[tokio::test]
async fn a_result_gets_no_defaults() {
    assert!(result_refusal(screenshot(), json!({ "path": "a" })).await.unwrap().starts_with("format: missing"));
}

#[tokio::test]
async fn a_rust_tool_may_take_no_arguments() {
    let tool = Checked::with_tool(Tool::new("t", "", |(): (), _| async { Ok::<_, ToolError>(7) }));
    assert_eq!(tool.sent(json!({})).await, 7);
    assert_eq!(tool.0.run("return tools.t()").await.output, "7");
    assert!(tool.0.sdk().definition("t").unwrap().contains("t():"));
}

#[tokio::test]
async fn one_part_of_all_of_may_require_what_another_gives_a_default() {
    let (declares, requires) =
        (object(json!({ "m": { "type": "string", "default": "q" } })), json!({ "required": ["m"] }));
    for schema in [
        json!({ "allOf": [declares, requires] }),
        json!({ "properties": declares["properties"], "allOf": [requires] }),
        json!({ "$ref": "#/$defs/base", "required": ["m"], "$defs": { "base": declares } }),
    ] {
        let tool = Checked::new(schema);
        assert_eq!(tool.sent(json!({})).await, json!({ "m": "q" }));
        assert_eq!(tool.preflight("{ other: x }").await, None);
        assert!(!tool.0.sdk().definition("t").unwrap().contains("m:"));
    }

    let shared = json!({ "$ref": "#/$defs/shared" });
    let mut schema = object(json!({ "a": { "allOf": [declares, shared] }, "b": shared }));
    schema["$defs"] = json!({ "shared": requires });
    Checked::new(schema).refuses(json!({ "b": {} }), "b.m: missing").await;
}
