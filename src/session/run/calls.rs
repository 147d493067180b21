//! The calls of a run: what has become of each, and the limits on them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexSet;

use crate::{
    failure::{ErrorKind, Failure},
    journal::{CallEntry, Keys, Settled, call_id},
    json::Json,
    limits::Limits,
    session::{
        account::{ARGUMENT_BYTES, CallRecord},
        step::CallSummary,
    },
    text::{byte_size, clip},
    tool::{CallStatus, ErrorCode, Wait},
};

const MOST_NOTES: usize = 8;

#[derive(Default)]
pub(super) struct Calls {
    pub(super) records: Vec<CallRecord>,
    /// What the arguments of the calls that have no result yet take in memory.
    unsettled_bytes: usize,
    /// Large results that were sent to the worker to decode while the host validates them, by call number.
    pub(super) staged: HashMap<u32, Json>,
    pub(super) pending: Vec<(u32, Wait)>,
    /// The first message about invalid arguments for each tool.
    pub(super) misused: BTreeMap<String, String>,
    /// The message of each call that was denied.
    pub(super) denials: BTreeMap<u32, String>,
    /// The messages of the failures that a resumed run has repeated instead of making the call again.
    pub(super) repeated_errors: BTreeSet<String>,
    /// Advice for the model that came with results.
    pub(super) notes: IndexSet<String>,
}

impl Calls {
    /// Counts a new call against the limits, and gives its number.
    pub(super) fn add(
        &mut self,
        step: &str,
        call: &CallEntry,
        keys: &mut Keys,
        limits: &Limits,
    ) -> Result<u32, Failure> {
        if self.records.len() >= limits.calls {
            return Err(Failure::new(ErrorKind::Limit, format!("the program made more than {} calls", limits.calls)));
        }
        let (number, weight) = (self.records.len() as u32, parsed_size(&call.arguments));
        self.unsettled_bytes += weight;
        if self.unsettled_bytes > limits.memory {
            let message = format!("the arguments of unfinished calls take more than {}", byte_size(limits.memory));
            return Err(Failure::new(ErrorKind::Memory, message));
        }
        let summary = CallSummary {
            id: call_id(step, number),
            tool: call.tool.clone(),
            status: CallStatus::Pending,
            reused: false,
        };
        let arguments = clip(&call.arguments, ARGUMENT_BYTES).into_owned();
        self.records.push(CallRecord {
            summary,
            arguments,
            access: None,
            is_denied: false,
            key: keys.next(call),
            weight,
        });
        Ok(number)
    }

    pub(super) fn add_notes(&mut self, notes: Vec<String>) {
        self.notes.extend(notes);
        self.notes.truncate(MOST_NOTES);
    }

    pub(super) fn settle(&mut self, settled: &Settled) {
        let record = &mut self.records[settled.call as usize];
        record.access = settled.access;
        record.summary.status = settled.status;
        record.summary.reused = settled.reused.is_some();
        self.unsettled_bytes -= std::mem::take(&mut record.weight);
        let Err(error) = &settled.result else { return };
        if settled.reused.is_some() && settled.status == CallStatus::Error {
            self.repeated_errors.insert(error.message.clone());
        }
        if error.code == ErrorCode::InvalidArgs {
            self.misused.entry(record.summary.tool.clone()).or_insert_with(|| error.message.clone());
        } else if error.code == ErrorCode::Denied && settled.status == CallStatus::NotStarted {
            record.is_denied = true;
            self.denials.insert(settled.call, error.message.clone());
        }
    }
}

/// Roughly what JSON text takes once it is parsed, which for many small values is far more than the text.
fn parsed_size(json: &str) -> usize {
    let (mut rest, mut values) = (json.as_bytes(), 0);
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        values += usize::from(matches!(byte, b',' | b'[' | b'{'));
        while let Some(stop) = (byte == b'"').then(|| memchr::memchr2(b'"', b'\\', rest)).flatten() {
            let is_escape = rest[stop] == b'\\';
            rest = rest.get(stop + 1 + usize::from(is_escape)..).unwrap_or_default();
            if !is_escape {
                break;
            }
        }
    }
    json.len() + values * size_of::<serde_json::Value>()
}
