//! Keeps one user or one client from taking every slot of the runtime.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

/// How many programs may wait for a share. Each holds its source in memory.
const MOST_QUEUED: usize = 1024;
/// For each slot, this many programs may wait for the user without one. Each holds a worker, so further ones keep theirs.
const PARKED_PER_SLOT: usize = 4;

/// How many programs someone may run at once. Further ones queue, up to a limit.
#[derive(Clone)]
pub(super) struct Share {
    runs: usize,
    running: Arc<Semaphore>,
    parked: Arc<Semaphore>,
    admitted: Arc<Semaphore>,
}

impl Share {
    /// A share of `runs` slots, with a queue that is long enough for `queues` clients.
    pub(super) fn new(runs: usize, queues: usize) -> Self {
        let runs = runs.clamp(1, u32::MAX as usize);
        let sizes = [runs, runs * PARKED_PER_SLOT, runs + queues * MOST_QUEUED];
        let [running, parked, admitted] = sizes.map(|size| Arc::new(Semaphore::new(size)));
        Self { runs, running, parked, admitted }
    }

    pub(super) fn runs(&self) -> usize {
        self.runs
    }
}

/// One program's places in the shares that it counts against.
#[derive(Default)]
pub(super) struct Places(Mutex<Vec<Place>>);

struct Place {
    share: Share,
    _admitted: OwnedSemaphorePermit,
    /// A slot, or leave to wait for the user without one.
    permit: Option<OwnedSemaphorePermit>,
    has_slot: bool,
}

impl Places {
    /// Joins the queue of each share. Gives `false` if one of them is full.
    pub(super) async fn join(&self, shares: [&Share; 2]) -> bool {
        let join = |share: &Share| {
            let admitted = share.admitted.clone().try_acquire_owned().ok()?;
            Some(Place { share: share.clone(), _admitted: admitted, permit: None, has_slot: false })
        };
        let Some(places) = shares.into_iter().map(join).collect() else { return false };
        *self.0.lock().await = places;
        true
    }

    pub(super) async fn wait_for_slots(&self) {
        for place in self.0.lock().await.iter_mut().filter(|place| !place.has_slot) {
            (place.permit, place.has_slot) = (place.share.running.clone().acquire_owned().await.ok(), true);
        }
    }

    /// Gives up the slots while the program waits for the user. It gives up all or none, since a program that kept a
    /// later slot and waited for an earlier one could deadlock with another.
    pub(super) async fn park(&self) {
        let mut places = self.0.lock().await;
        let permits = places.iter().map(|place| place.share.parked.clone().try_acquire_owned().ok());
        let permits: Option<Vec<_>> = permits.collect();
        for (place, permit) in places.iter_mut().zip(permits.unwrap_or_default()) {
            (place.permit, place.has_slot) = (Some(permit), false);
        }
    }

    pub(super) async fn leave(&self) {
        self.0.lock().await.clear();
    }
}
