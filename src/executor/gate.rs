//! Keeps a session's exclusive calls apart from all its other calls, whichever batch or run made them.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::tool::Access;

/// What an exclusive call takes; any other takes one.
const WHOLE: u32 = 1 << 24;

pub(super) type Pass = OwnedSemaphorePermit;

/// First come, first served.
#[derive(Clone)]
pub(crate) struct Gate {
    room: Arc<Semaphore>,
    writes: Arc<AtomicU64>,
}

impl Gate {
    pub(crate) fn new() -> Self {
        Self { room: Arc::new(Semaphore::new(WHOLE as usize)), writes: Arc::default() }
    }

    /// A pass at once, or else the wait for one.
    pub(super) fn enter(&self, access: Access) -> Result<Pass, BoxFuture<'static, Option<Pass>>> {
        if access.may_write() {
            self.writes.fetch_add(1, Relaxed);
        }
        let share = if access == Access::Exclusive { WHOLE } else { 1 };
        let wait = |_| self.room.clone().acquire_many_owned(share).map(Result::ok).boxed();
        self.room.clone().try_acquire_many_owned(share).map_err(wait)
    }

    /// How many calls that may change something have come to the gate.
    pub(crate) fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }
}
