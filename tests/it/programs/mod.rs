//! Programs as models write them: what is accepted, explained, checked beforehand and refused.

mod accept;
mod corrections;
mod explain;
mod fixtures;
mod mutation;
mod nesting;
mod preflight;

use ptc_host::{Registry, Runtime, RuntimeBuilder, Session, Step, Tool, ToolError, ToolSpec};
use serde_json::{Value, json};

fn session() -> Session {
    builder().build().unwrap().session()
}

/// A runtime with `echo`, `fail`, and `save({ tag, count?, mode? })`.
fn builder() -> RuntimeBuilder {
    let anything = || json!({ "type": "object" });
    let saved = json!({
        "type": "object",
        "properties": { "tag": { "type": "string" }, "count": { "type": "integer" }, "mode": { "enum": ["add", "set"] } },
        "required": ["tag"],
        "additionalProperties": false,
    });
    let tools = Registry::new();
    let add = |name, schema, body: fn(Value) -> Result<Value, ToolError>| {
        let tool = Tool::json(ToolSpec::new(name, "", schema), move |arguments, _| async move { body(arguments) });
        tools.add(tool).unwrap();
    };
    add("echo", anything(), Ok);
    add("fail", anything(), |_| Err(ToolError::new("disk full")));
    add("save", saved, |arguments| Ok(arguments["tag"].clone()));
    Runtime::builder().tools(tools)
}

/// The kind of the step's error, as `--json` spells it, or `"ok"`.
fn outcome(step: &Step) -> String {
    serde_json::to_value(step).unwrap()["error"]["kind"].as_str().unwrap_or("ok").to_owned()
}

/// Checks that each program succeeds with exactly its output.
async fn assert_outputs(cases: &[(&str, &str)]) {
    let session = session();
    for &(program, output) in cases {
        let step = session.run(program).await;
        assert_eq!((step.ok, step.output.as_str()), (true, output), "{program}");
    }
}
