//! Keywords that test a value without applying a subschema: bounds, patterns and uniqueness.

use std::sync::{Arc, OnceLock};

use jsonschema::{
    Draft, PatternCache, PatternOptions, Retrieve, ValidationOptions,
    json::{Json, SerdeJson},
};
use serde_json::{Value, json};

use crate::text::{clip, count};

/// How every schema is compiled. The `regex` engine never backtracks, so no pattern can hang a check.
pub(super) fn options<F: Json>() -> ValidationOptions<'static, Arc<dyn Retrieve>, F> {
    jsonschema::options_for().with_draft(Draft::Draft202012).with_pattern_options(PatternOptions::regex()).offline()
}

/// One keyword with its value.
pub(super) struct Rule {
    pub(super) keyword: &'static str,
    pub(super) operand: Value,
    compiled: OnceLock<Option<jsonschema::Validator>>,
}

impl Rule {
    pub(super) const BOUNDS: [&str; 5] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
    pub(super) const SIZES: [&str; 6] =
        ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];

    pub(super) fn new(keyword: &'static str, operand: Value) -> Self {
        Self { keyword, operand, compiled: OnceLock::new() }
    }

    /// A `pattern`, if it can be matched in linear time.
    pub(super) fn pattern(pattern: &str, cache: &PatternCache) -> Option<Self> {
        let rule = Self::new("pattern", pattern.into());
        let compiled = options::<SerdeJson>().with_pattern_cache(cache.clone()).build(&rule.schema()).ok()?;
        Some(Self { compiled: Some(compiled).into(), ..rule })
    }

    /// The rule as a schema of its own.
    pub(super) fn schema(&self) -> Value {
        self.operand.as_str().and_then(without_lookaheads).unwrap_or_else(|| json!({ self.keyword: self.operand }))
    }

    pub(super) fn accepts(&self, value: &Value) -> bool {
        let compiled = self.compiled.get_or_init(|| options::<SerdeJson>().build(&self.schema()).ok());
        compiled.as_ref().is_none_or(|compiled| compiled.is_valid(value))
    }

    /// What the rule asks for, to follow "expected".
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
            _ => "unique items".into(),
        }
    }
}

/// `^(?=a)(?!b)c`, the usual use of lookaheads, as a schema with three plain patterns.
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
