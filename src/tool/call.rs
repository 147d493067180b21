//! What a tool's body knows about the call that it serves.

use std::{
    any::Any,
    fmt,
    sync::{Arc, Mutex},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    access::Access,
    answer::{Answer, Wait},
    error::{CallStatus, ErrorCode, Need, ToolError},
    key::CallKey,
};
use crate::{json::Json, sync::lock};

/// An image for the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// The image's MIME type, such as `image/png`.
    pub mime_type: String,
    /// The bytes, in base64.
    pub data: String,
}

impl Image {
    /// Makes an image from raw bytes, encoding them as base64.
    pub fn new(mime_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self { mime_type: mime_type.into(), data: STANDARD.encode(bytes) }
    }
}

/// The call that a tool's body is serving.
#[derive(Clone)]
pub struct Call(Arc<State>);

struct State {
    id: String,
    key: CallKey,
    raw: bool,
    cancel: CancellationToken,
    origin: Arc<Origin>,
    answer: Option<(Json, Answer)>,
    extras: Mutex<Extras>,
}

/// Where the calls of one batch or run come from.
pub(crate) struct Origin {
    pub(crate) session: Arc<str>,
    pub(crate) context: Option<Arc<dyn Any + Send + Sync>>,
    /// How many tool calls the batch or run is nested in. It is above 0 for a sub-agent.
    pub(crate) depth: usize,
}

/// What a tool's body produces besides its result.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) images: Vec<Image>,
    pub(crate) notes: Vec<String>,
    /// Set if the call is to be left pending.
    pub(crate) wait: Option<Wait>,
}

/// What an earlier run got for a call, to give again in place of running it.
#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) access: Access,
    pub(crate) status: CallStatus,
    pub(crate) result: Result<Json, ToolError>,
    pub(crate) images: Vec<Image>,
}

impl Call {
    pub(crate) fn new(
        id: String,
        key: CallKey,
        raw: bool,
        cancel: CancellationToken,
        origin: Arc<Origin>,
        answer: Option<(Json, Answer)>,
    ) -> Self {
        Self(Arc::new(State { id, key, raw, cancel, origin, answer, extras: Mutex::default() }))
    }

    /// The model's id for the call; inside a program, the step's id, a slash and a number.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The id of the session that makes the call.
    pub fn session_id(&self) -> &str {
        &self.0.origin.session
    }

    /// A UUID that no other call has, in any session. It stays the same when the call is made again by a continued or
    /// a resumed run, so a service that is given it can tell a repeat from a new request.
    pub fn idempotency_key(&self) -> String {
        self.0.key.to_string()
    }

    /// Fires when the call is cancelled or times out. The tool then has [`Limits::grace`](crate::Limits::grace) to return.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.0.cancel
    }

    /// The session's context, if it has one of this type.
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.0.origin.context.as_ref()?.downcast_ref()
    }

    /// Shows an image to the model along with the result.
    pub fn attach(&self, image: Image) {
        lock(&self.0.extras).images.push(image);
    }

    /// Whether the caller wants the whole reply of a wrapped service, as `tools.x.raw()` does. Such a result is not
    /// checked against the output schema.
    pub fn wants_raw(&self) -> bool {
        self.0.raw
    }

    /// Adds a line of advice for the model. A step shows each distinct note once, however many calls gave it.
    pub(crate) fn note(&self, note: String) {
        lock(&self.0.extras).notes.push(note);
    }

    /// Leaves the call pending for approval, as a sub-agent does when one of its own calls is. Return the error from
    /// the body. Once there is an answer, the body is called again, and finds `state` in [`answer`](Self::answer).
    pub fn wait(&self, reason: impl Into<String>, state: Json) -> ToolError {
        let (reason, state) = (Some(reason.into()), Some(state.to_string()));
        self.leave_pending(Wait { need: Need::Approval, reason, state, round: 1 });
        ToolError::with_code(ErrorCode::AbortedBeforeDispatch, "the call is waiting for an answer")
    }

    /// If the body has [waited](Self::wait): the state that it left, and the approval or denial that has come.
    pub fn answer(&self) -> Option<(&Json, &Answer)> {
        self.0.answer.as_ref().map(|(state, answer)| (state, answer))
    }

    pub(crate) fn leave_pending(&self, wait: Wait) {
        lock(&self.0.extras).wait = Some(wait);
    }

    pub(crate) fn key(&self) -> CallKey {
        self.0.key
    }

    /// The depth of nesting of what the tool's body starts.
    pub(crate) fn depth(&self) -> usize {
        self.0.origin.depth + 1
    }

    pub(crate) fn take_extras(&self) -> Extras {
        std::mem::take(&mut lock(&self.0.extras))
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("id", &self.0.id).finish_non_exhaustive()
    }
}
