//! Tells the model what became of a run's calls, in a few lines however many there were.

use indexmap::IndexMap;

use super::{output::shorten, step::CallSummary};
use crate::{
    journal::{CallEntry, Effect, Journal, Outcome, Stop, Suspended},
    text::{clip, count},
    tool::{Access, CallKey, CallStatus},
};

/// A list of at most this many calls shows each call's arguments. A longer list shows a count for each tool.
const MOST_SPELLED_OUT: usize = 3;
const MOST_TOOLS: usize = 8;
pub(super) const ARGUMENT_BYTES: usize = 80;
/// How much of a list of earlier writes the model is shown.
pub(super) const LISTED_WRITES_BYTES: usize = 6000;

/// One call of a run.
pub(super) struct CallRecord {
    pub(super) summary: CallSummary,
    /// The beginning of the arguments.
    pub(super) arguments: String,
    pub(super) access: Option<Access>,
    pub(super) is_denied: bool,
    pub(super) key: CallKey,
    /// The memory that the full arguments take. It is zero once the call has its result.
    pub(super) weight: usize,
}

impl CallRecord {
    pub(super) fn is_write(&self) -> bool {
        self.access.is_some_and(Access::may_write)
    }

    /// Whether this is a write that a resumed run did not try again, and that got its recorded error instead.
    pub(super) fn is_repeated_failure(&self) -> bool {
        self.is_write() && self.summary.reused && self.summary.status == CallStatus::Error
    }
}

pub(super) fn of_failure(calls: &[CallRecord]) -> Vec<String> {
    let with = |status| calls.iter().filter(move |call| call.summary.status == status);
    [
        line("Finished writes", with(CallStatus::Ok).filter(|call| call.is_write()), true),
        of_unknown_outcomes(calls),
        line("Interrupted", with(CallStatus::Interrupted), true),
        line("Failed", with(CallStatus::Error), false),
        line(
            "Never started",
            with(CallStatus::NotStarted).chain(with(CallStatus::Pending)).filter(|call| !call.is_denied),
            false,
        ),
        line("Denied", calls.iter().filter(|call| call.is_denied), false),
        line("Finished reads", with(CallStatus::Ok).filter(|call| !call.is_write()), false),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub(super) fn of_unknown_outcomes(calls: &[CallRecord]) -> Option<String> {
    line("Outcome unknown", calls.iter().filter(|call| call.summary.status == CallStatus::Unknown), true)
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

pub(super) fn of_reuse(calls: &[CallRecord], unrepeated: Vec<&Effect>) -> String {
    let reused = calls.iter().filter(|call| call.summary.reused && call.summary.status == CallStatus::Ok).count();
    let mut text = format!("Resumed: {} reused.", count(reused, "call"));
    let (done, unknown): (Vec<&Effect>, Vec<&Effect>) =
        unrepeated.into_iter().partition(|effect| effect.outcome != Outcome::Unknown);
    for (label, effects) in [
        ("Earlier writes that stand, though not repeated", done),
        ("Earlier writes of unknown outcome, not repeated", unknown),
    ] {
        if let Some(list) = list(effects.iter().map(|effect| (&*effect.call.tool, &*effect.call.arguments)), true) {
            text += &format!(" {label}: {list}.");
        }
    }
    let label = "Failed before and not tried again, because later calls build on that";
    text.extend(
        line(label, calls.iter().filter(|call| call.is_repeated_failure()), true).map(|line| format!(" {line}.")),
    );
    text
}

/// Why a resumed run has stopped.
pub(super) fn of_stop(stop: &Stop, calls: &[CallRecord]) -> String {
    let has_written = |call: &CallRecord| {
        call.is_write() && !call.summary.reused && matches!(call.summary.status, CallStatus::Ok | CallStatus::Unknown)
    };
    let when = if calls.iter().any(has_written) { "before its next write" } else { "before it wrote anything new" };
    let why = match stop {
        Stop::Diverged(how) => how.clone(),
        Stop::Unmatched { new, finished } => {
            format!(
                "it called {} before repeating {}, which the failed run had sent",
                spell_call(new),
                spell_call(finished)
            )
        }
        Stop::SameTarget { new, later } => {
            format!("{} would land after {}, which has the same target", spell_call(new), spell_call(later))
        }
        Stop::BlindRetry { new } => {
            format!("it retries {}, whose outcome is unknown, without checking", spell_call(new))
        }
        Stop::Stale { read } => {
            format!("{} now gives another result than the failed run got, so read it again", spell_call(read))
        }
        Stop::Unverified { read, reason } => {
            format!("{} had to be checked for changes, and failed: {}", spell_call(read), clip(reason, 300))
        }
    };
    format!("The resumed run stopped {when}: {why}.")
}

/// Every write of a journal, one on a line, so that the model can tell what remains.
pub(super) fn of_standing_writes(journal: &Journal) -> String {
    let effects = journal.history();
    let writes = effects.iter().filter(|effect| effect.is_write());
    let (unknown, done): (Vec<&Effect>, _) = writes.partition(|effect| effect.outcome == Outcome::Unknown);
    let calls = |effects: Vec<&Effect>| effects.iter().map(|effect| spell_call(&effect.call)).collect::<Vec<_>>();
    let lists = [
        ("Writes that stand", calls(done)),
        ("Writes of unknown outcome", calls(unknown)),
        (
            "Writes that stand from the program that failed before",
            journal.start.superseded.iter().map(spell_call).collect(),
        ),
    ];
    let lists = lists.into_iter().filter(|(_, calls)| !calls.is_empty());
    lists.map(|(label, calls)| format!("{label}:\n{}\n", calls.join("\n"))).collect()
}

/// The same, cut to a size that a model can be shown with an error.
pub(super) fn of_standing_writes_briefly(journal: &Journal) -> String {
    shorten(of_standing_writes(journal).trim_end(), LISTED_WRITES_BYTES, false).into_owned()
}

/// What a suspended program that will never be continued has done.
pub(super) fn of_abandoned(suspended: &Suspended) -> String {
    format!("The program stopped where it waited.\n{}", of_standing_writes_briefly(&suspended.journal))
        .trim_end()
        .to_owned()
}

#[cfg(feature = "mcp")]
impl crate::executor::CallLog {
    /// What has become of the programs' calls that have ended so far.
    pub(crate) fn account(&self) -> Vec<String> {
        let ended = self.calls().into_iter().filter(|call| call.parent.is_some()).filter_map(|call| {
            let status = call.status.filter(|&status| status != CallStatus::NotStarted || call.error.is_some())?;
            Some(CallRecord {
                summary: CallSummary { id: call.id, tool: call.tool, status, reused: call.reused },
                arguments: call.arguments,
                access: Some(if call.is_write { Access::Exclusive } else { Access::ReadOnly }),
                is_denied: call.approved == Some(false),
                key: Default::default(),
                weight: 0,
            })
        });
        of_failure(&ended.collect::<Vec<_>>())
    }
}

fn spell_call(call: &CallEntry) -> String {
    spell(&(&call.tool, &call.arguments))
}

pub(super) fn spell((tool, arguments): &(&str, &str)) -> String {
    format!("{}({})", clip(tool, 100), clip(arguments, ARGUMENT_BYTES))
}

fn line<'a>(label: &str, calls: impl Iterator<Item = &'a CallRecord>, with_arguments: bool) -> Option<String> {
    Some(format!("{label}: {}", list(calls.map(|call| (&*call.summary.tool, &*call.arguments)), with_arguments)?))
}

fn list<'a>(calls: impl Iterator<Item = (&'a str, &'a str)>, with_arguments: bool) -> Option<String> {
    let calls: Vec<_> = calls.collect();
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
