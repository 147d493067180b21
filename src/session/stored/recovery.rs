//! Turns the write-ahead records that a dead process left into a failed run, results, and an account for the model.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::records::WRITE_AHEAD;
use crate::{
    executor::{CallResult, Gate},
    journal::Journal,
    session::{account, contents::Contents},
    tool::{CallStatus, ErrorCode, ToolError},
};

/// A write that a model made directly.
#[derive(Serialize, Deserialize)]
pub(super) struct DirectWrite {
    /// The tool and the beginning of the arguments.
    pub(super) call: String,
    /// `None` while the call is under way.
    pub(super) result: Option<CallResult>,
}

/// Returns whether `records` had any write-ahead records, which the caller then removes.
pub(super) fn recover(records: &[(String, String)], contents: &mut Contents, gate: &Gate) -> bool {
    let mut texts: IndexMap<&str, String> = IndexMap::new();
    // Take the calls in the order in which they began, so that the last program is the one to resume.
    let mut records: Vec<_> = records.iter().collect();
    records.sort_by_key(|(key, _)| key.rsplit('/').next());
    for (key, text) in records {
        if let Some(call) = key.strip_prefix(WRITE_AHEAD).and_then(|rest| rest.split('/').nth(1)) {
            *texts.entry(call).or_default() += text;
        }
    }
    for (key, text) in &texts {
        let direct = text.lines().last().and_then(|line| serde_json::from_str(line).ok());
        let (account, result) = match direct {
            Some(direct) => of_direct(direct, gate),
            None => (of_program(text.parse().ok(), contents, gate), None),
        };
        let Some(account) = account else { continue };
        match (contents.batches.slot_mut(|slot| slot.is_open() && slot.call.key.to_string() == *key), result) {
            (Some(slot), Some(result)) => slot.close_with(result),
            (Some(slot), None) => {
                slot.close(CallStatus::Unknown, ToolError::with_code(ErrorCode::Aborted, &account).outcome_unknown());
            }
            (None, _) => {}
        }
        contents.cut_off.push(((*key).to_owned(), account));
    }
    !texts.is_empty()
}

fn of_direct(DirectWrite { call, result }: DirectWrite, gate: &Gate) -> (Option<String>, Option<CallResult>) {
    let outcome = match result.as_ref().map(|result| result.status) {
        Some(CallStatus::NotStarted) => return (None, None),
        Some(CallStatus::Ok) => "it finished",
        Some(CallStatus::Error) => "it failed",
        _ => "outcome unknown",
    };
    gate.count_write();
    let result = result.filter(|result| result.status != CallStatus::Pending);
    (Some(format!("The answer to {call} was cut off: {outcome}.")), result)
}

/// `journal` is `None` if the run outgrew it, or it is damaged.
fn of_program(journal: Option<Journal>, contents: &mut Contents, gate: &Gate) -> Option<String> {
    let account = match &journal {
        Some(journal) if !journal.has_new_writes() => return None,
        Some(journal) if journal.is_finished() => {
            gate.count_write();
            let writes = account::of_standing_writes_briefly(journal);
            return Some(format!("An earlier program ran to its end, but its answer was cut off.\n{writes}"));
        }
        Some(journal) => format!(
            "An earlier program was cut off.\n{}\nTo finish it, send it again with resume: true, and finished calls are \
             reused, not repeated.",
            account::of_standing_writes_briefly(journal),
        ),
        None => "An earlier program was cut off, and which of its writes took effect is unknown. Check before repeating any."
            .to_owned(),
    };
    contents.last_failure.remember(journal, gate.writes());
    Some(account)
}
