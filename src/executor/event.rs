//! The step log: a bounded stream of what happens.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::tool::CallStatus;

/// How far a listener may fall behind before events are dropped.
const BACKLOG_BYTES: usize = 32 << 20;

/// Something that happened. Arguments and results are left out; an after-hook sees those.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event {
    /// A program starts.
    StepStart {
        /// The id of the session.
        session: String,
        /// When it happened, in milliseconds since 1970.
        unix_ms: u64,
        /// The id of the `run_code` call, or one that the session made up.
        id: String,
    },
    /// A program has ended, and so have its calls.
    StepEnd {
        /// The id of the session.
        session: String,
        /// When it happened, in milliseconds since 1970.
        unix_ms: u64,
        /// The id of the step.
        id: String,
        /// Whether it succeeded.
        ok: bool,
        /// Whether it waits for answers that come later. It has then neither succeeded nor failed.
        suspended: bool,
        /// The time since the step started.
        elapsed: Duration,
    },
    /// A tool's body starts.
    CallStart {
        /// The id of the session.
        session: String,
        /// When it happened, in milliseconds since 1970.
        unix_ms: u64,
        /// The id of the call.
        id: String,
        /// The id of the step, if a program made the call.
        parent: Option<String>,
        /// The tool's name.
        tool: String,
    },
    /// A call has its result. If the tool's body never ran, no `CallStart` came before this event.
    CallEnd {
        /// The id of the session.
        session: String,
        /// When it happened, in milliseconds since 1970.
        unix_ms: u64,
        /// The id of the call.
        id: String,
        /// The id of the step, if a program made the call.
        parent: Option<String>,
        /// The name that was called.
        tool: String,
        /// What became of the call.
        status: CallStatus,
        /// The time since the call started.
        elapsed: Duration,
    },
    /// A program printed something.
    Console {
        /// The id of the session.
        session: String,
        /// When it happened, in milliseconds since 1970.
        unix_ms: u64,
        /// The id of the step.
        step: String,
        /// The text, without a final newline.
        text: String,
    },
    /// The listener fell behind, and missed events here.
    Dropped {
        /// How many events were dropped.
        count: usize,
    },
}

impl Event {
    fn weight(&self) -> usize {
        const TYPICAL_IDS: usize = 96;
        let text = match self {
            Self::Console { text, .. } | Self::CallStart { tool: text, .. } | Self::CallEnd { tool: text, .. } => {
                text.len()
            }
            _ => 0,
        };
        size_of::<Self>() + TYPICAL_IDS + text
    }
}

/// Makes a stream of events. Sending never waits: a slow listener loses events, and is told so.
pub fn event_channel() -> (EventSender, Events) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let backlog = Arc::<Backlog>::default();
    (EventSender { sender, backlog: backlog.clone() }, Events { receiver, backlog })
}

#[derive(Debug, Default)]
struct Backlog {
    bytes: AtomicUsize,
    dropped: AtomicUsize,
}

impl Backlog {
    fn take_gap(&self) -> Option<Event> {
        let count = self.dropped.swap(0, Relaxed);
        (count > 0).then_some(Event::Dropped { count })
    }
}

/// The end of an [`event_channel`] that a runtime or a single step is given.
#[derive(Clone, Debug)]
pub struct EventSender {
    sender: mpsc::UnboundedSender<Event>,
    backlog: Arc<Backlog>,
}

impl EventSender {
    pub(crate) fn send(&self, event: Event) {
        if self.backlog.bytes.load(Relaxed) > BACKLOG_BYTES {
            self.backlog.dropped.fetch_add(1, Relaxed);
            return;
        }
        for event in self.backlog.take_gap().into_iter().chain([event]) {
            self.backlog.bytes.fetch_add(event.weight(), Relaxed);
            // Sending fails only if the listener was dropped.
            let _ = self.sender.send(event);
        }
    }
}

/// The end of an [`event_channel`] that the host reads. It is also a `Stream`.
#[derive(Debug)]
pub struct Events {
    receiver: mpsc::UnboundedReceiver<Event>,
    backlog: Arc<Backlog>,
}

impl Events {
    /// The next event, or `None` once every sender is gone.
    pub async fn next(&mut self) -> Option<Event> {
        futures_util::StreamExt::next(self).await
    }
}

impl futures_util::Stream for Events {
    type Item = Event;

    fn poll_next(mut self: std::pin::Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Event>> {
        let Some(event) = ready!(self.receiver.poll_recv(cx)) else { return Poll::Ready(self.backlog.take_gap()) };
        self.backlog.bytes.fetch_sub(event.weight(), Relaxed);
        Poll::Ready(Some(event))
    }
}
