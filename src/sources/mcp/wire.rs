//! Parses a server's messages before rmcp sees them. rmcp would drop a bad reply, fail a whole list over one malformed
//! tool, and parse every result into a JSON tree.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::bytes::Regex;
use rmcp::ServiceError;
use rmcp::model::{
    ClientRequest, CustomResult, ErrorCode, ErrorData, ListToolsResult, MetaObject, RequestId, ServerJsonRpcMessage,
    ServerResult, Tool,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json, value::RawValue};

use super::surrogates;
use crate::text::{byte_size, clip, count};

/// The code of the error that replaces a reply which could not be read. It lies outside the ranges that MCP uses.
pub(super) const UNREADABLE: ErrorCode = ErrorCode(-1_970_171_489);

/// The key in a listed tool's `_meta` that says it must be called as a task. rmcp's type has no field for that.
const REQUIRES_TASK: &str = "requiresTask";

/// The kind of result that a request asks for.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    /// The result of a tool or a custom request, which passes through rmcp as one string of JSON text: see [`result_text`].
    ToolResult,
    ToolList,
    Other,
}

impl Expected {
    pub(super) fn of(request: &ClientRequest) -> Self {
        match request {
            ClientRequest::CallToolRequest(_) | ClientRequest::CustomRequest(_) => Self::ToolResult,
            ClientRequest::ListToolsRequest(_) => Self::ToolList,
            _ => Self::Other,
        }
    }
}

pub(super) enum Incoming<'a> {
    Noise,
    /// A request or a notification.
    Unprompted(Box<ServerJsonRpcMessage>),
    Reply(Option<RequestId>, RpcReply<'a>),
}

pub(super) enum RpcReply<'a> {
    Result(&'a RawValue),
    Error(ErrorData),
    Unreadable(String),
}

impl RpcReply<'_> {
    pub(super) fn into_message(self, id: RequestId, expected: Expected) -> ServerJsonRpcMessage {
        let result = match (self, expected) {
            (Self::Error(error), _) => return ServerJsonRpcMessage::error(error, Some(id)),
            (Self::Unreadable(reason), _) => return failure(id, &reason),
            (Self::Result(text), Expected::ToolResult) => {
                Ok(ServerResult::CustomResult(CustomResult(text.get().into())))
            }
            (Self::Result(text), Expected::ToolList) => tool_list(text).map(ServerResult::ListToolsResult),
            (Self::Result(text), Expected::Other) => serde_json::from_str(text.get()),
        };
        match result {
            Ok(result) => ServerJsonRpcMessage::response(result, id),
            Err(error) => failure(id, &malformed(&error)),
        }
    }

    /// For a reply without an id: the reason to fail a waiting request of this kind, or `None` if it can keep waiting.
    pub(super) fn lost(&self, expected: Expected) -> Option<String> {
        match self {
            Self::Unreadable(reason) => Some(reason.clone()),
            Self::Error(error) if error.code == ErrorCode::PARSE_ERROR => {
                Some(format!("the server could not parse a request: {}", error.message))
            }
            // Only tool calls fail on this error. Some servers send it in reply to `initialized` and still work.
            Self::Error(error)
                if error.code == ErrorCode::INVALID_REQUEST && matches!(expected, Expected::ToolResult) =>
            {
                Some(format!("the server found a request invalid: {}", error.message))
            }
            Self::Result(_) | Self::Error(_) => None,
        }
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(rename = "jsonrpc")]
    version: Option<IgnoredAny>,
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

/// Whether an object without `jsonrpc` is still a reply. A line of a JSON log differs by having other keys too.
fn is_bare_reply(bytes: &[u8]) -> bool {
    serde_json::from_slice::<BTreeMap<&str, IgnoredAny>>(bytes).is_ok_and(|fields| {
        fields.len() > 1
            && fields.contains_key("id")
            && fields.keys().all(|key| ["id", "result", "error"].contains(key))
    })
}

/// Reads one line, event or body.
pub(super) fn read(bytes: &mut [u8]) -> Incoming<'_> {
    surrogates::replace_lone(bytes);
    let bytes = &*bytes;
    let parse_from = |start| serde_json::from_slice(&bytes[start..]).map(|envelope| (start, envelope));
    let parsed =
        parse_from(0).or_else(|error| after_noise(bytes).and_then(|start| parse_from(start).ok()).ok_or(error));
    let (start, Envelope { version, id, method, result, error }) = match parsed {
        Ok(parsed) => parsed,
        Err(error) if error.is_data() => return Incoming::Noise,
        Err(error) => {
            return match unreadable(bytes, malformed(&error)) {
                Incoming::Noise => unreadable_after_noise(bytes).unwrap_or(Incoming::Noise),
                reply => reply,
            };
        }
    };
    if version.is_none() && (start > 0 || !is_bare_reply(bytes)) {
        return Incoming::Noise;
    }
    let reply = match (method, error, result) {
        // A request that follows other text on its line is the server logging what it received.
        (Some(_), ..) if start > 0 && id.is_some() => return Incoming::Noise,
        (Some(_), ..) => return serde_json::from_slice(&bytes[start..]).map_or(Incoming::Noise, Incoming::Unprompted),
        (None, Some(error), _) => RpcReply::Error(ErrorData::deserialize(&error).unwrap_or_else(|_| {
            let code = ErrorCode::deserialize(&error["code"]).unwrap_or(ErrorCode::INTERNAL_ERROR);
            ErrorData::new(code, error.to_string(), None)
        })),
        (None, None, Some(result)) => RpcReply::Result(result),
        (None, None, None) if id.is_none() => return Incoming::Noise,
        (None, None, None) => RpcReply::Unreadable("the reply has neither a result nor an error".to_owned()),
    };
    Incoming::Reply(id.map(as_sent), reply)
}

/// Where a message starts on a line that begins with other text, such as a byte order mark or a log without a newline.
fn after_noise(bytes: &[u8]) -> Option<usize> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\{\s*"(?:jsonrpc|id|result|error|method)""#));
    OPENING.find(bytes).map(|opening| opening.start()).filter(|&start| start > 0)
}

/// Finds a malformed reply after other text. It must end the line and have an id, or it may be only a quote in a log.
fn unreadable_after_noise(bytes: &[u8]) -> Option<Incoming<'static>> {
    let rest = Some(bytes[after_noise(bytes)?..].trim_ascii_end()).filter(|rest| rest.ends_with(b"}"))?;
    let error = IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(rest)).err()?;
    Some(unreadable(rest, malformed(&error))).filter(|reply| matches!(reply, Incoming::Reply(Some(_), _)))
}

/// Reads a message in the HTTP response to the request `id`. Any reply there is the reply to that request.
pub(super) fn read_response(mut bytes: Vec<u8>, id: &RequestId, expected: Expected) -> Option<ServerJsonRpcMessage> {
    match read(&mut bytes) {
        Incoming::Noise => None,
        Incoming::Unprompted(message) => Some(*message),
        Incoming::Reply(_, reply) => Some(reply.into_message(id.clone(), expected)),
    }
}

/// Request ids are numbers, but some servers return them as strings.
fn as_sent(id: RequestId) -> RequestId {
    id.to_string().parse().map_or(id, RequestId::Number)
}

/// Uses the start and end of text that cannot be parsed to decide whether it was a reply, and to which request.
pub(super) fn unreadable(bytes: &[u8], reason: String) -> Incoming<'static> {
    const VERSION: &str = r#""jsonrpc"\s*:\s*"2\.0""#;
    const ID: &str = r#""id"\s*:\s*"?([0-9]+)"?"#;
    const UNUSED: &str = r#""(?:result|error)"\s*:\s*null"#;
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r#"^\s*\{{\s*(?:(?:{VERSION}|{ID}|{UNUSED})\s*,\s*)*"(?:result|error)"\s*:\s*\{{"#))
    });
    static END: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?:{VERSION}\s*,\s*{ID}|\}}\s*,\s*{ID}(?:\s*,\s*{VERSION})?)\s*\}}\s*$")));

    let Some(start) = START.captures(bytes) else { return Incoming::Noise };
    let digits = start.get(1).or_else(|| END.captures(bytes)?.iter().skip(1).flatten().next());
    let id = digits.and_then(|digits| str::from_utf8(digits.as_bytes()).ok()?.parse().ok());
    Incoming::Reply(id.map(RequestId::Number), RpcReply::Unreadable(reason))
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("a valid pattern")
}

pub(super) fn failure(id: RequestId, reason: &str) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::new(UNREADABLE, reason.to_owned(), None), Some(id))
}

pub(super) fn unreadable_reply(reason: &str) -> ServiceError {
    ServiceError::McpError(ErrorData::new(UNREADABLE, reason.to_owned(), None))
}

pub(super) fn too_long(limit: usize) -> String {
    format!("the reply is longer than {}", byte_size(limit))
}

pub(super) fn malformed(error: &serde_json::Error) -> String {
    format!("the reply cannot be parsed: {}", clip(&error.to_string(), 200))
}

/// The JSON text of a tool's result. rmcp parses a result from a resumed HTTP stream, so that one is serialised again.
pub(super) fn result_text(result: ServerResult) -> String {
    match result {
        ServerResult::CustomResult(CustomResult(Value::String(text))) => text,
        parsed => json!(parsed).to_string(),
    }
}

fn tool_list(text: &RawValue) -> serde_json::Result<ListToolsResult> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page<'a> {
        #[serde(borrow)]
        tools: Vec<&'a RawValue>,
        next_cursor: Option<String>,
    }
    let page: Page = serde_json::from_str(text.get())?;
    let mut list = ListToolsResult::with_all_items(
        page.tools.iter().filter_map(|entry| tool(serde_json::from_str(entry.get()).ok()?)).collect(),
    );
    if list.tools.len() < page.tools.len() {
        let skipped = count(page.tools.len() - list.tools.len(), "MCP tool");
        tracing::warn!("skipped {skipped} listed without a name or nested too deeply");
    }
    list.next_cursor = page.next_cursor;
    Ok(list)
}

/// Reads one entry of a tool list, leaving out the fields that are malformed.
pub(super) fn tool(mut entry: Value) -> Option<Tool> {
    /// The deepest nesting of an entry. It leaves room for the JSON-RPC message
    /// around it within serde_json's 128 levels.
    const DEEPEST: usize = 120;
    if depth(&entry) > DEEPEST {
        return None;
    }
    let name = entry.get("name")?.as_str().filter(|name| !name.is_empty())?.to_owned();
    let description = ["description", "title"].iter().find_map(|key| entry[key].as_str()).unwrap_or("").to_owned();
    let requires_task = entry["execution"]["taskSupport"] == "required";
    let mut object = |key| if let Value::Object(fields) = entry[key].take() { Some(fields) } else { None };
    let input = object("inputSchema").unwrap_or_else(|| Map::from_iter([("type".into(), "object".into())]));
    let mut tool = Tool::new(name, description, input);
    tool.output_schema = object("outputSchema").map(Into::into);
    tool.annotations = object("annotations").and_then(|fields| serde_json::from_value(fields.into()).ok());
    tool.meta = requires_task.then(|| MetaObject(Map::from_iter([(REQUIRES_TASK.into(), true.into())])));
    Some(tool)
}

pub(super) fn requires_task(tool: &Tool) -> bool {
    tool.meta.as_ref().is_some_and(|meta| meta.0.contains_key(REQUIRES_TASK))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
