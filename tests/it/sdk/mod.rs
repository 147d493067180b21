//! What a model is told about its tools.

mod budget;
mod help;
mod hostile;
mod presentations;
mod search;
mod types;

use ptc_host::{
    NamePatterns, Registry, Tool, ToolSpec,
    sdk::{Sdk, SdkOptions},
};
use serde_json::{Value, json};

fn tool(name: &str, description: &str, schema: Value) -> Tool {
    Tool::external(ToolSpec::new(name, description, schema))
}

fn registry(tools: impl IntoIterator<Item = Tool>) -> Registry {
    let registry = Registry::new();
    registry.replace([], tools).unwrap();
    registry
}

fn sdk_with(registry: &Registry, configure: impl FnOnce(&mut SdkOptions)) -> Sdk {
    let mut options = SdkOptions::default();
    configure(&mut options);
    Sdk::new(registry.catalog(), options.into())
}

fn sdk(tools: impl IntoIterator<Item = Tool>) -> Sdk {
    sdk_with(&registry(tools), |_| {})
}

fn patterns(patterns: &[&str]) -> NamePatterns {
    NamePatterns::new(patterns.iter().copied()).unwrap()
}

fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

/// An object with `count` described fields.
fn wide(count: usize) -> Value {
    let field = |n| (format!("field_{n}"), json!({ "type": "number", "description": format!("Setting number {n}.") }));
    object((0..count).map(field).collect())
}

#[track_caller]
fn assert_text(text: &str, has: &[&str], lacks: &[&str]) {
    has.iter().for_each(|part| assert!(text.contains(part), "{part:?} is missing from:\n{text}"));
    lacks.iter().for_each(|part| assert!(!text.contains(part), "{part:?} is in:\n{text}"));
}
