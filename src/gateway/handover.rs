//! Passes a call to the replica that has a detached run in the same session.
//!
//! One replica works on a session at a time, so on any other the call would wait until that run has ended.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    client::DETACHED,
    detached::Detached,
    id::Id,
    mailbox::{Mailbox, POLL, put},
};
use crate::storage::{Change, StorageError};

/// The prefix of the offers in a client's mailbox.
pub(super) const OFFERS: &str = "offer/";
/// A replica that has not taken an offer in this time is presumed dead.
const TIME_TO_TAKE: Duration = Duration::from_secs(3);
/// An offer this old was left by a replica that died, and its client has long given up on it.
const LIFETIME: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
pub(super) struct Offer {
    pub(super) run: Id,
    pub(super) name: String,
    pub(super) arguments: Value,
    pub(super) can_ask: bool,
    made: SystemTime,
}

pub(super) enum Handover {
    Taken(Box<Detached>),
    /// No other replica has the call, or ever will.
    Withdrawn(Offer),
    /// Storage failed, or the replica that took the call died.
    Unknown,
}

impl Offer {
    pub(super) fn new(name: String, arguments: Value, can_ask: bool) -> Self {
        Self { run: Id::random(), name, arguments, can_ask, made: SystemTime::now() }
    }

    pub(super) fn is_current(&self) -> bool {
        !self.made.elapsed().is_ok_and(|age| age > LIFETIME)
    }

    /// Leaves the offer in the `client`'s mailbox, and waits for its run to show in the mailbox `run`.
    pub(super) async fn make(self, client: &Mailbox, run: Mailbox) -> Handover {
        // A write that fails may still have been applied, so the offer must be withdrawn either way.
        _ = client.write(vec![put(self.key(), &self)]).await;
        let began = Instant::now();
        while began.elapsed() < LIFETIME {
            sleep(POLL / 4).await;
            if let Ok(Some(run)) = Detached::find(self.run.clone(), run.clone()).await {
                return Handover::Taken(Box::new(run));
            }
            if began.elapsed() > TIME_TO_TAKE && self.take(client).await == Ok(true) {
                _ = client.write(vec![Change::Remove(DETACHED.to_owned())]).await;
                return Handover::Withdrawn(self);
            }
        }
        Handover::Unknown
    }

    /// Removes the offer from the `client`'s mailbox. At most one caller ever gets `true`, and may then run the call.
    pub(super) async fn take(&self, client: &Mailbox) -> Result<bool, StorageError> {
        client.take(&self.key()).await
    }

    fn key(&self) -> String {
        format!("{OFFERS}{}", self.run)
    }
}
