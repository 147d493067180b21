//! Tells the model what became of a run's calls, in a few lines however many there were.

use indexmap::IndexMap;

use super::CallSummary;
use crate::{
    journal::{Effect, Outcome},
    text::{clip, count},
    tool::{Access, CallStatus},
};

/// Calls are shown with their arguments if there are no more than this on a line.
const MOST_SPELLED_OUT: usize = 3;
const MOST_TOOLS: usize = 8;
pub(super) const ARGUMENT_BYTES: usize = 80;

/// One call of a run.
pub(super) struct CallRecord {
    pub(super) summary: CallSummary,
    /// The beginning of the arguments.
    pub(super) arguments: String,
    pub(super) access: Option<Access>,
    /// What the whole arguments take in memory, until the call has its result.
    pub(super) weight: usize,
}

impl CallRecord {
    pub(super) fn is_write(&self) -> bool {
        self.access.is_some_and(Access::may_write)
    }

    /// Whether running the program again could do this twice.
    pub(super) fn has_left_a_mark(&self) -> bool {
        self.is_write() && matches!(self.summary.status, CallStatus::Ok | CallStatus::Unknown)
    }
}

pub(super) fn of_failure(calls: &[CallRecord]) -> Vec<String> {
    let with = |status| calls.iter().filter(move |call| call.summary.status == status);
    [
        line("Finished writes", with(CallStatus::Ok).filter(|call| call.is_write()), true),
        line("Outcome unknown", with(CallStatus::Unknown), true),
        line("Interrupted", with(CallStatus::Interrupted), true),
        line("Failed", with(CallStatus::Error), false),
        line("Never started", with(CallStatus::NotStarted).chain(with(CallStatus::Pending)), false),
        line("Finished reads", with(CallStatus::Ok).filter(|call| !call.is_write()), false),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub(super) fn of_silence(calls: &[CallRecord]) -> String {
    let succeeded = |call: &&CallRecord| call.summary.status == CallStatus::Ok;
    let Some(called) = line("No output. Called", calls.iter(), false) else {
        return "No output, and no tool was called.".into();
    };
    match line("Of these, did not succeed", calls.iter().filter(|call| !succeeded(call)), false) {
        Some(failed) => format!("{called}. {failed}"),
        None => called,
    }
}

pub(super) fn of_reuse<'a>(calls: &[CallRecord], unrepeated: impl Iterator<Item = &'a Effect>) -> String {
    let reused = calls.iter().filter(|call| call.summary.reused && call.summary.status == CallStatus::Ok).count();
    let mut text = format!("Resumed: {} reused.", count(reused, "call"));
    let (done, unknown): (Vec<&Effect>, Vec<&Effect>) =
        unrepeated.partition(|effect| effect.outcome != Outcome::Unknown);
    for (label, effects) in [
        ("Earlier writes that stand, though not repeated", done),
        ("Earlier writes of unknown outcome, not repeated", unknown),
    ] {
        if let Some(list) = list(effects.iter().map(|effect| (&*effect.call.tool, &*effect.call.arguments)), true) {
            text += &format!(" {label}: {list}.");
        }
    }
    text
}

fn line<'a>(label: &str, calls: impl Iterator<Item = &'a CallRecord>, with_arguments: bool) -> Option<String> {
    Some(format!("{label}: {}", list(calls.map(|call| (&*call.summary.tool, &*call.arguments)), with_arguments)?))
}

fn list<'a>(calls: impl Iterator<Item = (&'a str, &'a str)>, with_arguments: bool) -> Option<String> {
    let calls: Vec<_> = calls.collect();
    let spell = |(tool, arguments): &(&str, &str)| format!("{}({})", clip(tool, 100), clip(arguments, ARGUMENT_BYTES));
    let last = calls.last()?;
    if with_arguments && calls.len() <= MOST_SPELLED_OUT {
        return Some(calls.iter().map(spell).collect::<Vec<_>>().join(", "));
    }
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    calls.iter().for_each(|(tool, _)| *counts.entry(tool).or_default() += 1);
    let counted = |(tool, &times): (&&str, &usize)| {
        if times == 1 { clip(tool, 100).into() } else { format!("{} ×{times}", clip(tool, 100)) }
    };
    let mut parts: Vec<String> = counts.iter().take(MOST_TOOLS).map(counted).collect();
    parts.extend(
        (counts.len() > MOST_TOOLS).then(|| format!("and {} more", counts.values().skip(MOST_TOOLS).sum::<usize>())),
    );
    let latest = if with_arguments { format!("; the last was {}", spell(last)) } else { String::new() };
    Some(parts.join(", ") + &latest)
}
