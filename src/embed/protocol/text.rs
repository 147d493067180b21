//! JSON inside a JSON string.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::json::Json;

/// A value of the user's inside a header. As a string, it passes through a host's JSON parser with its numbers intact.
#[derive(Clone, Debug)]
pub(crate) struct JsonText(pub(crate) Json);

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let invalid = |error| D::Error::custom(format!("a value is not JSON, which has no NaN or Infinity: {error}"));
        String::deserialize(deserializer)?.parse().map(Self).map_err(invalid)
    }
}

impl JsonSchema for JsonText {
    fn schema_name() -> Cow<'static, str> {
        "JsonText".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({ "type": "string", "description": "A string that holds one JSON value." })
    }
}
