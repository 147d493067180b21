//! Finds the sessions that this process has in memory, and keeps the recently used ones there.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Weak},
};

use super::stored::Shared;

/// The bounds on stored sessions that are kept without a handle, which saves loading them again.
const RECENT: (usize, usize) = (4096, 48 << 20);

#[derive(Default)]
pub(super) struct Sessions {
    by_id: HashMap<Arc<str>, Weak<Shared>>,
    /// The size of `by_id` at which its ended sessions are next removed.
    sweep_at: usize,
    /// A session with its size, for each of the latest batches and runs.
    recent: VecDeque<(Arc<Shared>, usize)>,
    recent_bytes: usize,
}

impl Sessions {
    pub(super) fn open(&mut self, id: Arc<str>, new: impl FnOnce(Arc<str>) -> Shared) -> Arc<Shared> {
        if self.by_id.len() >= self.sweep_at {
            self.by_id.retain(|_, session| session.strong_count() > 0);
            self.sweep_at = (self.by_id.len() * 2).max(64);
        }
        let entry = self.by_id.entry(id.clone()).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let session = Arc::new(new(id));
            *entry = Arc::downgrade(&session);
            session
        })
    }

    pub(super) fn note_use(&mut self, session: Arc<Shared>, bytes: usize) {
        self.recent.push_back((session, bytes));
        self.recent_bytes += bytes;
        while self.recent.len() > RECENT.0 || self.recent_bytes > RECENT.1 {
            self.recent_bytes -= self.recent.pop_front().map_or(0, |(_, bytes)| bytes);
        }
    }
}
