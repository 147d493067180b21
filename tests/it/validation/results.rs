use serde_json::{Value, json};

use super::{object, result_refusal};

#[tokio::test]
async fn a_fault_at_the_end_of_a_large_result_is_placed() {
    let schema = object(json!({ "rows": { "items": object(json!({ "id": { "type": "integer" } })) } }));
    let mut result = json!({ "rows": Value::from_iter((0..20_000).map(|id| json!({ "id": id }))) });
    assert_eq!(result_refusal(schema.clone(), result.clone()).await, None);
    result["rows"][19_999]["id"] = Value::Null;
    assert_eq!(result_refusal(schema, result).await.unwrap(), "rows[19999].id: expected integer, got null");
}

#[tokio::test]
async fn a_schema_that_only_names_a_type_is_enforced() {
    let schema = json!({ "type": "object", "additionalProperties": true });
    assert_eq!(result_refusal(schema.clone(), json!({ "a": 1 })).await, None);
    assert_eq!(result_refusal(schema, json!([])).await.unwrap(), "expected object, got an array");
    assert_eq!(result_refusal(json!({ "type": "integer" }), json!(u64::MAX)).await, None);
    assert_eq!(result_refusal(json!({ "type": "integer" }), json!(0.5)).await.unwrap(), "expected integer, got 0.5");
}

#[tokio::test]
async fn a_result_may_have_keys_that_resemble_declared_ones() {
    assert_eq!(
        result_refusal(object(json!({ "nextPage": { "type": "string" } })), json!({ "next_page": 1 })).await,
        None
    );
}
