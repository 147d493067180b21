//! The records that reach storage before a write starts, so that another process can tell what a dead one did.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use tokio_util::sync::CancellationToken;

use super::{
    claim,
    records::{WRITE_AHEAD, to_json},
    recovery::DirectWrite,
    shared::Shared,
};
use crate::{
    executor::CallResult,
    session::error::SessionError,
    storage::{Change, Write},
    sync::lock,
    tool::CallKey,
};

/// The write-ahead records of one batch or run. A record's key is `running/<batch or run>/<call's key>/<number>`. The
/// records of a program, joined, are its journal. Those of a direct call are one [`DirectWrite`] each.
#[derive(Clone)]
pub(crate) struct WriteAhead(Arc<Inner>);

struct Inner {
    session: Arc<Shared>,
    prefix: String,
    dropped: CancellationToken,
    records: AtomicU64,
    /// A write of the host's own that must precede the first write to a tool. `None` once it has been applied.
    marker: Mutex<Option<Arc<Write>>>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

impl WriteAhead {
    pub(crate) fn new(session: Arc<Shared>, id: u128, marker: Option<Arc<Write>>) -> Self {
        Self(Arc::new(Inner {
            session,
            prefix: format!("{WRITE_AHEAD}{id:032x}/"),
            dropped: CancellationToken::new(),
            records: AtomicU64::new(0),
            marker: marker.into(),
        }))
    }

    /// Adds to the journal of the program with this key. The text reaches storage with the session's next save.
    pub(crate) fn append(&self, call: CallKey, text: String) {
        let key = format!("{}{call}/{:010}", self.0.prefix, self.0.records.fetch_add(1, Relaxed));
        self.push(Change::Put(key, text));
    }

    /// Records that a direct call is about to write, or, with its result, that it has.
    pub(crate) fn note_direct(&self, call: CallKey, spelt: String, result: Option<CallResult>) {
        self.append(call, to_json(&DirectWrite { call: spelt, result }) + "\n");
    }

    /// Waits until everything so far is safe in storage. If it fails, the write must not start.
    pub(crate) async fn save(&self) -> Result<(), SessionError> {
        let marker = lock(&self.0.marker).clone();
        if let (Some(marker), Some(binding)) = (marker, &self.0.session.binding) {
            claim::retry(binding, || binding.storage.write(&marker)).await?;
            *lock(&self.0.marker) = None;
        }
        claim::save_before_write(&self.0.session).await
    }

    /// Drops the records, once the session's contents tell all that they did.
    pub(crate) fn clear(&self) {
        if self.0.records.load(Relaxed) > 0 {
            self.push(Change::Remove(self.0.prefix.clone()));
        }
    }

    /// The start of the records' keys.
    pub(crate) fn prefix(&self) -> &str {
        &self.0.prefix
    }

    /// Fires when every clone is gone, so that no further record can come.
    pub(crate) fn dropped(&self) -> CancellationToken {
        self.0.dropped.clone()
    }

    fn push(&self, change: Change) {
        if let Some(binding) = &self.0.session.binding {
            lock(&binding.outbox).changes.push(change);
        }
    }
}
