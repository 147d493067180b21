//! Assembles a streamed response into the body that the same request gets without streaming.

mod anthropic;
mod chat;
mod merge;
mod responses;
mod sse;

use std::fmt;

use serde_json::Value;

use super::{
    adapter::{Adapter, Api},
    reply::{Reply, ReplyError},
};

/// The part of assembling that differs between APIs.
trait Accumulator: Send + Sync {
    /// Adds an event that is not an error. Returns the text for the user that it holds.
    fn add<'a>(&mut self, event: &'a Value) -> Result<&'a str, ReplyError>;

    /// The response's body, or `None` if the API's mark of a finished response has not come.
    fn finish(self: Box<Self>) -> Option<Value>;
}

/// A reply that is arriving in answer to [`Adapter::stream_request`].
///
/// Text is handed out as it comes, and calls only by [`finish`](Self::finish). A stream that is cut or that reports an
/// error therefore gives no call at all, and its request can safely be sent again.
pub struct ReplyStream<'a> {
    adapter: &'a Adapter,
    decoder: sse::Decoder,
    /// After an error this holds the error, so that a caller who ignores it still gets no reply.
    accumulator: Result<Box<dyn Accumulator>, ReplyError>,
}

impl<'a> ReplyStream<'a> {
    /// An empty stream, for the API and the tools of `adapter`.
    pub fn new(adapter: &'a Adapter) -> Self {
        let accumulator: Box<dyn Accumulator> = match adapter.api() {
            Api::Chat => Box::<chat::Completion>::default(),
            Api::Responses => Box::<responses::Response>::default(),
            Api::Anthropic => Box::<anthropic::Message>::default(),
        };
        Self { adapter, decoder: sse::Decoder::default(), accumulator: Ok(accumulator) }
    }

    /// Adds the next bytes of the response's body, which may be split anywhere. Returns the new text for the user.
    pub fn push(&mut self, bytes: &[u8]) -> Result<String, ReplyError> {
        self.accumulator.as_ref().map_err(Clone::clone)?;
        let mut text = String::new();
        for event in self.decoder.push(bytes) {
            let event = event.inspect_err(|error| self.accumulator = Err(error.clone()))?;
            text += self.push_event(&event)?;
        }
        Ok(text)
    }

    /// Like [`push`](Self::push), for a client that parses the server-sent events itself. `event` is the JSON of one
    /// event's `data`.
    pub fn push_event<'e>(&mut self, event: &'e Value) -> Result<&'e str, ReplyError> {
        let accumulator = self.accumulator.as_mut().map_err(|error| error.clone())?;
        let added = ReplyError::reported_in(event).map_or_else(|| accumulator.add(event), Err);
        added.inspect_err(|error| self.accumulator = Err(error.clone()))
    }

    /// The reply, once the body has ended. Fails with [`ReplyError::Unfinished`] if the stream was cut.
    pub fn finish(mut self) -> Result<Reply, ReplyError> {
        match std::mem::take(&mut self.decoder).finish() {
            sse::Rest::Nothing => {}
            sse::Rest::Event(event) => _ = self.push_event(&event)?,
            sse::Rest::Body(body) => return self.accumulator.and_then(|_| self.adapter.reply(&body)),
        }
        self.adapter.reply(&self.accumulator?.finish().ok_or(ReplyError::Unfinished)?)
    }
}

impl fmt::Debug for ReplyStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyStream").field("api", &self.adapter.api()).finish_non_exhaustive()
    }
}
