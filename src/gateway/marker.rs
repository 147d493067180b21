//! Finds the session of a program that was cut off before the model had that session's handle.
//!
//! A model that gets no answer sends its program again, which would begin a new session and repeat the writes. So before
//! its first write such a program leaves a marker, under the hash of its source, that names its session.

use std::{sync::Arc, time::Duration};

use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::{
    client::{Client, Registration},
    id::Id,
    mailbox::{Mailbox, put},
    tenant::Tenant,
};
use crate::{
    storage::{Change, StorageError, Write},
    text::hex,
};

/// How long to wait for a session beyond the time in which a dead replica's claim expires.
const MARGIN: Duration = Duration::from_secs(2);

/// The markers of one user's program.
pub(super) struct Markers(Mailbox);

impl Markers {
    pub(super) fn of(tenant: &Tenant, code: &str) -> Self {
        Self(tenant.program_mailbox(&hex(&Sha256::digest(code.trim()))))
    }

    pub(super) fn mark(&self, session: &Id) -> Write {
        self.0.draft(vec![put(session.to_string(), session)])
    }

    pub(super) async fn remove(&self, session: &Id) -> Result<(), StorageError> {
        self.0.write(vec![Change::Remove(session.to_string())]).await
    }

    /// The client of a session in which this program was cut off. Each is given out once, and only if nobody has its
    /// handle. It thus holds no stored values, since its only run never ended.
    pub(super) async fn recover(&self, tenant: &Tenant) -> Result<Option<Arc<Client>>, StorageError> {
        let marked = self.0.read_patiently().await?.values::<Id>();
        let patience = tenant.shared.runtime.limits().claim + MARGIN;
        let check = async |id: &Id| {
            let client = tenant.client(id);
            if !client.calls.is_empty() || Registration::find(&client.mailbox).await?.is_some() {
                return Ok(None);
            }
            // A replica that keeps the session for longer than a claim lasts is alive, and still running the program.
            let Ok(was_cut_off) = timeout(patience, client.session.was_cut_off()).await else { return Ok(None) };
            let was_cut_off = was_cut_off.map_err(StorageError::new)?;
            Ok::<_, StorageError>(Some((client, was_cut_off)))
        };
        for checked in futures_util::future::join_all(marked.iter().map(check)).await {
            match checked? {
                Some((client, true)) if self.0.take(&client.id.to_string()).await? => return Ok(Some(client)),
                Some((client, false)) => self.remove(&client.id).await?,
                _ => {}
            }
        }
        Ok(None)
    }
}
