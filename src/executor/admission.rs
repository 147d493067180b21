//! Finds a call's tool, validates its arguments and decides its access.

use std::{
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock},
};

use regex::Regex;
use serde_json::Value;

use super::{
    call::{Arguments, CallResult, ToolCall},
    hooks::{Request, Validated},
    pipeline::{Caller, Pipeline},
};
use crate::{
    text::{byte_size, clip, member, nearest},
    tool::{CallStatus, ErrorCode, RUN_CODE, Tool, ToolError},
};

pub(super) fn admit(pipeline: &Pipeline, call: ToolCall, is_reused: bool) -> Result<Request, Box<CallResult>> {
    let ToolCall { id, name, arguments, raw, key, .. } = call;
    let validated = catch_unwind(AssertUnwindSafe(|| validate(pipeline, &name, arguments)))
        .unwrap_or_else(|_| Err(invalid_arguments(&name, "the validator panicked, so the call was not made")));
    match validated {
        Ok((tool, arguments, notes)) => {
            let (access, parent, origin) =
                (tool.classify(&arguments), pipeline.parent().cloned(), pipeline.origin.clone());
            let (reason, queued) = (None, None);
            Ok(Request(Arc::new(Validated {
                id,
                key,
                parent,
                tool,
                arguments,
                access,
                raw,
                is_reused,
                notes,
                origin,
                reason,
                queued,
            })))
        }
        Err(error) => Err(Box::new(CallResult::new(id, name, CallStatus::NotStarted, Err(error)))),
    }
}

fn validate(
    pipeline: &Pipeline,
    name: &str,
    arguments: Arguments,
) -> Result<(Arc<Tool>, Value, Vec<String>), ToolError> {
    let tool = pipeline.find(name).ok_or_else(|| unknown_tool(pipeline, name))?;
    let arguments = match arguments {
        Arguments::Value(value) => Ok(value),
        Arguments::Text(text) => {
            parse_arguments(&text, pipeline.value_bytes).map_err(|problem| invalid_arguments(name, problem))
        }
    };
    if matches!(pipeline.caller, Caller::Model) && !pipeline.is_reserved(&tool) && !pipeline.scope.is_direct(name) {
        return Err(only_from_a_program(name, arguments.ok()));
    }
    let mut arguments = arguments?;
    let notes = tool.prepare_arguments(&mut arguments).map_err(|violations| invalid_arguments(name, violations))?;
    Ok((tool, arguments, notes))
}

/// Parses a call's arguments. Blank text means `{}`.
pub(crate) fn parse_arguments(text: &str, max_bytes: usize) -> Result<Value, String> {
    if text.len() > max_bytes {
        return Err(format!("they are larger than {}", byte_size(max_bytes)));
    }
    if text.trim().is_empty() {
        return Ok(Value::Object(serde_json::Map::new()));
    }
    let value = serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}"))?;
    match has_huge_number(&value).then(|| rounded_integer(text)).flatten() {
        Some(digits) => Err(format!("{} does not fit in 64 bits, and would be rounded", clip(digits, 60))),
        None => Ok(value),
    }
}

fn has_huge_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().is_some_and(|it| it.abs() >= i64::MAX as f64),
        Value::Array(items) => items.iter().any(has_huge_number),
        Value::Object(fields) => fields.values().any(has_huge_number),
        _ => false,
    }
}

/// The first integer in `json` that is parsed as a float which has other digits.
fn rounded_integer(json: &str) -> Option<&str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).expect("a valid pattern"));
    let is_integer = |token: &&str| token.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    let is_kept = |token: &str| {
        token.parse::<u64>().is_ok()
            || token.parse::<i64>().is_ok()
            || token.parse::<f64>().is_ok_and(|it| it.to_string() == token)
    };
    TOKEN.find_iter(json).map(|token| token.as_str()).filter(is_integer).find(|token| !is_kept(token))
}

pub(crate) fn invalid_arguments(tool: &str, violations: impl Display) -> ToolError {
    ToolError::with_code(ErrorCode::InvalidArgs, format!("invalid arguments for {tool}: {violations}"))
}

/// The error for an unknown tool. It suggests only visible tools, so that a hidden tool stays hidden.
pub(crate) fn unknown_tool(pipeline: &Pipeline, name: &str) -> ToolError {
    let catalog = pipeline.scope.catalog();
    let visible = catalog.tools().iter().chain(&pipeline.reserved).map(|tool| tool.name());
    let absent_toolset = catalog.toolsets().iter().find_map(|toolset| {
        let reason = toolset.unavailable.as_ref().filter(|_| name.contains(&format!("__{}__", toolset.name)))?;
        Some(format!(" {} is unavailable: {}", toolset.name, clip(reason, 400)))
    });
    let advice = if name == RUN_CODE && pipeline.parent().is_some() {
        " A program cannot call run_code.".to_owned()
    } else {
        absent_toolset.or_else(|| Some(format!(" Did you mean {}?", nearest(name, visible)?))).unwrap_or_default()
    };
    ToolError::with_code(ErrorCode::UnknownTool, format!("no tool is named {:?}.{advice}", clip(name, 100)))
}

fn only_from_a_program(name: &str, arguments: Option<Value>) -> ToolError {
    let arguments = arguments.map(|value| value.to_string()).filter(|text| text.len() <= 2000);
    let program =
        format!("return await tools{}({})", member(name), arguments.as_deref().unwrap_or("{ /* arguments */ }"));
    ToolError::with_code(
        ErrorCode::UnknownTool,
        format!("{name} can only be called from a program. Send this to run_code: {program}"),
    )
}
