//! Validation of arguments and results against JSON Schema.

use std::sync::OnceLock;

use serde_json::Value;

use crate::{Json, literal::Literal};

/// Checks values against one schema, which it compiles on first use. Each error is text for a model.
#[derive(Default)]
pub(crate) struct Validator(OnceLock<Option<jsonschema::Validator>>);

impl Validator {
    pub(crate) fn check_arguments(&self, schema: &Value, arguments: &Value) -> Result<(), String> {
        let compiled = self.0.get_or_init(|| jsonschema::validator_for(schema).ok());
        let Some(Err(error)) = compiled.as_ref().map(|compiled| compiled.validate(arguments)) else { return Ok(()) };
        Err(format!("{}: {error}", error.instance_path()))
    }

    /// Fails only if every value that `arguments` could become would fail.
    pub(crate) fn check_literal(&self, schema: &Value, arguments: &Literal) -> Result<(), String> {
        match arguments {
            Literal::Scalar(value) => self.check_arguments(schema, value),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_result(&self, schema: &Value, result: &Json) -> Result<(), String> {
        self.check_arguments(schema, &result.parse().map_err(|error| error.to_string())?)
    }
}
