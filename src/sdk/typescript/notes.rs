//! The comment for a schema: its description, and the keywords that no type can express.

use serde_json::Value;

use crate::{
    schema::Node,
    sdk::prose::{literal, tidy, words},
    text::fold,
};

/// The keywords that a schema's comment shows, in the order in which it shows them.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "deprecated", "readOnly", "writeOnly", "default", "format",
    "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf",
    "minLength", "maxLength", "pattern", "contentEncoding", "contentMediaType",
    "minItems", "maxItems", "uniqueItems", "contains", "minContains", "maxContains", "unevaluatedItems",
    "minProperties", "maxProperties", "propertyNames", "unevaluatedProperties",
    "dependentRequired", "dependentSchemas", "dependencies", "not", "if", "then", "else", "example", "examples",
];

/// The comment for `schema`. Its `title` stands in for a missing description, unless the title only repeats the
/// property's `name`, as generated titles do, or `name` is `None`.
pub(super) fn note(node: &Node, schema: &Value, name: Option<&str>) -> String {
    let text = |key: &str| schema.get(key)?.as_str();
    let is_news = |title: &&str| name.is_some_and(|name| fold(name) != fold(&words(title).collect::<String>()));
    let description = text("description").or(text("title").filter(is_news)).map(tidy).unwrap_or_default();
    let rank = |key: &str| KEYWORDS.iter().position(|keyword| *keyword == key);
    let keywords = schema.as_object().into_iter().flatten();
    let mut constraints: Vec<_> =
        keywords.filter_map(|(key, value)| Some((rank(key)?, constraint(node, key, value)?))).collect();
    constraints.sort();
    let constraints = constraints.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(", ");
    match (description.is_empty(), constraints.is_empty()) {
        (_, true) => description,
        (true, _) => constraints,
        _ => format!("{description} ({constraints})"),
    }
}

fn constraint(node: &Node, keyword: &str, value: &Value) -> Option<String> {
    let bound = |inclusive: &str, sign: &str| {
        format!("{sign}{}{value}", if keyword == inclusive && node.rule(inclusive).is_some() { "=" } else { "" })
    };
    Some(match (keyword, value) {
        _ if says_nothing(node, keyword, value) => return None,
        ("minimum" | "exclusiveMinimum", Value::Number(_)) => bound("minimum", ">"),
        ("maximum" | "exclusiveMaximum", Value::Number(_)) => bound("maximum", "<"),
        ("deprecated" | "readOnly" | "writeOnly" | "uniqueItems", _) => keyword.to_owned(),
        ("format", Value::String(format)) => format!("format {}", tidy(format)),
        ("pattern", Value::String(pattern)) if tidy(pattern) == *pattern => format!("pattern /{pattern}/"),
        _ => format!("{keyword} {}", literal(value)),
    })
}

/// Whether a keyword is vacuous, repeats the type, or only describes how a generator's language stores a number.
fn says_nothing(node: &Node, keyword: &str, value: &Value) -> bool {
    const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
    match keyword {
        "default" => value.is_null(),
        "format" => value.as_str().is_some_and(|format| {
            matches!(format.trim_end_matches(|c: char| c.is_ascii_digit()), "int" | "uint" | "float" | "double")
        }),
        "minimum" if is_unsigned(node) => true,
        "minimum" | "maximum" => value.as_f64().is_some_and(|bound| bound.abs() == MAX_SAFE_INTEGER),
        "exclusiveMinimum" | "exclusiveMaximum" | "unevaluatedProperties" => value.is_boolean(),
        "deprecated" | "readOnly" | "writeOnly" | "uniqueItems" => value != true,
        "minLength" | "minProperties" | "minItems" if value == 0 => true,
        "minItems" | "maxItems" => !node.prefix.is_empty() && value == node.prefix.len(),
        "propertyNames" => value.as_object().is_some_and(|names| names.keys().all(|key| key == "type")),
        _ => false,
    }
}

/// Whether the schema is that of an unsigned integer type, which is shown as `uint`.
pub(super) fn is_unsigned(node: &Node) -> bool {
    node.format.as_ref().and_then(|format| format.operand.as_str()).is_some_and(|format| format.starts_with("uint"))
        && node.rule("minimum").and_then(Value::as_f64) == Some(0.0)
}
