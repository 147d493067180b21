//! Random schemas and values, against `jsonschema` on the schema as written.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Checked, object};

const KEYS: [&str; 3] = ["a", "b", "c"];

pub(super) fn value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u32(..if depth == 0 { 4 } else { 8 }) {
        0 => Value::Null,
        1 => rng.i32(0..4).into(),
        2 => json!(1.5),
        3 => "ab"[rng.usize(..3)..].into(),
        4 | 5 => (0..rng.u32(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.u32(..4)).map(|_| (key(rng), value(rng, depth - 1))).collect(),
    }
}

fn key(rng: &mut Rng) -> &'static str {
    KEYS[rng.usize(..KEYS.len())]
}

pub(super) fn schema(rng: &mut Rng, depth: u32) -> Value {
    if rng.u32(..8) == 0 {
        return rng.bool().into();
    }
    let keyword = |rng: &mut Rng| {
        let pick = |rng: &mut Rng, names: &'static str| rng.choice(Vec::from_iter(names.split(' '))).unwrap();
        match rng.u32(..if depth == 0 { 7 } else { 15 }) {
            0 => ("type", pick(rng, "null integer number string array object").into()),
            1 => ("enum", json!([value(rng, 1), value(rng, 0)])),
            2 => (pick(rng, "minimum exclusiveMaximum minLength minItems maxItems maxProperties"), rng.u32(..3).into()),
            3 => ("required", json!([key(rng)])),
            4 => ("pattern", "^a".into()),
            5 => ("dependentRequired", json!({ key(rng): [key(rng)] })),
            6 if rng.bool() => ("format", pick(rng, "int64 email uuid").into()),
            6 => ("$ref", pick(rng, "#/$defs/leaf #/$defs/tree").into()),
            13 => (pick(rng, "unevaluatedProperties unevaluatedItems"), schema(rng, depth - 1)),
            7 | 14 => ("properties", json!({ key(rng): schema(rng, depth - 1), key(rng): schema(rng, depth - 1) })),
            8 => ("patternProperties", json!({ "[ab]": schema(rng, depth - 1) })),
            9 | 10 => {
                (pick(rng, "allOf anyOf oneOf prefixItems"), json!([schema(rng, depth - 1), schema(rng, depth - 1)]))
            }
            11 => (pick(rng, "if then else not"), schema(rng, depth - 1)),
            _ => (pick(rng, "items contains additionalProperties propertyNames"), schema(rng, depth - 1)),
        }
    };
    (0..rng.u32(1..4)).map(|_| keyword(rng)).collect()
}

/// `root` with the targets of the references that [`schema`] writes.
pub(super) fn with_definitions(rng: &mut Rng, mut root: Value) -> Value {
    let leaf =
        json!({ "type": ["integer", "object"], "properties": { key(rng): { "format": "int64", "minimum": 2 } } });
    root["$defs"] = json!({ "leaf": leaf, "tree": { "items": schema(rng, 1), "properties": { "a": schema(rng, 1) } } });
    root
}

#[tokio::test]
async fn exactly_the_invalid_values_are_refused_each_with_a_reason() {
    let mut rng = Rng::with_seed(1);
    let (mut refused, mut located) = (0, 0);
    for round in 0..400 {
        let schema = object(json!({ "v": schema(&mut rng, 3) }));
        let mut schema = with_definitions(&mut rng, schema);
        let reference = jsonschema::validator_for(&schema).unwrap();
        let with_formats = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        if round % 2 == 1 {
            // A malformed keyword makes the product rewrite the schema.
            schema["minLength"] = "odd".into();
        }
        let tool = Checked::new(schema.clone());
        for _ in 0..15 {
            let arguments = json!({ "v": value(&mut rng, 2) });
            let refusal = tool.refusal(arguments.clone()).await;
            let is_valid = reference.is_valid(&arguments) || with_formats.is_valid(&arguments);
            assert_eq!(refusal.is_none(), is_valid, "{schema}\n{arguments}\n{refusal:?}");
            refused += usize::from(refusal.is_some());
            located += usize::from(refusal.is_some_and(|message| message.starts_with('v')));
        }
    }
    assert!((1000..5000).contains(&refused) && located * 100 > refused * 95, "{located} of {refused}");
}
