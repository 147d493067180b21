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
        match rng.u32(..if depth == 0 { 6 } else { 13 }) {
            0 => ("type", pick(rng, "null integer number string array object").into()),
            1 => ("enum", json!([value(rng, 1), value(rng, 0)])),
            2 => (pick(rng, "minimum exclusiveMaximum minLength minItems maxItems maxProperties"), rng.u32(..3).into()),
            3 => ("required", json!([key(rng)])),
            4 => ("pattern", "^a".into()),
            5 => ("dependentRequired", json!({ key(rng): [key(rng)] })),
            6 | 7 => ("properties", json!({ key(rng): schema(rng, depth - 1), key(rng): schema(rng, depth - 1) })),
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

#[tokio::test]
async fn exactly_the_invalid_values_are_refused_each_with_a_reason() {
    let mut rng = Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..250 {
        // The second spelling sends valid values, too, through the code that explains.
        let schema = object(json!({ "v": schema(&mut rng, 3), "V": {} }));
        let reference = jsonschema::validator_for(&schema).unwrap();
        let tool = Checked::new(schema.clone());
        for _ in 0..20 {
            let arguments = json!({ "v": value(&mut rng, 2) });
            let refusal = tool.refusal(arguments.clone()).await;
            assert_eq!(refusal.is_none(), reference.is_valid(&arguments), "{schema}\n{arguments}\n{refusal:?}");
            assert!(refusal.as_ref().is_none_or(|message| message.starts_with('v')), "{schema}\n{arguments}");
            refused += usize::from(refusal.is_some());
        }
    }
    assert!((1000..4000).contains(&refused), "{refused}");
}
