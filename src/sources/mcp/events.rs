//! The server-sent events that answer one HTTP request, read through `wire` and handed on to rmcp.

use std::io;

use futures_util::{Stream, StreamExt};
use http_body_util::BodyExt;
use rmcp::{
    model::{RequestId, ServerJsonRpcMessage},
    transport::{common::client_side_sse::BoxedSseResponse, streamable_http_client::SseError},
};
use sse_stream::{Sse, SseByteStream};

use super::{
    failure::OLD_TRANSPORT,
    wire::{self, Expected},
};
use crate::http_client::Response;

/// rmcp's event type. It comes from an older `sse_stream` that rmcp does not export, so it cannot be named directly.
type Event = <BoxedSseResponse as Stream>::Item;

/// Passes events to rmcp unchanged. This is for a GET stream, which is not tied to a single request.
pub(super) fn read_unchanged(response: Response, limit: usize) -> BoxedSseResponse {
    parse(response, limit).map(|event| relay(event.map_err(|error| SseError::Body(error.into()))?)).boxed()
}

pub(super) fn read(response: Response, id: RequestId, expected: Expected, limit: usize) -> BoxedSseResponse {
    let reread = move |event: Result<Sse, sse_stream::Error>| match event {
        Ok(event) if is_endpoint(&event) => {
            relay(with_message(Sse::default(), Some(wire::failure(id.clone(), OLD_TRANSPORT))))
        }
        Ok(mut event) => {
            let message = event.data.take().and_then(|data| wire::read_response(data.into_bytes(), &id, expected));
            relay(with_message(event, message))
        }
        Err(error) if is_too_long(&error) => {
            relay(with_message(Sse::default(), Some(wire::failure(id.clone(), &wire::too_long(limit)))))
        }
        Err(error) => Err(SseError::Body(error.into())),
    };
    parse(response, limit).map(reread).boxed()
}

/// Whether the stream begins as one of the HTTP+SSE transport does, which streamable HTTP replaced.
pub(super) async fn is_of_old_transport(response: Response) -> bool {
    const LONGEST_FIRST_EVENT: usize = 1 << 16;
    let first = std::pin::pin!(parse(response, LONGEST_FIRST_EVENT)).next().await;
    first.is_some_and(|event| event.is_ok_and(|event| is_endpoint(&event)))
}

fn is_endpoint(event: &Sse) -> bool {
    event.event.as_deref() == Some("endpoint")
}

/// Parses a response as server-sent events. Fails once an event exceeds `limit` bytes, however many lines it has.
fn parse(response: Response, limit: usize) -> impl Stream<Item = Result<Sse, sse_stream::Error>> {
    let (mut event_bytes, mut previous) = (0, b'\n');
    SseByteStream::new(response.into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        for &byte in chunk.iter() {
            // An empty line ends an event. A line ends with CR, LF or both.
            let ends_event = matches!((previous, byte), (b'\n', b'\n' | b'\r') | (b'\r', b'\r'));
            (event_bytes, previous) = (if ends_event { 0 } else { event_bytes + 1 }, byte);
        }
        if event_bytes > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { io::Result::Ok(chunk) }
    }))
}

fn with_message(mut event: Sse, message: Option<ServerJsonRpcMessage>) -> Sse {
    event.data = message.and_then(|message| serde_json::to_string(&message).ok());
    event
}

fn relay(event: Sse) -> Event {
    Event::Ok(Default::default()).map(|mut relayed| {
        (relayed.event, relayed.id, relayed.retry, relayed.data) = (event.event, event.id, event.retry, event.data);
        relayed
    })
}

fn is_too_long(error: &sse_stream::Error) -> bool {
    let sse_stream::Error::Body(cause) = error else { return false };
    cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::FileTooLarge)
}
