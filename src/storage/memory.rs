//! Storage in this process's memory.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    fmt,
    future::ready,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures_util::FutureExt;

use super::{
    interface::{Change, Claim, Storage, StorageFuture, Write, end_of},
    retention::{OVERHEAD, Retention, Schedule},
};
use crate::sync::lock;

/// Storage that ends with the process. Clones share it.
#[derive(Clone)]
pub struct Memory {
    contents: Arc<Mutex<Contents>>,
    retention: Retention,
}

#[derive(Default)]
struct Contents {
    sessions: HashMap<String, Session>,
    history: BTreeMap<String, (Instant, String)>,
    schedule: Schedule,
}

struct Session {
    holder: Option<String>,
    /// When the claim began or was extended, and how long it lasts from then.
    claim: (Instant, Duration),
    used: Instant,
    is_waiting: bool,
    records: BTreeMap<String, String>,
}

impl Session {
    fn new() -> Self {
        let now = Instant::now();
        Self { holder: None, claim: (now, Duration::ZERO), used: now, is_waiting: false, records: BTreeMap::new() }
    }

    fn is_claimed(&self) -> bool {
        self.claim.0.elapsed() < self.claim.1
    }
}

impl Memory {
    /// Empty storage.
    pub fn new() -> Self {
        let retention = Retention { session_bytes: 128 << 20, history_bytes: 16 << 20, ..Retention::default() };
        Self { contents: Arc::default(), retention }
    }

    /// Sets how long, and how much, is kept.
    #[must_use]
    pub fn retention(self, retention: Retention) -> Self {
        Self { retention, ..self }
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl Storage for Memory {
    fn claim<'a>(&'a self, session: &'a str, holder: &'a str, duration: Duration) -> StorageFuture<'a, Claim> {
        let mut contents = lock(&self.contents);
        let session = contents.sessions.entry(session.to_owned()).or_insert_with(Session::new);
        let claim = match &session.holder {
            Some(last) if last == holder => Claim::Renewed,
            _ if session.is_claimed() => return ready(Ok(Claim::Refused)).boxed(),
            _ => Claim::Taken,
        };
        (session.holder, session.claim) = (Some(holder.to_owned()), (Instant::now(), duration));
        ready(Ok(claim)).boxed()
    }

    fn read<'a>(&'a self, session: &'a str, prefix: &'a str) -> StorageFuture<'a, Vec<(String, String)>> {
        let contents = lock(&self.contents);
        let records = contents.sessions.get(session).map(|it| it.records.range(prefix.to_owned()..end_of(prefix)));
        ready(Ok(records.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())).collect())).boxed()
    }

    fn write<'a>(&'a self, write: &'a Write) -> StorageFuture<'a, bool> {
        let mut contents = lock(&self.contents);
        let is_applied = contents.apply(write);
        if contents.schedule.is_due(write, &self.retention) {
            contents.prune(&self.retention);
        }
        ready(Ok(is_applied)).boxed()
    }

    fn history<'a>(&'a self, prefix: &'a str, limit: usize) -> StorageFuture<'a, Vec<String>> {
        let contents = lock(&self.contents);
        let entries = contents.history.range(prefix.to_owned()..end_of(prefix)).rev().take(limit);
        ready(Ok(entries.map(|(_, (_, value))| value.clone()).collect())).boxed()
    }
}

impl Contents {
    fn apply(&mut self, write: &Write) -> bool {
        if write.holder.is_some() && self.sessions.get(&write.session).is_none_or(|it| it.holder != write.holder) {
            return false;
        }
        let (session, now) = (self.sessions.entry(write.session.clone()).or_insert_with(Session::new), Instant::now());
        session.used = now;
        session.claim = write.claim_for.map_or(session.claim, |duration| (now, duration));
        session.is_waiting = write.is_waiting.unwrap_or(session.is_waiting);
        for change in &write.changes {
            match change {
                Change::Put(key, value) => drop(session.records.insert(key.clone(), value.clone())),
                Change::Remove(prefix) => {
                    session.records.extract_if(prefix.clone()..end_of(prefix), |_, _| true).for_each(drop)
                }
            }
        }
        self.history.extend(write.history.iter().map(|(id, value)| (id.clone(), (now, value.clone()))));
        true
    }

    fn prune(&mut self, retention: &Retention) {
        let idle = self.sessions.iter().filter(|(_, session)| !session.is_waiting && !session.is_claimed());
        let mut idle: Vec<_> = idle.map(|(id, it)| (id, it.used, it.records.values().map(String::len).sum())).collect();
        idle.sort_unstable_by_key(|&(_, used, _)| Reverse(used));
        for id in expired(idle, retention.session_age, retention.session_bytes) {
            self.sessions.remove(&id);
        }
        let entries = self.history.iter().rev().map(|(id, (written, value))| (id, *written, value.len()));
        for id in expired(entries, retention.history_age, retention.history_bytes) {
            self.history.remove(&id);
        }
    }
}

/// The ids of the items that are too old, or that do not fit after the newer ones. Items come newest first, each with
/// its time and size.
fn expired<'a>(
    items: impl IntoIterator<Item = (&'a String, Instant, usize)>,
    age: Duration,
    bytes: u64,
) -> Vec<String> {
    let (now, mut total) = (Instant::now(), 0);
    let is_expired = |&(_, time, size): &(&String, Instant, usize)| {
        total += (OVERHEAD + size) as u64;
        total > bytes || now - time > age
    };
    items.into_iter().filter(is_expired).map(|(id, ..)| id.clone()).collect()
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("retention", &self.retention).finish_non_exhaustive()
    }
}
