//! Records in storage, through which the replicas of a gateway tell each other about a session or a run.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::{Stream, stream};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    sync::broadcast,
    time::{Instant, sleep, timeout},
};

use super::id::Id;
use crate::storage::{Change, Claim, Storage, StorageError, StorageFuture, Write};

/// How often a mailbox is read for what other replicas have written. A write by this replica is noticed at once.
pub(super) const POLL: Duration = Duration::from_millis(250);
/// The time for one call to storage, and for a request to wait until storage is back.
const TIME_FOR_STORAGE: Duration = Duration::from_secs(8);
/// How long a message is sent again, which is enough for a database to restart.
const TIME_TO_DELIVER: Duration = Duration::from_secs(60);
/// How long taking a record keeps others from taking one.
const TIME_TO_TAKE: Duration = Duration::from_secs(3);

/// All mailboxes of one storage.
pub(super) struct Mailboxes {
    storage: Arc<dyn Storage>,
    /// The id of each mailbox that this replica writes to.
    written: broadcast::Sender<Arc<str>>,
}

impl Mailboxes {
    pub(super) fn new(storage: Arc<dyn Storage>) -> Arc<Self> {
        Arc::new(Self { storage, written: broadcast::Sender::new(256) })
    }

    pub(super) fn open(self: &Arc<Self>, id: String) -> Mailbox {
        Mailbox { all: self.clone(), id: id.into() }
    }
}

#[derive(Clone)]
pub(super) struct Mailbox {
    all: Arc<Mailboxes>,
    id: Arc<str>,
}

/// What was read from a mailbox. Each value is JSON.
#[derive(Default)]
pub(super) struct Records(BTreeMap<String, String>);

impl Records {
    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(super) fn has_prefix(&self, prefix: &str) -> bool {
        self.0.keys().any(|key| key.starts_with(prefix))
    }

    pub(super) fn values<T: DeserializeOwned>(&self) -> Vec<T> {
        self.0.values().filter_map(|value| serde_json::from_str(value).ok()).collect()
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?).ok()
    }
}

pub(super) fn put(key: impl Into<String>, value: &impl Serialize) -> Change {
    Change::Put(key.into(), serde_json::to_string(value).expect("the gateway's records are JSON"))
}

pub(super) fn remove_all() -> Change {
    Change::Remove(String::new())
}

impl Mailbox {
    pub(super) async fn read(&self, prefix: &str) -> Result<Records, StorageError> {
        Ok(Records(in_time(self.all.storage.read(&self.id, prefix)).await?.into_iter().collect()))
    }

    /// Reads what a request cannot begin without. It keeps trying for as long as a database usually takes to restart.
    pub(super) async fn read_patiently(&self) -> Result<Records, StorageError> {
        retry(TIME_FOR_STORAGE, || self.read("")).await
    }

    /// Reads the records again and again: after each write by this replica, and at least once in every `period`.
    pub(super) fn watch(
        &self,
        prefix: &str,
        period: Duration,
    ) -> impl Stream<Item = Result<Records, StorageError>> + Send + Unpin + use<> {
        let state = (self.clone(), prefix.to_owned(), self.all.written.subscribe());
        Box::pin(stream::unfold(state, move |(mailbox, prefix, mut written)| async move {
            _ = timeout(period, async { while written.recv().await.is_ok_and(|id| id != mailbox.id) {} }).await;
            Some((mailbox.read(&prefix).await, (mailbox, prefix, written)))
        }))
    }

    /// A write to this mailbox that survives a power cut, and needs no claim.
    pub(super) fn draft(&self, changes: Vec<Change>) -> Write {
        Write { is_durable: true, ..Write::new(&*self.id, changes) }
    }

    /// Gives `false` if `write` depends on a claim that was lost.
    pub(super) async fn apply(&self, write: &Write) -> Result<bool, StorageError> {
        let is_applied = in_time(self.all.storage.write(write)).await?;
        _ = self.all.written.send(self.id.clone());
        Ok(is_applied)
    }

    pub(super) async fn write(&self, changes: Vec<Change>) -> Result<(), StorageError> {
        self.apply(&self.draft(changes)).await.map(drop)
    }

    /// Applies a write that nobody would send again, and keeps trying for a while if storage fails.
    pub(super) async fn deliver(&self, write: &Write) -> Result<(), StorageError> {
        retry(TIME_TO_DELIVER, || self.apply(write)).await.map(drop)
    }

    /// Removes the record `key`. Of all callers, on any replica, at most one gets `true`.
    pub(super) async fn take(&self, key: &str) -> Result<bool, StorageError> {
        let holder = Id::random().to_string();
        if !self.claim(&holder, TIME_TO_TAKE).await? {
            return Ok(false);
        }
        let is_there = self.read(key).await?.has(key);
        // The removal fails if anyone else has claimed the mailbox since, and so may have read the record too.
        let removal = self.draft(vec![Change::Remove(key.to_owned())]);
        Ok(self.apply(&Write { holder: Some(holder), claim_for: Some(Duration::ZERO), ..removal }).await? && is_there)
    }

    /// Whether `holder` now has the claim on this mailbox.
    pub(super) async fn claim(&self, holder: &str, duration: Duration) -> Result<bool, StorageError> {
        Ok(in_time(self.all.storage.claim(&self.id, holder, duration)).await? != Claim::Refused)
    }
}

async fn retry<T, F>(patience: Duration, attempt: impl Fn() -> F) -> Result<T, StorageError>
where
    F: Future<Output = Result<T, StorageError>>,
{
    let deadline = Instant::now() + patience;
    loop {
        match attempt().await {
            Err(_) if Instant::now() < deadline => {}
            result => return result,
        }
        sleep(POLL).await;
    }
}

/// Gives up on work that a reply can do without. Storage that hangs must not hold it past the client's time limit.
pub(super) async fn briefly<T>(work: impl Future<Output = T>) -> Option<T> {
    timeout(Duration::from_secs(2), work).await.ok()
}

async fn in_time<T>(operation: StorageFuture<'_, T>) -> Result<T, StorageError> {
    timeout(TIME_FOR_STORAGE, operation).await.map_err(|_| StorageError::new("it did not answer in time"))?
}
