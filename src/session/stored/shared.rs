//! What all handles of one session in this process share.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, AtomicUsize},
    },
    time::Duration,
};

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::records::Saved;
use crate::{
    executor::Gate,
    history::Draft,
    ids,
    session::{contents::Contents, store::Changes},
    storage::{Change, Storage, Write},
    sync::lock,
};

pub(crate) struct Shared {
    pub(crate) id: Arc<str>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) is_resuming: AtomicBool,
    /// The session's own limit on runs at once, if a handle has set one.
    pub(crate) runs: OnceLock<Arc<Semaphore>>,
    contents: Mutex<Contents>,
    /// `None` if the session lives only in its handles.
    pub(super) binding: Option<Box<Binding>>,
}

/// What ties a session to storage.
pub(super) struct Binding {
    pub(super) storage: Arc<dyn Storage>,
    /// The name under which this copy of the session claims it.
    pub(super) holder: String,
    pub(super) claim_duration: Duration,
    /// Locked during each use of storage, so that saves keep their order.
    pub(super) link: tokio::sync::Mutex<Link>,
    pub(super) outbox: Mutex<Outbox>,
    /// How many dropped batches and runs have yet to be accounted for. No new one starts meanwhile.
    pub(super) abandoned: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Link {
    /// How many batches and runs rely on the claim.
    pub(super) users: usize,
    /// What storage holds, or `None` if the session must be loaded before it is used.
    pub(super) saved: Option<Saved>,
    /// Changes that storage has not acknowledged.
    pub(super) unsent: Write,
    pub(super) renewal: Option<AbortOnDropHandle<()>>,
}

/// What the next save takes along, besides the changes to the session's contents.
#[derive(Default)]
pub(super) struct Outbox {
    pub(super) changes: Vec<Change>,
    pub(super) history: Vec<(String, String)>,
    /// The history entries of the batches and runs that are under way, by their ids.
    pub(super) drafts: HashMap<u128, Draft>,
    /// Values from `import_store` that must survive loading the session.
    pub(super) imports: Vec<Changes>,
}

impl Shared {
    pub(crate) fn new(id: Arc<str>, storage: Option<Arc<dyn Storage>>, claim_duration: Duration) -> Self {
        let bind = |storage| {
            let (holder, (link, outbox, abandoned)) = (format!("{:032x}", ids::random()), Default::default());
            Box::new(Binding { storage, holder, claim_duration, link, outbox, abandoned })
        };
        let (is_resuming, runs, contents) = Default::default();
        Self { id, gate: Arc::new(Gate::new()), is_resuming, runs, contents, binding: storage.map(bind) }
    }

    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        lock(&self.contents)
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.binding.is_some()
    }

    /// Applies `changes` again if the session is loaded before they have been saved.
    pub(crate) fn keep_import(&self, changes: Changes) {
        self.binding.iter().for_each(|binding| lock(&binding.outbox).imports.push(changes.clone()));
    }
}
