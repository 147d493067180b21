use serde_json::json;

use super::{Checked, field, object};

#[tokio::test]
async fn a_respelled_key_is_refused_at_any_depth() {
    let mut schema =
        object(json!({ "jobs": { "items": { "anyOf": [{ "$ref": "#/$defs/job" }, { "type": "null" }] } } }));
    schema["$defs"] = json!({ "job": object(json!({ "dryRun": { "type": "boolean" } })) });
    let tool = Checked::new(schema);
    tool.accepts(json!({ "jobs": [{ "dryRun": true, "note": 1 }, null], "dry_run": 1 })).await;
    for key in ["dry_run", "DryRun", "dryrun"] {
        let message = format!("jobs[1].{key}: unknown key (did you mean dryRun?)");
        tool.refuses(json!({ "jobs": [null, { key: true }] }), &message).await;
    }
    tool.refuses(json!({ "jobs": [{ "dry-run": 1 }] }), "jobs[0][\"dry-run\"]: unknown key (did you mean dryRun?)")
        .await;
}

#[tokio::test]
async fn extras_that_are_explicitly_allowed_may_look_like_declared_keys() {
    for (keyword, extras) in [
        ("additionalProperties", json!(true)),
        ("additionalProperties", json!({})),
        ("additionalProperties", json!({ "type": "number" })),
        ("unevaluatedProperties", json!(true)),
        ("patternProperties", json!({ "_": {} })),
    ] {
        Checked::new(json!({ "properties": { "dryRun": {} }, keyword: extras })).accepts(json!({ "dry_run": 1 })).await;
    }
}

#[tokio::test]
async fn both_spellings_may_be_declared() {
    let tool = Checked::new(json!({ "allOf": [object(json!({ "userId": {} })), object(json!({ "user_id": {} }))] }));
    tool.accepts(json!({ "userId": 1, "user_id": 2 })).await;
}

#[tokio::test]
async fn a_spelling_declared_elsewhere_is_no_excuse() {
    let tool = Checked::new(object(json!({ "dryRun": {}, "inner": object(json!({ "dry_run": {} })) })));
    tool.accepts(json!({ "dryRun": 1, "inner": { "dry_run": 1 } })).await;
    tool.refuses(json!({ "dry_run": 1 }), "dry_run: unknown key (did you mean dryRun?)").await;
}

#[tokio::test]
async fn the_branch_that_a_tag_picks_decides_the_spelling() {
    let branch = |tag: &str, key: &str| object(json!({ "op": { "const": tag }, key: {} }));
    let tool = field(json!({ "oneOf": [branch("a", "dryRun"), branch("b", "dry_run"), branch("c", "other")] }));
    tool.accepts(json!({ "v": { "op": "b", "dry_run": 1 } })).await;
    tool.accepts(json!({ "v": { "op": "c", "DRY_RUN": 1 } })).await;
    tool.refuses(json!({ "v": { "op": "a", "dry_run": 1 } }), "v.dry_run: unknown key (did you mean dryRun?)").await;
}

#[tokio::test]
async fn a_respelled_key_does_not_slip_into_a_laxer_branch() {
    let tool = Checked::new(json!({ "anyOf": [{ "required": ["userId"] }, object(json!({ "all": {} }))] }));
    tool.refuses(json!({ "user_id": 1 }), "user_id: unknown key (did you mean userId?)").await;
}

#[tokio::test]
async fn a_respelled_required_key_is_one_violation() {
    for closed in [json!({}), json!({ "additionalProperties": false })] {
        let mut schema = closed;
        (schema["properties"], schema["required"]) = (json!({ "filePath": {} }), json!(["filePath"]));
        Checked::new(schema)
            .refuses(json!({ "file_path": 1 }), "file_path: unknown key (did you mean filePath?)")
            .await;
    }
}

#[tokio::test]
async fn a_mistyped_key_is_refused_if_the_call_lacks_the_declared_one() {
    let filter = object(json!({ "labels": {}, "id": {}, "includeArchived": {} }));
    let tool = field(filter);
    for (key, meant) in [("lables", "labels"), ("label", "labels"), ("ids", "id"), ("includArchivd", "includeArchived")]
    {
        tool.refuses(json!({ "v": { key: 1 } }), &format!("v.{key}: unknown key (did you mean {meant}?)")).await;
        tool.accepts(json!({ "v": { key: 1, meant: 2 } })).await;
    }
    tool.accepts(json!({ "v": { "id": 1, "_id": 2 } })).await;
}

#[tokio::test]
async fn short_or_numbered_keys_are_not_taken_for_each_other() {
    let tool = Checked::new(object(json!({ "x": {}, "min": {}, "line1": {} })));
    tool.accepts(json!({ "y": 1, "win": 1, "line2": 1 })).await;
}

#[tokio::test]
async fn the_step_says_once_which_undeclared_keys_were_sent() {
    let program = "for (const n of [1, 2]) await tools.t({ query: n, colour: n, inner: { other: n } })";
    let closed = object(json!({ "query": {}, "inner": object(json!({ "a": {} })) }));
    let output = Checked::new(closed).0.run(program).await.output;
    assert_eq!(output.matches("t does not declare colour. It was sent").count(), 1, "{output}");
    for open in [
        json!({ "type": "object" }),
        json!({ "properties": { "query": {} }, "additionalProperties": true }),
        json!({ "anyOf": [object(json!({ "query": {}, "inner": {} })), object(json!({ "colour": {} }))] }),
    ] {
        let step = Checked::new(open).0.run(program).await;
        assert!(step.ok && !step.output.contains("declare"), "{}", step.output);
    }
}

#[tokio::test]
async fn an_opposite_is_not_a_misspelling() {
    for (declared, key) in [
        ("min_price", "max_price"),
        ("priceMax", "price_min"),
        ("include_tags", "exclude_tags"),
        ("archived", "unarchived"),
        ("offset_x", "offset_y"),
    ] {
        let mut schema = object(json!({ declared: {} }));
        Checked::new(schema.clone()).accepts(json!({ key: 1 })).await;
        schema["additionalProperties"] = false.into();
        Checked::new(schema).refuses(json!({ key: 1 }), &format!("{key}: unknown key (known: {declared})")).await;
    }
}
