//! One user's part of a gateway. Every id that a client sends is looked up under its user's name, and only there.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak, atomic::Ordering::Relaxed},
};

use rmcp::model::InitializeRequestParams;

use super::{
    client::{Client, Registration},
    context::Shared,
    id::Id,
    mailbox::Mailbox,
    share::Share,
    user::User,
};
use crate::{
    storage::StorageError,
    sync::lock,
    tool::{NamePatterns, Registry},
};

/// A user's queue holds as many programs as this many full queues of clients.
const QUEUES: usize = 4;

pub(super) struct Tenant {
    pub(super) shared: Arc<Shared>,
    pub(super) tools: Registry,
    pub(super) ask: NamePatterns,
    pub(super) share: Share,
    /// Empty for clients that are not a named user.
    name: String,
    clients: Mutex<HashMap<Id, Weak<Client>>>,
}

impl Tenant {
    /// A user who `has_neighbours` gets half of the runtime's slots.
    pub(super) fn new(shared: &Arc<Shared>, user: Option<User>, has_neighbours: bool) -> Arc<Self> {
        let User { name, tools, ask, .. } = user.unwrap_or_else(|| User::new("", ""));
        let tools = tools.unwrap_or_else(|| shared.runtime.tools().clone());
        let runs = shared.runtime.limits().runs;
        let share = Share::new(if has_neighbours { runs / 2 } else { runs }, QUEUES);
        Arc::new(Self { shared: shared.clone(), tools, ask, share, name, clients: Mutex::default() })
    }

    pub(super) fn client_mailbox(&self, id: &Id) -> Mailbox {
        self.shared.mailboxes.open(format!("mcp-client/{}/{id}", self.name))
    }

    pub(super) fn run_mailbox(&self, id: &Id) -> Mailbox {
        self.shared.mailboxes.open(format!("mcp-run/{}/{id}", self.name))
    }

    pub(super) fn program_mailbox(&self, hash: &str) -> Mailbox {
        self.shared.mailboxes.open(format!("mcp-program/{}/{hash}", self.name))
    }

    /// The only client of a pair of streams.
    pub(super) fn sole_client(&self, id: Id) -> Arc<Client> {
        self.new_client(id, self.share.runs())
    }

    /// The client of a session that the gateway has given out and that has not ended, and what it said in `initialize`.
    pub(super) async fn find_client(
        &self,
        id: &str,
    ) -> Result<Option<(Arc<Client>, Option<InitializeRequestParams>)>, StorageError> {
        let Some(id) = Id::parse(id) else { return Ok(None) };
        let Some(registration) = Registration::find(&self.client_mailbox(&id)).await? else { return Ok(None) };
        let client = self.client(&id);
        client.has_detached_runs.store(registration.has_detached_runs, Relaxed);
        Ok(Some((client, registration.greeting)))
    }

    /// The client of an HTTP session, which gets half of its user's slots.
    pub(super) fn client(&self, id: &Id) -> Arc<Client> {
        let mut clients = lock(&self.clients);
        if let Some(client) = clients.get(id).and_then(Weak::upgrade) {
            return client;
        }
        // Sweep only when the map would grow, so that the cost of a request does not depend on the map's size.
        if clients.len() == clients.capacity() {
            clients.retain(|_, client| client.strong_count() > 0);
        }
        let client = self.new_client(id.clone(), self.share.runs() / 2);
        client.read_mail();
        clients.insert(id.clone(), Arc::downgrade(&client));
        client
    }

    fn new_client(&self, id: Id, runs: usize) -> Arc<Client> {
        let session = self.shared.runtime.open_session_in(format!("mcp/{}/{id}", self.name), self.tools.clone());
        let session = if self.name.is_empty() { session } else { session.with_user(&self.name) };
        let mailbox = self.client_mailbox(&id);
        Client::new(id, session, mailbox, Share::new(runs, 1), self.shared.stop.child_token())
    }
}
