//! A program that waits for answers, as a value that outlives the process.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::Value;

use super::{
    entry::Entry,
    error::JournalError,
    keys::Keys,
    record::{Journal, call_id},
};
use crate::{
    json::Json,
    tool::{CallKey, Need, Wait},
};

/// A call for which a program waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PendingCall {
    /// The id under which the host gives this call's answer.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments. An approval covers exactly these.
    pub arguments: Value,
    /// Whether the call waits for an approval or for a result.
    pub needs: Need,
    /// Why approval is needed, if the policy or the tool has said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the tool passed to [`Call::wait`](crate::Call::wait), if that is why the call is pending.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Json>,
    /// What [`Call::idempotency_key`](crate::Call::idempotency_key) gives for this call.
    #[serde(default)]
    pub idempotency_key: String,
}

impl PendingCall {
    pub(crate) fn new(id: String, tool: String, arguments: Value, wait: Wait, key: CallKey) -> Self {
        let (id, state) = (wait.pending_id(&id), wait.state.and_then(|state| state.parse().ok()));
        Self { id, tool, arguments, needs: wait.need, reason: wait.reason, state, idempotency_key: key.to_string() }
    }
}

/// A batch that waits for answers, and is kept by its session until it is
/// [continued](crate::Session::continue_batch).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingBatch {
    /// An id that no other batch has.
    pub id: String,
    /// The calls that need answers, those of programs included. Empty if the process that was continuing the batch has
    /// died, and only its results remain to be collected.
    pub calls: Vec<PendingCall>,
}

/// A program that waits for approvals or results, and holds no worker meanwhile. Any process with the same tools can
/// [continue](crate::Session::continue_run) it: in its own session if that is in storage, and otherwise in any.
///
/// Serialised, it holds the program's source, arguments and results: keep it where only the host can read or write.
#[derive(Clone, Debug)]
pub struct Suspended {
    pending: Vec<PendingCall>,
    pub(crate) journal: Arc<Journal>,
    /// The id of the stored session that the run belongs to.
    pub(crate) session: Option<Arc<str>>,
}

impl Suspended {
    pub(crate) fn new(journal: Journal, session: Option<Arc<str>>) -> Result<Self, JournalError> {
        let damaged = || JournalError::Damaged("it does not end with the program's pending calls".into());
        let Some(Entry::Suspend(suspension)) = journal.entries.last() else { return Err(damaged()) };
        let mut keys = Keys::new(journal.start.seed);
        let calls: Vec<_> = journal.calls().map(|call| (call, keys.next(call))).collect();
        let describe = |&(number, needs): &(u32, Need)| {
            let (call, key) = calls.get(number as usize)?;
            let (id, arguments) = (call_id(&journal.start.step, number), serde_json::from_str(&call.arguments).ok()?);
            let wait = suspension.waits.get(&number).cloned().unwrap_or_else(|| needs.into());
            Some(PendingCall::new(id, call.tool.clone(), arguments, wait, *key))
        };
        let pending = suspension.pending.iter().map(describe).collect::<Option<_>>().ok_or_else(damaged)?;
        Ok(Self { pending, journal: Arc::new(journal), session })
    }

    /// Whether both are the same run, suspended at the same point.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let (one, other) = (&self.journal, &other.journal);
        (one.start.seed, &one.start.step, one.entries.len())
            == (other.start.seed, &other.start.step, other.entries.len())
    }

    /// The id of the step. For a program sent through `run_code`, this is the id of that call.
    pub fn step_id(&self) -> &str {
        &self.journal.start.step
    }

    /// The calls for which the program waits, in the order made.
    pub fn pending(&self) -> &[PendingCall] {
        &self.pending
    }
}

/// The serialised form. `pending` repeats part of the journal, so that an approval screen need not parse that.
#[derive(Serialize, Deserialize)]
struct Stored {
    pending: Vec<PendingCall>,
    journal: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    session: Option<Arc<str>>,
}

impl Serialize for Suspended {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored { pending: self.pending.clone(), journal: self.journal.to_string(), session: self.session.clone() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Suspended {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let suspended = stored.journal.parse().and_then(|journal| Self::new(journal, stored.session));
        let suspended = suspended.map_err(D::Error::custom)?;
        // Version 1 stored no key, and the state's text may have been reformatted. Neither is what a person approves.
        let shown = |call: &PendingCall| PendingCall { idempotency_key: String::new(), state: None, ..call.clone() };
        if !suspended.pending.iter().map(shown).eq(stored.pending.iter().map(shown)) {
            return Err(D::Error::custom("the pending calls that are shown differ from those in the journal"));
        }
        Ok(suspended)
    }
}
