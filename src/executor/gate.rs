//! Keeps a session's exclusive calls apart from its other calls, whichever batch or run made them.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    sync::lock,
    tool::{Access, Tool},
};

/// The number of permits. An exclusive call takes them all, and any other call takes one.
const WHOLE: u32 = 1 << 24;

pub(super) type Pass = OwnedSemaphorePermit;

/// Read-write locks over a session's calls, which admit them in the order in which they come. Each MCP server has a
/// lock of its own, so that a slow call to one does not stall another run's calls to another.
pub(crate) struct Gate {
    host: Arc<Semaphore>,
    servers: Mutex<HashMap<String, Arc<Semaphore>>>,
    writes: AtomicU64,
}

fn new_lock() -> Arc<Semaphore> {
    Arc::new(Semaphore::new(WHOLE as usize))
}

impl Gate {
    pub(crate) fn new() -> Self {
        Self { host: new_lock(), servers: Mutex::default(), writes: AtomicU64::new(0) }
    }

    /// Takes the lock for a call with this access. If the lock is not free, the error is a future that waits for it.
    pub(super) fn enter(&self, tool: &Tool, access: Access) -> Result<Pass, BoxFuture<'static, Option<Pass>>> {
        let server = tool.spec().toolset.as_ref().filter(|_| tool.name().starts_with("mcp__"));
        let server = server.map(|name| lock(&self.servers).entry(name.clone()).or_insert_with(new_lock).clone());
        let (room, share) =
            (server.as_ref().unwrap_or(&self.host), if access == Access::Exclusive { WHOLE } else { 1 });
        let wait = |_| room.clone().acquire_many_owned(share).map(Result::ok).boxed();
        room.clone().try_acquire_many_owned(share).map_err(wait)
    }

    pub(crate) fn set_writes(&self, writes: u64) {
        self.writes.store(writes, Relaxed);
    }

    pub(crate) fn count_write(&self) {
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
