//! Keeps one user or one client from taking every slot of the runtime.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many programs may wait for a share. Each holds its source in memory.
const MOST_QUEUED: usize = 1024;

/// How many programs someone may run at once. Further ones queue, up to a limit.
pub(super) struct Share {
    runs: usize,
    running: Arc<Semaphore>,
    admitted: Arc<Semaphore>,
}

/// A place in the queue of a [`Share`], and then one of its slots. Dropping it frees both.
pub(super) struct Place {
    running: Arc<Semaphore>,
    _admitted: OwnedSemaphorePermit,
    slot: Option<OwnedSemaphorePermit>,
}

impl Share {
    /// A share of `runs` slots, with a queue that is long enough for `queues` clients.
    pub(super) fn new(runs: usize, queues: usize) -> Self {
        let runs = runs.clamp(1, Semaphore::MAX_PERMITS / 2);
        let (running, admitted) = (Semaphore::new(runs), Semaphore::new(runs + queues * MOST_QUEUED));
        Self { runs, running: running.into(), admitted: admitted.into() }
    }

    pub(super) fn runs(&self) -> usize {
        self.runs
    }

    /// Gives `None` if the queue is full.
    pub(super) fn join(&self) -> Option<Place> {
        let admitted = self.admitted.clone().try_acquire_owned().ok()?;
        Some(Place { running: self.running.clone(), _admitted: admitted, slot: None })
    }
}

impl Place {
    pub(super) async fn wait_for_turn(&mut self) {
        self.slot = self.running.clone().acquire_owned().await.ok();
    }
}
