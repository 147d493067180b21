//! Server-sent events whose data is JSON.

use std::mem::take;

use serde_json::{Value, json};

use crate::provider::reply::ReplyError;

#[derive(Default)]
pub(super) struct Decoder {
    /// The line that has not ended yet.
    line: Vec<u8>,
    /// Whether the last byte was a CR, in which case a following LF is part of the same line ending.
    after_cr: bool,
    /// The data of the event that has not ended yet, and whether that event is named `error`.
    data: Vec<u8>,
    is_error: bool,
    has_data: bool,
    /// The lines that came before any data. They are the whole body if the server did not stream.
    preamble: Vec<u8>,
}

/// What is left when the body ends.
pub(super) enum Rest {
    Nothing,
    /// A whole event that lacks only the empty line after it.
    Event(Value),
    /// The body was plain JSON. Servers send that for an error, and some ignore the request to stream.
    Body(Value),
}

impl Decoder {
    /// The events that `bytes` complete.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Vec<Result<Value, ReplyError>> {
        let mut events = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.after_cr => {}
                b'\n' | b'\r' if self.line.is_empty() => events.extend(self.end_event()),
                b'\n' | b'\r' => self.end_line(),
                _ => self.line.push(byte),
            }
            self.after_cr = byte == b'\r';
        }
        events
    }

    pub(super) fn finish(mut self) -> Rest {
        self.end_line();
        let rest = if self.has_data {
            self.end_event().and_then(Result::ok).map(Rest::Event)
        } else {
            serde_json::from_slice(&self.preamble).ok().map(Rest::Body)
        };
        rest.unwrap_or(Rest::Nothing)
    }

    fn end_line(&mut self) {
        let line = take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.has_data = true;
            self.data.extend(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        } else if !self.has_data {
            self.preamble.extend(line);
        }
    }

    fn end_event(&mut self) -> Option<Result<Value, ReplyError>> {
        let (data, is_error) = (take(&mut self.data), take(&mut self.is_error));
        let data = data.trim_ascii();
        let parsed = serde_json::from_slice::<Value>(data);
        if is_error {
            let error = parsed.unwrap_or_else(|_| String::from_utf8_lossy(data).into());
            return Some(Ok(if error["error"].is_null() { json!({ "error": error }) } else { error }));
        }
        let is_event = !data.is_empty() && data != b"[DONE]";
        is_event.then(|| parsed.map_err(|error| ReplyError::Malformed(format!("an event is not JSON: {error}"))))
    }
}
