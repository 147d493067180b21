//! What a model is told about a tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// A tool's name, description and schemas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name by which the tool is called.
    pub name: String,
    /// What the tool does.
    pub description: String,
    /// The JSON Schema of the arguments.
    pub input_schema: Value,
    /// The JSON Schema of the result, if it is declared.
    pub output_schema: Option<Value>,
    /// The name of the [`Toolset`](crate::Toolset) that the tool belongs to.
    pub toolset: Option<String>,
    /// MCP's `annotations`, where the tool came with them.
    pub annotations: Option<Value>,
}

impl ToolSpec {
    /// A tool with no declared result and no toolset.
    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { name, description, input_schema, output_schema: None, toolset: None, annotations: None }
    }

    /// Sixteen hex digits that change with the name, the description or a schema, but not with the order of keys.
    pub fn fingerprint(&self) -> String {
        hash(serde_json::json!([self.name, self.description, self.input_schema, self.output_schema]))
    }

    /// Like the fingerprint, but the same whatever the descriptions say, those inside the schemas too.
    /// Suspended runs store it, so its value must not change.
    pub(crate) fn signature(&self) -> String {
        let mut identity = serde_json::json!([self.name, self.input_schema, self.output_schema]);
        remove_descriptions(&mut identity);
        hash(identity)
    }
}

fn hash(mut identity: Value) -> String {
    identity.sort_all_objects();
    crate::text::hex(&Sha256::digest(identity.to_string())[..8])
}

fn remove_descriptions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_descriptions),
        Value::Object(fields) => {
            // Remove only strings. A property that is named "description" or "title" has a schema as its value.
            fields.retain(|key, value| !(matches!(&**key, "description" | "title") && value.is_string()));
            fields.values_mut().for_each(remove_descriptions);
        }
        _ => {}
    }
}
