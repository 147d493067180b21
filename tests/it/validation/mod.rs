//! Arguments, results and the literals of a program, checked against JSON Schema.

mod agreement;
mod defaults;
mod limits;
mod literals;
mod messages;
mod odd_schemas;
mod results;
mod spelling;

use std::future::ready;

use ptc_host::{ErrorCode, Mode, Placement, Registry, Runtime, Session, Tool, ToolCall, ToolSpec};
use serde_json::{Value, json};

/// A session whose one tool, `t`, returns its arguments.
struct Checked(Session);

impl Checked {
    fn new(schema: Value) -> Self {
        Self::with_tool(Tool::json(ToolSpec::new("t", "", schema), |arguments, _| ready(Ok(arguments))))
    }

    fn with_tool(tool: Tool) -> Self {
        let tools = Registry::new();
        tools.set_mode(Mode::Native);
        tools.add(tool).unwrap();
        Self(Runtime::builder().tools(tools).placement(Placement::Thread).build().unwrap().session())
    }

    /// The violations of a call that fails with `code`, or the result.
    async fn call(&self, arguments: Value, code: ErrorCode) -> Result<Value, String> {
        let results = self.0.execute([ToolCall::new("1", "t", arguments)], Default::default()).await;
        results[0].result.as_ref().map(|result| result.parse().unwrap()).map_err(|error| {
            assert_eq!(error.code, code, "{error}");
            let (_tool, violations) = error.message.lines().next().unwrap().split_once(": ").unwrap();
            violations.to_owned()
        })
    }

    /// What the tool receives.
    async fn sent(&self, arguments: Value) -> Value {
        self.call(arguments, ErrorCode::InvalidArgs).await.unwrap()
    }

    async fn refusal(&self, arguments: Value) -> Option<String> {
        let result = self.call(arguments.clone(), ErrorCode::InvalidArgs).await;
        result.map(|received| assert_eq!(received, arguments)).err()
    }

    async fn accepts(&self, arguments: Value) {
        assert_eq!(self.refusal(arguments.clone()).await, None, "{arguments}");
    }

    async fn refuses(&self, arguments: Value, message: &str) {
        assert_eq!(self.refusal(arguments.clone()).await.as_deref(), Some(message), "{arguments}");
    }
}

/// An object schema with these properties.
fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

/// A tool whose one argument, `v`, has this schema.
fn field(schema: Value) -> Checked {
    Checked::new(object(json!({ "v": schema })))
}

async fn result_refusal(schema: Value, result: Value) -> Option<String> {
    let mut spec = ToolSpec::new("t", "", json!({}));
    spec.output_schema = Some(schema);
    let tool = Checked::with_tool(Tool::json(spec, move |_, _| ready(Ok(result.clone()))));
    tool.call(json!({}), ErrorCode::InvalidOutput).await.err()
}
