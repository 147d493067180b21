//! One client's session with the gateway: a stream, an `Mcp-Session-Id`, or a handle that the model passes back.
//!
//! Over HTTP the session lives in storage. A replica holds a [`Client`] for it only while it has work in that session.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

use futures_util::StreamExt;
use rmcp::model::{InitializeRequestParams, RequestId};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};

use super::{
    id::Id,
    mailbox::{Mailbox, POLL, Records, put, remove_all},
    share::Share,
};
use crate::{
    session::Session,
    storage::{Change, StorageError},
    sync::lock,
};

const REGISTRATION: &str = "registration";
/// The prefix of a record for each of the session's detached runs.
pub(super) const DETACHED: &str = "detached/";
const MAIL: &str = "mail/";
const ENDED: &str = "mail/ended";
/// Storage drops what has not been written for long, so a session in use is registered again after this time.
const TIME_TO_RENEW: Duration = Duration::from_secs(10 * 60);

/// The record which says that the gateway gave out a session's id.
#[derive(Serialize, Deserialize)]
pub(super) struct Registration {
    /// What the client said in `initialize`. A handle has none.
    pub(super) greeting: Option<InitializeRequestParams>,
    written: SystemTime,
    #[serde(skip)]
    pub(super) has_detached_runs: bool,
}

impl Registration {
    pub(super) async fn save(mailbox: &Mailbox, greeting: Option<InitializeRequestParams>) -> Result<(), StorageError> {
        mailbox
            .write(vec![put(REGISTRATION, &Self { greeting, written: SystemTime::now(), has_detached_runs: false })])
            .await
    }

    /// Gives `None` if the session has ended or never began.
    pub(super) async fn find(mailbox: &Mailbox) -> Result<Option<Self>, StorageError> {
        let records = mailbox.read_patiently().await?;
        let found = records.get::<Self>(REGISTRATION).filter(|_| !records.has(ENDED));
        if let Some(old) = found.as_ref().filter(|it| it.written.elapsed().is_ok_and(|age| age > TIME_TO_RENEW)) {
            Self::save(mailbox, old.greeting.clone()).await?;
        }
        Ok(found.map(|found| Self { has_detached_runs: records.has_prefix(DETACHED), ..found }))
    }
}

pub(super) struct Client {
    pub(super) id: Id,
    pub(super) session: Session,
    pub(super) mailbox: Mailbox,
    pub(super) share: Share,
    /// Fires when the session ends or the gateway stops.
    pub(super) stop: CancellationToken,
    pub(super) calls: TaskTracker,
    /// Whether the session had a detached run, on any replica, when it was last read from storage.
    pub(super) has_detached_runs: AtomicBool,
    /// The accounts of the programs that had begun to write when the gateway stopped.
    pub(super) interrupted: Mutex<Vec<String>>,
    requests: Mutex<HashMap<RequestId, CancellationToken>>,
    reader: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Client {
    pub(super) fn new(id: Id, session: Session, mailbox: Mailbox, share: Share, stop: CancellationToken) -> Arc<Self> {
        let (calls, has_detached_runs, interrupted, requests, reader) = Default::default();
        Arc::new(Self { id, session, mailbox, share, stop, calls, has_detached_runs, interrupted, requests, reader })
    }

    pub(super) fn is_busy_elsewhere(&self) -> bool {
        self.has_detached_runs.load(Relaxed) && self.calls.is_empty()
    }

    /// Makes this replica obey the cancellations, and the end of the session, that reach any replica.
    pub(super) fn read_mail(self: &Arc<Self>) {
        let (client, mut mail) = (Arc::downgrade(self), self.mailbox.watch(MAIL, POLL));
        let reader = tokio::spawn(async move {
            while let (Some(read), Some(client)) = (mail.next().await, Weak::upgrade(&client)) {
                client.obey(&read.unwrap_or_default()).await;
            }
        });
        *lock(&self.reader) = Some(AbortOnDropHandle::new(reader));
    }

    async fn obey(&self, mail: &Records) {
        if mail.has(ENDED) {
            self.stop.cancel();
        }
        let is_cancelled = |id: &RequestId| mail.get::<String>(&cancellation_key(id)) == Some(digest(id));
        let cancelled: Vec<_> = lock(&self.requests).extract_if(|id, _| is_cancelled(id)).collect();
        for (id, request) in cancelled {
            request.cancel();
            _ = self.mailbox.write(vec![Change::Remove(cancellation_key(&id))]).await;
        }
    }

    /// Runs `serving`, and fires `cancel` if the client cancels the request `id` meanwhile.
    pub(super) async fn serve_request(&self, id: RequestId, cancel: CancellationToken, serving: impl Future) {
        lock(&self.requests).insert(id.clone(), cancel);
        serving.await;
        lock(&self.requests).remove(&id);
    }

    pub(super) async fn cancel_request(&self, id: &RequestId) -> Result<(), StorageError> {
        if let Some(request) = lock(&self.requests).remove(id) {
            request.cancel();
            return Ok(());
        }
        self.mailbox.deliver(&self.mailbox.draft(vec![put(cancellation_key(id), &digest(id))])).await
    }

    /// Ends the session, and stops its runs on every replica.
    pub(super) async fn end(&self) -> Result<(), StorageError> {
        self.stop.cancel();
        self.mailbox.write(vec![remove_all(), put(ENDED, &())]).await
    }

    /// Waits for the calls of a session that has ended, and removes what they stored.
    pub(super) async fn clean_up(&self) {
        self.calls.close();
        self.calls.wait().await;
        // If this fails, storage drops the session once it is old.
        _ = self.session.delete().await;
    }
}

/// Waits until the session of `mailbox` has ended, looking once in every `period`.
pub(super) async fn ended(mailbox: &Mailbox, period: Duration) {
    mailbox.watch(ENDED, period).any(|read| std::future::ready(read.is_ok_and(|mail| mail.has(ENDED)))).await;
}

fn digest(request: &RequestId) -> String {
    crate::text::hex(&Sha256::digest(request.to_string())[..8])
}

/// Nobody removes a cancellation that came after its request had ended, so all cancellations share 256 keys.
fn cancellation_key(request: &RequestId) -> String {
    format!("{MAIL}cancel/{}", &digest(request)[..2])
}
