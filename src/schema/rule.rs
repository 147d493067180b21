//! Keywords that test a value without applying a subschema: bounds, patterns and uniqueness.

use std::sync::{Arc, OnceLock};

use jsonschema::{
    Draft, PatternCache, PatternOptions, Retrieve, ValidationOptions,
    json::{Json, SerdeJson},
};
use serde_json::{Value, json};

use crate::text::{clip, count};

/// The options for compiling every schema. The `regex` engine never backtracks, so no pattern can hang a check.
/// `format`, `contentEncoding` and `contentMediaType` are not enforced in any draft.
pub(super) fn options<F: Json>() -> ValidationOptions<'static, Arc<dyn Retrieve>, F> {
    let encodings = ["base16", "base32", "base32hex", "base64", "base64url"];
    encodings
        .into_iter()
        .fold(jsonschema::options_for(), ValidationOptions::without_content_encoding_support)
        .with_draft(Draft::Draft202012)
        .with_pattern_options(PatternOptions::regex())
        .should_validate_formats(false)
        .without_content_media_type_support("application/json")
        .offline()
}

/// One keyword with its value.
pub(crate) struct Rule {
    pub(crate) keyword: &'static str,
    pub(crate) operand: Value,
    compiled: OnceLock<Option<Box<jsonschema::Validator>>>,
}

impl Rule {
    pub(super) const BOUNDS: &[&str] = &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
    pub(super) const SIZES: &[&str] =
        &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];

    pub(super) fn new(keyword: &'static str, operand: Value) -> Self {
        Self { keyword, operand, compiled: OnceLock::new() }
    }

    /// Compiles the rule once, and returns whether that worked. A pattern that needs backtracking does not compile.
    pub(super) fn compile(&self, cache: &PatternCache) -> bool {
        let options = || options::<SerdeJson>().with_pattern_cache(cache.clone()).should_validate_formats(true);
        let ignore = |_: &_| tracing::warn!("ignoring {} in a schema", clip(&self.schema().to_string(), 100));
        self.compiled.get_or_init(|| options().build(&self.schema()).inspect_err(ignore).ok().map(Box::new)).is_some()
    }

    /// The rule as a schema of its own.
    pub(super) fn schema(&self) -> Value {
        let pattern = self.operand.as_str().filter(|_| self.keyword == "pattern");
        pattern.and_then(without_lookaheads).unwrap_or_else(|| json!({ self.keyword: self.operand }))
    }

    pub(super) fn accepts(&self, value: &Value) -> bool {
        if self.compiled.get().is_none() {
            self.compile(&PatternCache::new());
        }
        self.compiled.get().and_then(Option::as_ref).is_none_or(|compiled| compiled.is_valid(value))
    }

    /// What the rule requires, worded to follow "expected" in an error message.
    pub(super) fn expectation(&self) -> String {
        let operand = &self.operand;
        let size = |noun| {
            let side = if self.keyword.starts_with("min") { "least" } else { "most" };
            format!("at {side} {}", count(operand.as_u64().unwrap_or_default() as usize, noun))
        };
        match self.keyword {
            "minimum" => format!(">= {operand}"),
            "maximum" => format!("<= {operand}"),
            "exclusiveMinimum" => format!("> {operand}"),
            "exclusiveMaximum" => format!("< {operand}"),
            "multipleOf" => format!("a multiple of {operand}"),
            "minLength" | "maxLength" => size("character"),
            "minItems" | "maxItems" => size("item"),
            "minProperties" | "maxProperties" => size("key"),
            "pattern" => {
                format!("a match of /{}/", clip(operand.as_str().unwrap_or_default(), 200).replace('\n', "\\n"))
            }
            "format" => format!("in format {}", clip(&operand.to_string(), 60)),
            _ => "unique items".into(),
        }
    }
}

/// Rewrites leading lookaheads, which the `regex` engine lacks: `^(?=a)(?!b)c` becomes three plain patterns.
fn without_lookaheads(pattern: &str) -> Option<Value> {
    let mut rest = pattern.strip_prefix('^')?;
    let mut parts = Vec::new();
    while rest.starts_with("(?=") || rest.starts_with("(?!") {
        let (end, _) = outermost(rest).find(|&(_, c)| c == ')')?;
        let test = json!({ "type": "string", "pattern": format!("^(?:{})", &rest[3..end]) });
        parts.push(if rest.starts_with("(?!") { json!({ "not": test }) } else { test });
        rest = &rest[end + 1..];
    }
    if parts.is_empty() || rest.starts_with(['*', '+', '?', '{']) || outermost(rest).any(|(_, c)| c == '|') {
        return None;
    }
    parts.push(json!({ "pattern": format!("^{rest}") }));
    Some(json!({ "if": { "type": "string" }, "then": { "allOf": parts } }))
}

/// The characters of `pattern` that are not escaped and lie in no class or group, with each outer group's `)`.
fn outermost(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut in_class, mut escaped) = (0, false, false);
    pattern.char_indices().filter(move |&(_, c)| {
        if std::mem::take(&mut escaped) {
            return false;
        }
        match c {
            '\\' => escaped = true,
            '[' | ']' => in_class = c == '[',
            '(' if !in_class => depth += 1,
            ')' if !in_class => depth -= 1,
            _ => {}
        }
        depth == 0 && !in_class
    })
}
