//! A program that waits for answers, as a value that outlives the process.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::Value;

use super::{
    entry::Entry,
    error::JournalError,
    record::{Journal, call_id},
};
use crate::tool::Need;

/// A call for which a program waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
}

/// A program that waits for approvals or results, and holds no worker meanwhile. Any process with the same tools can
/// [continue](crate::Session::continue_run) it.
///
/// Serialised, it holds the program's source, arguments and results: keep it where only the host can read or write.
#[derive(Clone, Debug)]
pub struct Suspended {
    pending: Vec<PendingCall>,
    pub(crate) journal: Arc<Journal>,
}

impl Suspended {
    pub(crate) fn new(journal: Journal) -> Result<Self, JournalError> {
        let damaged = || JournalError::Damaged("it does not end with the program's pending calls".into());
        let Some(Entry::Suspend(suspension)) = journal.entries.last() else { return Err(damaged()) };
        let calls: Vec<_> = journal.calls().collect();
        let describe = |&(number, needs): &(u32, Need)| {
            let call = calls.get(number as usize)?;
            let arguments = serde_json::from_str(&call.arguments).ok()?;
            Some(PendingCall { id: call_id(&journal.start.step, number), tool: call.tool.clone(), arguments, needs })
        };
        let pending = suspension.pending.iter().map(describe).collect::<Option<_>>().ok_or_else(damaged)?;
        Ok(Self { pending, journal: Arc::new(journal) })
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
}

impl Serialize for Suspended {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored { pending: self.pending.clone(), journal: self.journal.to_string() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Suspended {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let suspended = stored.journal.parse().and_then(Self::new).map_err(D::Error::custom)?;
        if suspended.pending != stored.pending {
            return Err(D::Error::custom("the pending calls that are shown differ from those in the journal"));
        }
        Ok(suspended)
    }
}
