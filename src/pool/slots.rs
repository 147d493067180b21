//! Decides how many runs may hold a worker at once.

use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::failure::{ErrorKind, Failure};

/// How deeply sub-agents may nest.
const DEPTHS: usize = 8;
/// For each run that may be active, this many may wait for an approver. Beyond that a waiting run keeps its slot.
const PARKED_PER_RUN: usize = 4;
/// The descriptors that are left for the rest of the host, and those set aside for each run and its client.
const DESCRIPTORS: (u64, u64) = (64, 4);

/// Each depth of nesting has its own slots, so a run never waits for a slot that the run which started it holds.
pub(super) struct Slots {
    depths: [Depth; DEPTHS],
    runs: usize,
}

#[derive(Clone)]
struct Depth {
    active: Arc<Semaphore>,
    parked: Arc<Semaphore>,
}

impl Slots {
    pub(super) fn new(runs: usize) -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let affordable = descriptors.saturating_sub(DESCRIPTORS.0) / DESCRIPTORS.1;
        let runs = affordable.clamp(1, runs as u64) as usize;
        let depth =
            |_| Depth { active: Semaphore::new(runs).into(), parked: Semaphore::new(runs * PARKED_PER_RUN).into() };
        Self { depths: std::array::from_fn(depth), runs }
    }

    /// Waits for a slot at `depth`, and before that for one of `session`'s, if the session has its own limit.
    pub(super) async fn take(&self, depth: usize, session: Option<Arc<Semaphore>>) -> Result<Slot, Failure> {
        let too_deep =
            || Failure::new(ErrorKind::Limit, format!("sub-agents are nested more than {} deep", DEPTHS - 1));
        let depth = self.depths.get(depth).ok_or_else(too_deep)?.clone();
        let mut slot = Slot { depth, session, held: (None, None), is_parked: false };
        slot.held =
            slot.acquire().await.ok_or_else(|| Failure::new(ErrorKind::Aborted, "the runtime has been shut down"))?;
        Ok(slot)
    }

    pub(super) fn active(&self) -> usize {
        self.depths.iter().map(|depth| self.runs - depth.active.available_permits()).sum()
    }

    /// Waits for the runs that are under way or queued, and refuses later ones. The outer runs go first, since they
    /// may still start inner ones.
    pub(super) async fn close(&self) {
        for Depth { active, parked } in &self.depths {
            for (slots, count) in [(active, self.runs), (parked, self.runs * PARKED_PER_RUN)] {
                let _all = slots.acquire_many(count as u32).await;
                slots.close();
            }
        }
    }
}

type Permits = (Option<OwnedSemaphorePermit>, Option<OwnedSemaphorePermit>);

/// One run's right to a worker.
pub(crate) struct Slot {
    depth: Depth,
    session: Option<Arc<Semaphore>>,
    /// The permits of the pool and of the session.
    held: Permits,
    is_parked: bool,
}

impl Slot {
    /// Lets another run take this one's place while it waits for a person.
    pub(crate) fn park(&mut self) {
        if !self.is_parked
            && let Ok(parked) = self.depth.parked.clone().try_acquire_owned()
        {
            (self.held, self.is_parked) = ((Some(parked), None), true);
        }
    }

    /// Queues for a place again. During a shutdown the run goes on without one.
    pub(crate) async fn unpark(&mut self) {
        if let Some(held) = self.acquire().await {
            self.held = held;
        }
        self.is_parked = false;
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.is_parked
    }

    async fn acquire(&self) -> Option<Permits> {
        let of_session = match &self.session {
            Some(session) => session.clone().acquire_owned().await.ok(),
            None => None,
        };
        Some((Some(self.depth.active.clone().acquire_owned().await.ok()?), of_session))
    }
}
