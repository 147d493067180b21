//! Keeps a session's exclusive calls apart from all its other calls, whichever batch or run made them.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::tool::Access;

/// The number of permits. An exclusive call takes them all, and any other call takes one.
const WHOLE: u32 = 1 << 24;

pub(super) type Pass = OwnedSemaphorePermit;

/// A read-write lock over a session's calls, which admits them in the order in which they come.
#[derive(Clone)]
pub(crate) struct Gate {
    room: Arc<Semaphore>,
    writes: Arc<AtomicU64>,
}

impl Gate {
    pub(crate) fn new() -> Self {
        Self { room: Arc::new(Semaphore::new(WHOLE as usize)), writes: Arc::default() }
    }

    /// Takes the lock for a call with this access. If the lock is not free, the error is a future that waits for it.
    pub(super) fn enter(&self, access: Access) -> Result<Pass, BoxFuture<'static, Option<Pass>>> {
        let share = if access == Access::Exclusive { WHOLE } else { 1 };
        let wait = |_| self.room.clone().acquire_many_owned(share).map(Result::ok).boxed();
        self.room.clone().try_acquire_many_owned(share).map_err(wait)
    }

    pub(super) fn count_write(&self) {
        self.writes.fetch_add(1, Relaxed);
    }

    pub(super) fn uncount_write(&self) {
        self.writes.fetch_sub(1, Relaxed);
    }

    /// How many writes the session has started, leaving out those that reported failure.
    pub(crate) fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }
}
