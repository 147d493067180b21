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
    error::{CallStatus, Need, ToolError},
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
    raw: bool,
    cancel: CancellationToken,
    context: Option<Arc<dyn Any + Send + Sync>>,
    extras: Mutex<Extras>,
}

/// What a tool's body produces besides its result.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) images: Vec<Image>,
    pub(crate) notes: Vec<String>,
    /// Set if the call is to be left pending.
    pub(crate) need: Option<Need>,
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
        raw: bool,
        cancel: CancellationToken,
        context: Option<Arc<dyn Any + Send + Sync>>,
    ) -> Self {
        Self(Arc::new(State { id, raw, cancel, context, extras: Mutex::default() }))
    }

    /// The model's id for the call; inside a program, the step's id, a slash and a number.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Fires when the call is cancelled or times out. The tool then has [`Limits::grace`](crate::Limits::grace) to return.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.0.cancel
    }

    /// The session's context, if it has one of this type.
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.0.context.as_ref()?.downcast_ref()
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

    pub(crate) fn leave_pending(&self, need: Need) {
        lock(&self.0.extras).need = Some(need);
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
