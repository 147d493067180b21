//! Lines of a header and a body.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::protocol::{FromHost, Id, ToHost};
use crate::{
    json::Json,
    sources::mcp::surrogates,
    text::clip,
    tool::{ErrorCode, ToolError},
};

/// A line from the host.
pub(super) enum Incoming {
    Message(FromHost, Json),
    InvalidRequest(Id, String),
    InvalidReply(Id, ToolError),
}

/// The part of a header that is needed to report a fault in the rest.
#[derive(Deserialize)]
struct Address {
    r#type: String,
    id: Id,
}

/// Decodes a line without its line ending. An error means that the connection cannot go on.
pub(super) fn decode(line: Vec<u8>) -> Result<Incoming, String> {
    let mut line = String::from_utf8(line).map_err(|_| "a message is not UTF-8")?;
    let header = line.split_once('\t').map_or(&*line, |(header, _)| header);
    let message = serde_json::from_str(header).or_else(|_| {
        let mut header = header.as_bytes().to_vec();
        surrogates::replace_lone(&mut header);
        serde_json::from_slice(&header)
    });
    let message = match message {
        Ok(message) => message,
        Err(error) => {
            let Ok(Address { r#type, id }) = serde_json::from_str(header) else {
                return Err(format!("not a message ({error}): {:?}", clip(header, 200)));
            };
            let problem = format!("invalid message: {error}");
            return Ok(match &*r#type {
                "return" | "throw" | "wait" | "allow" | "deny" | "ask" | "later" => {
                    Incoming::InvalidReply(id, ToolError::new(problem).outcome_unknown())
                }
                _ => Incoming::InvalidRequest(id, problem),
            });
        }
    };
    // The body stays in the line's own allocation, since it may be large.
    line.drain(..line.len().min(header.len() + 1));
    match (RawValue::from_string(if line.is_empty() { "null".into() } else { line }), message) {
        (Ok(body), message) => Ok(Incoming::Message(message, body.into())),
        (Err(error), FromHost::Return { id, .. } | FromHost::Wait { id, .. }) => {
            let problem = format!("the result is not JSON, which has no NaN or Infinity: {error}");
            Ok(Incoming::InvalidReply(id, ToolError::with_code(ErrorCode::InvalidOutput, problem)))
        }
        (Err(error), _) => Err(format!("a body is not JSON: {error}")),
    }
}

/// Appends one line to `out`. `body` is JSON text.
pub(super) fn encode(out: &mut Vec<u8>, header: &ToHost, body: Option<&str>) {
    serde_json::to_writer(&mut *out, header).expect("a header always serialises");
    if let Some(body) = body {
        out.push(b'\t');
        let start = out.len();
        out.extend_from_slice(body.as_bytes());
        // In JSON, a line break can only be white space between tokens.
        memchr::memchr2_iter(b'\n', b'\r', body.as_bytes()).for_each(|place| out[start + place] = b' ');
    }
    out.push(b'\n');
}
