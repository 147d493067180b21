//! The server-sent events that answer one HTTP request, read through `wire` and handed on to rmcp.

use std::io;

use futures_util::{Stream, StreamExt};
use rmcp::{
    model::{RequestId, ServerJsonRpcMessage},
    transport::{common::client_side_sse::BoxedSseResponse, streamable_http_client::SseError},
};
use sse_stream::{Sse, SseByteStream};

use super::wire::{self, Expected};

/// rmcp's event, which is of an older `sse_stream` that it does not export.
type Event = <BoxedSseResponse as Stream>::Item;

pub(super) fn read(response: reqwest::Response, id: RequestId, expected: Expected, limit: usize) -> BoxedSseResponse {
    let mut line_bytes = 0;
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        line_bytes = memchr::memrchr(b'\n', &chunk).map_or(line_bytes + chunk.len(), |end| chunk.len() - end);
        if line_bytes > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { io::Result::Ok(chunk) }
    });
    let reread = move |event: Result<Sse, sse_stream::Error>| match event {
        Ok(mut event) => {
            let message = event.data.take().and_then(|data| wire::read_response(data.into_bytes(), &id, expected));
            relay(event, message)
        }
        Err(error) if is_too_long(&error) => {
            relay(Sse::default(), Some(wire::failure(id.clone(), &wire::too_long(limit))))
        }
        Err(error) => Err(SseError::Body(error.into())),
    };
    SseByteStream::new(chunks).map(reread).boxed()
}

fn relay(event: Sse, message: Option<ServerJsonRpcMessage>) -> Event {
    Event::Ok(Default::default()).map(|mut relayed| {
        (relayed.event, relayed.id, relayed.retry) = (event.event, event.id, event.retry);
        relayed.data = message.and_then(|message| serde_json::to_string(&message).ok());
        relayed
    })
}

fn is_too_long(error: &sse_stream::Error) -> bool {
    let sse_stream::Error::Body(cause) = error else { return false };
    cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::FileTooLarge)
}
