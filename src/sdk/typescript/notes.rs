//! The comment for a schema: its description, and the keywords that no type can express.

use serde_json::{Map, Value};

use crate::{
    sdk::prose::{literal, tidy, words},
    text::fold,
};

type Schema = Map<String, Value>;

/// In the order in which they are shown.
const KEYWORDS: &[&str] = &[
    "deprecated",
    "readOnly",
    "writeOnly",
    "default",
    "format",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "contentEncoding",
    "contentMediaType",
    "minItems",
    "maxItems",
    "uniqueItems",
    "contains",
    "minContains",
    "maxContains",
    "unevaluatedItems",
    "minProperties",
    "maxProperties",
    "propertyNames",
    "unevaluatedProperties",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "not",
    "if",
    "then",
    "else",
    "example",
    "examples",
];

/// `name` is the key of the schema, which generators repeat as its title. Without one the title is not shown.
pub(super) fn note(schema: &Schema, name: Option<&str>) -> String {
    let text = |key: &str| schema.get(key)?.as_str();
    let is_news = |title: &&str| name.is_some_and(|name| fold(name) != fold(&words(title).collect::<String>()));
    let description = text("description").or(text("title").filter(is_news)).map(tidy).unwrap_or_default();
    let rank = |key: &str| KEYWORDS.iter().position(|keyword| *keyword == key);
    let mut constraints: Vec<_> =
        schema.iter().filter_map(|(key, value)| Some((rank(key)?, constraint(schema, key, value)?))).collect();
    constraints.sort();
    let constraints = constraints.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(", ");
    match (description.is_empty(), constraints.is_empty()) {
        (_, true) => description,
        (true, _) => constraints,
        _ => format!("{description} ({constraints})"),
    }
}

fn constraint(schema: &Schema, keyword: &str, value: &Value) -> Option<String> {
    // Draft 4 makes a bound exclusive with a flag beside it.
    let bound = |flag: &str, exclusive: &str, inclusive: &str| {
        let is_exclusive = keyword == flag || schema.get(flag) == Some(&Value::Bool(true));
        format!("{}{value}", if is_exclusive { exclusive } else { inclusive })
    };
    Some(match (keyword, value) {
        _ if says_nothing(schema, keyword, value) => return None,
        ("minimum" | "exclusiveMinimum", Value::Number(_)) => bound("exclusiveMinimum", ">", ">="),
        ("maximum" | "exclusiveMaximum", Value::Number(_)) => bound("exclusiveMaximum", "<", "<="),
        ("deprecated" | "readOnly" | "writeOnly" | "uniqueItems", _) => keyword.to_owned(),
        ("format", Value::String(format)) => format!("format {}", tidy(format)),
        ("pattern", Value::String(pattern)) if tidy(pattern) == *pattern => format!("pattern /{pattern}/"),
        _ => format!("{keyword} {}", literal(value)),
    })
}

/// Whether a keyword is vacuous, repeats the type, or only describes how a generator's language stores a number.
fn says_nothing(schema: &Schema, keyword: &str, value: &Value) -> bool {
    const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
    match keyword {
        "default" => value.is_null(),
        "format" => value.as_str().is_some_and(|format| {
            matches!(format.trim_end_matches(|c: char| c.is_ascii_digit()), "int" | "uint" | "float" | "double")
        }),
        "minimum" if is_unsigned(schema) => true,
        "minimum" | "maximum" => value.as_f64().is_some_and(|bound| bound.abs() == MAX_SAFE_INTEGER),
        "exclusiveMinimum" | "exclusiveMaximum" | "unevaluatedProperties" => value.is_boolean(),
        "deprecated" | "readOnly" | "writeOnly" | "uniqueItems" => value != true,
        "minLength" | "minProperties" | "minItems" if value == 0 => true,
        "minItems" | "maxItems" => tuple_items(schema).is_some_and(|items| value == items.len()),
        "propertyNames" => value.as_object().is_some_and(|names| names.keys().all(|key| key == "type")),
        _ => false,
    }
}

/// Whether the schema is that of an unsigned integer type, which is shown as `uint`.
pub(super) fn is_unsigned(schema: &Schema) -> bool {
    schema.get("format").and_then(Value::as_str).is_some_and(|format| format.starts_with("uint"))
        && schema.get("minimum").and_then(Value::as_f64) == Some(0.0)
}

/// The schemas of a tuple's items, in the new spelling or the old.
pub(super) fn tuple_items(schema: &Schema) -> Option<&Vec<Value>> {
    ["prefixItems", "items"].iter().find_map(|key| schema.get(*key)?.as_array())
}
