//! Arguments as the text of a program gives them, where `x` is not known before it runs.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Checked, agreement, object};

impl Checked {
    /// What the check before a run says about this call.
    pub(super) async fn preflight(&self, arguments: &str) -> Option<String> {
        let step = self.0.check(format!("const x = load('x');\nawait tools.t({arguments})")).await;
        step.error.map(|error| error.message)
    }
}

fn deploy() -> Checked {
    let mut target = object(json!({ "host": { "type": "string" }, "port": { "type": "integer" } }));
    (target["required"], target["additionalProperties"]) = (json!(["host"]), json!(false));
    let step = |op: &str, key: &str| object(json!({ "op": { "const": op }, key: { "type": "string" } }));
    Checked::new(object(json!({
        "level": { "enum": ["low", "high"] },
        "targets": { "type": "array", "items": target, "minItems": 1, "maxItems": 2 },
        "pair": { "prefixItems": [{ "type": "string" }, { "type": "number" }] },
        "options": { "anyOf": [object(json!({ "dryRun": {} })), { "type": "null" }] },
        "step": { "oneOf": [step("copy", "toPath"), step("move", "to_path")] },
        "source": { "oneOf": [{ "required": ["id"] }, { "required": ["url"] }] },
    })))
}

#[tokio::test]
async fn faults_beside_holes_are_found() {
    let tool = deploy();
    for (arguments, message) in [
        ("{ ...x, level: 'mid' }", "level: expected \"low\" | \"high\", got \"mid\""),
        ("{ targets: { x } }", "targets: expected array, got an object"),
        ("{ targets: [{ host: x, port: `${x}` }] }", "targets[0].port: expected integer, got a string"),
        ("{ targets: [x, { port: x }] }", "targets[1].host: missing, expected string"),
        ("{ targets: [...x, { host: x, prot: 1 }] }", "targets[].prot: unknown key (did you mean port?)"),
        ("{ targets: [x, x, x] }", "targets: expected at most 2 items, got 3"),
        ("{ options: { x, dry_run: true } }", "options.dry_run: unknown key (did you mean dryRun?)"),
        ("{ step: { op: 'copy', to_path: `${x}` } }", "step.to_path: unknown key (did you mean toPath?)"),
        ("{ source: { x } }", "source: missing id, or url"),
    ] {
        let found = tool.preflight(arguments).await.unwrap_or_default();
        assert!(found.contains(message), "{arguments}: {found}");
    }
}

#[tokio::test]
async fn what_a_hole_could_make_valid_is_left_to_the_run() {
    let tool = deploy();
    for arguments in [
        "x",
        "{ level: `${x}` }",
        "{ level: 'mid', ...x }",
        "{ level: 'mid', level: 'low' }",
        "{ level: 'mid', toJSON: () => ({}) }",
        "{ targets: [...x] }",
        "{ targets: [{ ...x }, { [x]: 'h' }] }",
        "{ targets: [{ host: 'h', perhapsUndefined: x }] }",
        "{ pair: [...x, 1] }",
        "{ options: { dry_run: x } }",
        "{ step: { op: x, to_path: 'a' } }",
        "{ source: { id: 1, url: x } }",
    ] {
        assert_eq!(tool.preflight(arguments).await, None, "{arguments}");
    }
}

/// Source text that could evaluate to `value`.
fn with_holes(rng: &mut Rng, value: &Value) -> String {
    let list = |rng: &mut Rng, mut parts: Vec<String>, hole: &str| {
        match rng.u32(..5) {
            0 => _ = parts.splice(..rng.usize(..=parts.len()), ["...x".into()]),
            1 => parts.push(hole.into()),
            _ => {}
        }
        parts.join(", ")
    };
    match value {
        _ if rng.u32(..6) == 0 => "x".into(),
        Value::String(_) if rng.bool() => "`${x}`".into(),
        Value::Array(items) => {
            let items = items.iter().map(|item| with_holes(rng, item)).collect();
            format!("[{}]", list(rng, items, "...x"))
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| format!("{key}: {}", with_holes(rng, field))).collect();
            format!("{{ {} }}", list(rng, fields, "absent: x"))
        }
        scalar => scalar.to_string(),
    }
}

#[tokio::test]
async fn no_valid_call_is_refused_whichever_parts_are_hidden() {
    let mut rng = Rng::with_seed(2);
    let mut caught = 0;
    for _ in 0..100 {
        let schema = object(json!({ "v": agreement::schema(&mut rng, 3) }));
        let schema = agreement::with_definitions(&mut rng, schema);
        let tool = Checked::new(schema.clone());
        for _ in 0..10 {
            let value = agreement::value(&mut rng, 2);
            let source = format!("{{ v: {} }}", with_holes(&mut rng, &value));
            if let Some(message) = tool.preflight(&source).await {
                assert!(tool.refusal(json!({ "v": value })).await.is_some(), "{schema}\n{value}\n{source}\n{message}");
                caught += 1;
            }
        }
    }
    assert!(caught > 100, "{caught}");
}
