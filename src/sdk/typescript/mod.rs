//! JSON Schema to TypeScript.
//!
//! `convert` reads schemas into one graph of `types`, `outline` cuts a type to its top level, `names` picks the
//! shapes to declare once, and `print` writes the text.

mod aliases;
mod convert;
mod names;
mod notes;
mod outline;
mod print;
mod references;
mod types;

pub(super) use outline::outline;
pub(super) use print::{Member, Style, print};
pub(super) use types::{TypeId, Types};

use crate::tool::ToolSpec;

/// What the two types of a tool are called where they need a name.
const ARGUMENTS: &str = "Args";
const RESULT: &str = "Result";

/// The types of a tool's arguments and result.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub(super) input: Converted,
    pub(super) output: Converted,
}

/// What became of one schema.
#[derive(Clone, Copy)]
pub(super) struct Converted {
    pub(super) ty: TypeId,
    /// The size of the schema as compact JSON, less the definitions that it does not use.
    pub(super) schema_bytes: usize,
}

impl Signature {
    pub(super) fn new(types: &mut Types, spec: &ToolSpec) -> Self {
        let output = spec.output_schema.as_ref().unwrap_or(&serde_json::Value::Bool(true));
        Self {
            input: convert::convert(types, &spec.input_schema, &spec.name, ARGUMENTS),
            output: convert::convert(types, output, &spec.name, RESULT),
        }
    }
}
