//! Schemas and values that would overflow the stack or never finish. Test threads have 2 MiB of stack.

use serde_json::{Value, json};

use super::{Checked, field, object, result_refusal};

/// A schema whose `v` is definition 0 of `count`, each made from a reference to the next.
fn chained(count: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let reference = |n: usize| json!({ "$ref": format!("#/$defs/{n}") });
    let mut schema = object(json!({ "v": reference(0), "n": { "type": "integer" } }));
    schema["$defs"] = (0..count).map(|n| (n.to_string(), link(reference(n + 1)))).collect();
    schema["$defs"][count.to_string()] = last;
    schema
}

fn nested(depth: usize, innermost: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..depth).fold(innermost, |inner, _| wrap(inner))
}

#[tokio::test]
async fn long_and_looping_chains_of_references_leave_the_rest_enforced() {
    let links: [fn(Value) -> Value; 4] = [
        |next| next,
        |next| json!({ "anyOf": [{ "type": "null" }, next] }),
        |next| json!({ "not": { "not": next } }),
        |next| json!({ "items": next }),
    ];
    for link in links {
        for count in [2, 5000] {
            let tool = Checked::new(chained(count, link, json!({ "$ref": "#/$defs/0" })));
            tool.accepts(json!({ "v": [1] })).await;
            tool.refuses(json!({ "v": [1], "n": "1" }), "n: expected integer, got \"1\"").await;
        }
    }
}

#[tokio::test]
async fn references_that_double_at_each_level_finish() {
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for extra in ["title", "unevaluatedProperties", "unevaluatedItems"] {
            let link = |next: Value| json!({ keyword: [next, next], extra: false });
            let tool = Checked::new(chained(30, link, object(json!({ "leafKey": { "type": "string" } }))));
            assert!(tool.refusal(json!({ "v": 1 })).await.is_some());
            assert!(tool.refusal(json!({ "v": { "leafKey": 1, "leaf_key": 1 } })).await.is_some());
            assert_eq!(tool.refusal(json!({ "v": { "leafKey": "a" } })).await.is_some(), keyword == "oneOf");
        }
    }
}

#[tokio::test]
async fn nested_unevaluated_keywords_finish() {
    let wrap = |inner| json!({ "anyOf": [inner], "unevaluatedProperties": false });
    let tool = field(nested(50, object(json!({ "a": { "type": "string" } })), wrap));
    tool.accepts(json!({ "v": { "a": "x" } })).await;
    tool.refuses(json!({ "v": { "a": 1 } }), "v.a: expected string, got 1").await;
}

#[tokio::test]
async fn a_recursive_unevaluated_keyword_finishes() {
    let tool =
        Checked::new(json!({ "anyOf": [object(json!({ "v": { "$ref": "#" } }))], "unevaluatedProperties": false }));
    tool.accepts(nested(90, json!({}), |inner| json!({ "v": inner }))).await;
}

#[tokio::test]
async fn a_recursive_union_over_a_deep_value_finishes() {
    let branch = |key: &str| json!({ "type": "object", "properties": { "v": { "$ref": "#" } }, "required": [key] });
    let tool = Checked::new(json!({ "anyOf": [branch("a"), branch("b"), branch("c")] }));
    let wrap = |inner| json!({ "v": inner, "a": 1, "b": 1, "c": 1 });
    tool.accepts(nested(90, json!({ "c": 1 }), wrap)).await;
    let message = tool.refusal(nested(90, json!(0), wrap)).await.unwrap();
    assert!(message.starts_with("v.v.v.") && message.ends_with(".v: expected object, got 0"), "{message}");
}

#[tokio::test]
async fn a_long_chain_at_every_level_of_a_deep_value_fits_the_stack() {
    for count in [0, 1, 25] {
        let last = json!({ "type": "array", "items": { "$ref": "#/$defs/0" } });
        let schema = chained(count, |next| json!({ "oneOf": [{ "type": "null" }, next] }), last);
        let tool = Checked::new(schema.clone());
        for depth in [20, 35, 50, 75, 95] {
            let [good, bad] = [json!([]), json!(1)].map(|leaf| json!({ "v": nested(depth, leaf, |it| json!([it])) }));
            tool.accepts(good).await;
            assert!(tool.refusal(bad.clone()).await.unwrap().ends_with("got 1"));
            assert!(result_refusal(schema.clone(), bad).await.unwrap().ends_with("got 1"));
        }
    }
}

#[tokio::test]
async fn a_deeply_nested_schema_is_enforced() {
    for depth in [5, 15, 95] {
        let tool = field(nested(depth, json!({ "type": "string" }), |inner| json!({ "items": inner })));
        let value = nested(depth, json!(1), |inner| json!([inner]));
        assert!(tool.refusal(json!({ "v": value })).await.unwrap().ends_with("[0]: expected string, got 1"));
    }
}

#[tokio::test]
async fn patterns_that_backtrack_catastrophically_finish() {
    let text = format!("{}!", "a".repeat(100_000));
    for pattern in ["^(a+)+$", "^(?=(a|aa)+$)a"] {
        assert!(field(json!({ "pattern": pattern })).refusal(json!({ "v": text })).await.is_some());
    }
    for unchecked in ["^(a+)+\\1$", "(?=.*x)y", &format!("{}x{}", "(".repeat(50_000), ")".repeat(50_000))] {
        field(json!({ "pattern": unchecked })).accepts(json!({ "v": text })).await;
    }
}

#[tokio::test]
async fn a_wide_object_against_a_wide_union_finishes() {
    const WIDTH: usize = 5000;
    let keys = Value::from_iter((0..WIDTH).map(|n| format!("key{n}")));
    let branches = Value::from_iter((0..WIDTH).map(|n| object(json!({ "tag": { "const": n } }))));
    let tool = Checked::new(json!({ "required": keys, "anyOf": branches }));
    let mut arguments = Value::from_iter((0..WIDTH).map(|n| (format!("key{n}"), n)));
    (arguments["tag"], arguments["KEY7"]) = (json!(7), arguments.as_object_mut().unwrap().remove("key7").unwrap());
    tool.refuses(arguments, "KEY7: unknown key (did you mean key7?)").await;
}

#[tokio::test]
async fn many_defaults_behind_a_long_chain_of_unions_finish() {
    let link = |next: Value| json!({ "allOf": [next], "anyOf": [next, { "type": "null" }] });
    let mut schema = chained(2000, link, json!({}));
    let keys = || (0..2000).map(|n| format!("key{n}"));
    schema["properties"] = keys().map(|key| (key, json!({ "$ref": "#/$defs/0", "default": 1 }))).collect();
    schema["required"] = keys().collect();
    assert_eq!(Checked::new(schema).sent(json!({})).await["key1999"], 1);
}
