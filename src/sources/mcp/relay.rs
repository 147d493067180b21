//! Carries a server's progress notifications to whoever waits for the call, or for the program that made it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use tokio::sync::mpsc;

use crate::sync::lock;

/// How many progress reports may wait for a slow listener. Further reports are dropped.
const BACKLOG: usize = 32;

pub(super) type Listener = mpsc::Sender<ProgressNotificationParam>;

/// The listeners, by the id of a top-level call.
#[derive(Clone, Default)]
pub(crate) struct Relay(Arc<Mutex<HashMap<String, Listener>>>);

impl Relay {
    pub(crate) fn listen(&self, id: &str) -> Reports {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        lock(&self.0).insert(id.to_owned(), sender);
        Reports { relay: self.clone(), id: id.to_owned(), receiver }
    }

    /// The listener for the call with this id. A call made by a program uses the listener of that program's step.
    pub(super) fn listener(&self, call_id: &str) -> Option<Listener> {
        lock(&self.0).get(call_id.split_once('/').map_or(call_id, |(step, _)| step)).cloned()
    }
}

/// The listeners for the requests in flight on one connection.
pub(super) type Routes = Arc<Mutex<HashMap<ProgressToken, Listener>>>;

pub(crate) struct Reports {
    relay: Relay,
    id: String,
    receiver: mpsc::Receiver<ProgressNotificationParam>,
}

impl Reports {
    pub(crate) async fn next(&mut self) -> ProgressNotificationParam {
        self.receiver.recv().await.expect("the sender stays in the relay until this is dropped")
    }
}

impl Drop for Reports {
    fn drop(&mut self) {
        lock(&self.relay.0).remove(&self.id);
    }
}
