//! A conversation's messages. The backend keeps them in the runtime's storage, under an id of their own.

use std::{sync::Arc, time::Duration};

use ptc_host::{
    PendingBatch, ToolCall,
    provider::Adapter,
    storage::{Change, Claim, Storage, Write},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::common::Error;

/// The id of the index of waiting conversations, which the manager lists.
const APPROVALS: &str = "approvals";
/// How long a request keeps others from a conversation after it last saved it.
const TURN: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub(crate) adapter: Adapter,
    pub(crate) history: Vec<Value>,
    /// The model's last calls, until their results are in `history`.
    pub(crate) open_calls: Vec<ToolCall>,
}

/// The right to change one conversation. Two requests at once would each lose the other's messages.
pub(crate) struct Turn {
    storage: Arc<dyn Storage>,
    session: String,
    holder: String,
}

impl Turn {
    /// Gives `None` if another request has the conversation.
    pub(crate) async fn take(storage: &Arc<dyn Storage>, session: &str) -> Result<Option<Self>, Error> {
        let turn =
            Self { storage: storage.clone(), session: session.to_owned(), holder: getrandom::u64()?.to_string() };
        Ok((storage.claim(&turn.id(), &turn.holder, TURN).await? != Claim::Refused).then_some(turn))
    }

    pub(crate) async fn load(&self) -> Result<Option<Conversation>, Error> {
        let records = self.storage.read(&self.id(), "").await?;
        Ok(records.first().map(|(_, text)| serde_json::from_str(text)).transpose()?)
    }

    pub(crate) async fn save(&self, conversation: &Conversation) -> Result<(), Error> {
        let mut write =
            Write::new(self.id(), vec![Change::Put("messages".into(), serde_json::to_string(conversation)?)]);
        write.is_waiting = Some(!conversation.open_calls.is_empty());
        self.write(write, TURN).await
    }

    /// Adds the conversation to the manager's list, or with `None` removes it.
    pub(crate) async fn set_waiting(&self, batch: Option<&PendingBatch>) -> Result<(), Error> {
        // The slash keeps the removal from reaching ids that only start alike.
        let key = format!("{}/", self.session);
        let change = match batch {
            Some(batch) => Change::Put(key, json!({ "conversation": self.session, "batch": batch }).to_string()),
            None => Change::Remove(key),
        };
        let mut write = Write::new(APPROVALS, vec![change]);
        (write.is_waiting, write.is_durable) = (Some(true), true);
        Ok(self.storage.write(&write).await.map(drop)?)
    }

    pub(crate) async fn end(self) -> Result<(), Error> {
        self.write(Write::new(self.id(), Vec::new()), Duration::ZERO).await
    }

    fn id(&self) -> String {
        format!("messages:{}", self.session)
    }

    async fn write(&self, mut write: Write, claim_for: Duration) -> Result<(), Error> {
        (write.holder, write.claim_for, write.is_durable) = (Some(self.holder.clone()), Some(claim_for), true);
        if self.storage.write(&write).await? {
            Ok(())
        } else {
            Err("another request took the conversation over".into())
        }
    }
}

pub(crate) async fn waiting(storage: &dyn Storage) -> Result<Vec<Value>, Error> {
    storage.read(APPROVALS, "").await?.iter().map(|(_, text)| Ok(serde_json::from_str(text)?)).collect()
}
