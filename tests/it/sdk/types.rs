//! Schemas as TypeScript.

use std::collections::BTreeMap;

use ptc_host::{Tool, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{assert_text, object, sdk, tool, wide};

fn definition(schema: Value) -> String {
    sdk([tool("t", "", schema)]).definition("t").unwrap()
}

/// Checks how each schema is shown as the field `x`.
#[track_caller]
fn assert_fields(cases: &[(Value, &str)]) {
    for (schema, expected) in cases {
        let text = definition(object(json!({ "x": schema })));
        let field = text.split_once("x?:").unwrap().1.rsplit_once("}):").unwrap().0;
        assert_eq!(field.trim(), *expected, "for {schema}");
    }
}

#[test]
fn scalars_enums_and_unions_become_types() {
    assert_fields(&[
        (json!(true), "unknown"),
        (json!(false), "never"),
        (json!({ "type": ["string", "null"] }), "string|null"),
        (json!({ "type": "integer", "nullable": true }), "int|null"),
        (json!({ "enum": ["auto", 0, null, [1], { "a": true }] }), r#""auto"|0|null|[1]|{"a":true}"#),
        (json!({ "type": "string", "const": "on" }), r#""on""#),
        (json!({ "items": { "anyOf": [{ "type": "string" }, { "type": "number" }] } }), "(string|number)[]"),
    ]);
}

#[test]
fn tuples_are_read_in_both_spellings() {
    let pair = json!([{ "type": "string" }, { "type": "number" }]);
    assert_fields(&[
        (json!({ "prefixItems": pair, "minItems": 2, "maxItems": 2 }), "[string,number]"),
        (json!({ "prefixItems": pair, "items": false }), "[string?,number?]"),
        (json!({ "items": pair, "additionalItems": { "type": "null" }, "minItems": 2 }), "[string,number,...null[]]"),
        (json!({ "type": "array", "additionalItems": false }), "unknown[]"),
    ]);
}

#[test]
fn objects_keep_their_other_keys_and_combinations() {
    let a = object(json!({ "a": { "type": "string" } }));
    assert_fields(&[
        (json!({ "type": "object" }), "object"),
        (json!({ "additionalProperties": { "type": "number" } }), "{[k:string]:number}"),
        (json!({ "properties": { "a": true }, "additionalProperties": true }), "{a?:unknown,[k:string]:unknown}"),
        (json!({ "type": "object", "allOf": [a, { "required": ["a"] }] }), "{a?:string}&{a:unknown}"),
        (
            json!({ "properties": { "a": true, "b": true }, "oneOf": [{ "required": ["a"] }, { "required": ["b"] }] }),
            "{a?:unknown,b?:unknown}&({a:unknown}|{b:unknown})",
        ),
        (object(json!({ "a": { "type": "string", "required": true } })), "{a:string}"),
        (object(json!({ "type": true, "two words": true })), r#"{type?:unknown,"two words"?:unknown}"#),
    ]);
}

#[test]
fn descriptions_and_constraints_become_comments() {
    assert_fields(&[
        (
            json!({ "type": "number", "description": "Size.", "maximum": 9, "default": 3 }),
            "number // Size. (default 3, <=9)",
        ),
        (json!({ "type": "number", "minimum": 1, "exclusiveMinimum": true }), "number // >1"),
        (json!({ "type": "number", "exclusiveMaximum": 1 }), "number // <1"),
        (json!({ "type": "string", "pattern": "^\\d+$", "format": "date" }), "string // format date, pattern /^\\d+$/"),
        (
            json!({ "items": { "type": "string", "minLength": 2 }, "maxItems": 3 }),
            "string[] // maxItems 3; each: minLength 2",
        ),
        (json!({ "type": "string", "not": { "const": "x" } }), r#"string // not {"const":"x"}"#),
        (json!({ "type": "string", "title": "X" }), "string"),
        (json!({ "type": "string", "title": "Postcode" }), "string // Postcode"),
        (json!({ "oneOf": [{ "const": 1, "description": "One." }, { "const": 2 }] }), "|1 // One.\n|2"),
    ]);
}

#[test]
fn an_odd_construct_costs_only_itself() {
    for odd in [
        json!({ "$ref": "#/$defs/Gone" }),
        json!({ "$ref": "file:///nonexistent/schema.json" }),
        json!({ "$ref": "#/properties/x" }),
        json!({ "type": "text" }),
        json!(7),
    ] {
        let text = definition(object(json!({ "x": odd, "y": { "type": "string" } })));
        assert_text(&text, &["unknown", "y?:string"], &[]);
    }
}

#[test]
fn references_resolve_by_pointer_anchor_and_id() {
    let text = definition(json!({
        "$id": "https://example.com/root.json",
        "properties": {
            "a": { "$ref": "#/definitions/a~1b%20c", "description": "Beside it." },
            "b": { "$ref": "#flag" },
            "c": { "$ref": "other.json" },
            "d": { "$ref": "#/properties/b" },
        },
        "definitions": {
            "a/b c": { "type": "string" },
            "B": { "$anchor": "flag", "type": "boolean" },
            "C": { "$id": "other.json", "type": "number" },
        },
    }));
    assert_text(&text, &["a?:string // Beside it.", "b?:boolean,c?:number,d?:boolean"], &[]);
}

#[test]
fn pointers_start_from_the_nearest_id() {
    let list =
        |id: &str, kind: &str| json!({ "$id": id, "properties": { "v": { "type": kind }, "next": { "$ref": "#" } } });
    let text = definition(object(json!({ "a": list("a.json", "string"), "b": list("b.json", "number") })));
    assert_text(&text, &["type Shape={v?:string,next?:Shape}", "type Shape2={v?:number,next?:Shape2}"], &[]);
}

#[test]
fn recursive_types_are_shared_only_where_they_agree() {
    let tree = |leaf: &str| {
        let node = object(json!({ "leaf": { "type": leaf }, "kids": { "items": { "$ref": "#/$defs/Node" } } }));
        json!({ "properties": { "root": { "$ref": "#/$defs/Node" } }, "$defs": { "Node": node } })
    };
    let tools = [tool("a", "", tree("string")), tool("b", "", tree("number")), tool("c", "", tree("string"))];
    let declared = ["type Node={leaf?:string,kids?:Node[]}", "type Node2={leaf?:number,kids?:Node2[]}"];
    let text = sdk(tools).model_input().instructions;
    assert_text(&text, &declared, &["Node3"]);
    assert_text(&text, &["a(args?:{root?:Node})", "b(args?:{root?:Node2})", "c(args?:{root?:Node})"], &[]);
}

#[test]
fn a_repeated_shape_is_declared_once_under_a_name_true_of_each_use() {
    for (keys, name) in [
        (&["x_axis", "yAxis"][..], "type Axis="),
        (&["from", "to"], "type FromOrTo="),
        (&["red", "green", "blue"], "type Shape="),
    ] {
        let text = definition(object(keys.iter().map(|&key| (key, wide(5))).collect()));
        assert_text(&text, &[name], &[]);
        assert_eq!(text.matches("field_4").count(), 1);
    }
}

#[test]
fn wrapped_paragraphs_are_joined_and_lists_are_not() {
    let description = "\n    This paragraph was wrapped by its author at about seventy columns\r\n    and goes on.\n\n    \
                       Args:\n        path: where\n    - an item\n";
    let text = sdk([tool("t", description, json!({}))]).definition("t").unwrap();
    let expected = "// This paragraph was wrapped by its author at about seventy columns and goes on.\n\
                    // Args:\n//     path: where\n// - an item\nt(";
    assert_text(&text, &[expected], &[]);
}

#[test]
fn rust_types_render_without_noise() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(rename_all = "lowercase")]
    enum Order {
        Up,
        Down,
    }
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only the schema is used")]
    struct Query {
        /// How many.
        limit: u32,
        ratio: Option<f64>,
        order: Option<Order>,
        range: (i64, i64),
        tags: BTreeMap<String, bool>,
    }
    let find = Tool::new("find", "Finds.", |_: Query, _| async { Ok::<_, ToolError>(()) });
    let expected = r#"// Finds.
find(args:{
limit:uint // How many.
ratio?:number|null,order?:"up"|"down"|null,range:[int,int],tags:{[k:string]:boolean}}):Promise<null>
"#;
    assert_text(&sdk([find]).definition("find").unwrap(), &[expected, "type uint=number"], &[]);
}

#[test]
fn a_huge_enum_is_whole_only_in_a_lookup_or_a_chosen_presentation() {
    let zones = Value::from_iter((0..300).map(|n| format!("zone-{n}")));
    let tools = super::registry([tool(
        "get",
        "",
        object(json!({ "zone": { "enum": zones }, "unit": { "enum": ["s", "ms"] } })),
    )]);
    let default = super::sdk_with(&tools, |options| options.presentation = None);
    let shown = [r#""zone-0"|"zone-1"|"#, "more, see tool_help*/", r#"unit?:"s"|"ms""#];
    assert_text(&default.model_input().instructions, &shown, &["zone-299"]);
    assert_text(&default.definition("get").unwrap(), &["zone-299"], &[]);
    let full = super::sdk_with(&tools, |options| options.presentation = Some(ptc_host::sdk::Presentation::Full));
    assert_text(&full.model_input().instructions, &["zone-299"], &[]);
}
