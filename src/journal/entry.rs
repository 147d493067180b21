//! What a journal records. These types are the stored format: a change to them needs a new version.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    ipc::protocol::Reading,
    json::Json,
    tool::{Access, CallStatus, Image, Need, ToolError, Wait},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) step: String,
    pub(crate) source: String,
    pub(crate) seed: [u8; 32],
    pub(crate) resumed: bool,
    /// The clock readings of the run that this one resumes.
    pub(crate) clock: Vec<Reading>,
    /// The calls of the runs that this one resumes, in the order in which the program got their results.
    pub(crate) effects: Vec<Effect>,
    /// The finished writes of an unrelated failed program whose journal this journal replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) superseded: Vec<CallEntry>,
    /// Whether the source has more `catch` clauses and `.catch()` calls than that of the run being resumed.
    #[serde(default, rename = "addsCatch", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) adds_catch: bool,
    /// The indices in `effects` of the failures on which finished writes depend. These calls are not made again.
    #[serde(default, rename = "keptFailures", skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) kept_failures: BTreeSet<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// The program made a call. Calls are numbered from 0, in the order of these entries.
    Call(CallEntry),
    /// This call, which may change something, is about to start.
    Dispatch(u32),
    /// A call got its result. The program receives results in the order of these entries.
    Settle(Settled),
    /// The program set a timer in response to this call's failure.
    Handled(u32),
    /// This call, a new write, takes the place of the failed one at this index of [`Start::effects`].
    StandIn {
        call: u32,
        effect: usize,
    },
    Fire(Timer),
    /// The JSON text that `load`, or a question about tools, gave.
    Answer(Option<String>),
    Clock(Vec<Reading>),
    Suspend(Suspension),
    /// The program ran to its end.
    Finished,
    /// The journal reached its size limit here, and the rest of the run was not recorded.
    Outgrown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallEntry {
    pub(crate) tool: String,
    /// JSON text.
    pub(crate) arguments: String,
    pub(crate) raw: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settled {
    pub(crate) call: u32,
    pub(crate) access: Option<Access>,
    pub(crate) status: CallStatus,
    pub(crate) result: Result<Json, ToolError>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    /// For a reused result, the index in [`Start::effects`] of the earlier call that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reused: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Timer {
    pub(crate) id: u32,
    pub(crate) delay_ms: u32,
}

/// A call of an earlier run, and what came of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Effect {
    pub(crate) call: CallEntry,
    /// How many calls the program had made before this one.
    #[serde(default)]
    pub(crate) number: u32,
    /// How many calls the program had made when it got the result. Only later ones can depend on the result.
    #[serde(default)]
    pub(crate) settled_at: u32,
    pub(crate) access: Access,
    pub(crate) outcome: Outcome,
    /// What a failed call gave the program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<ToolError>,
    /// Whether the program responded to the call's failure with another call or a timer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) handled: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    /// The timers that fired after the previous effect's result and before this effect's result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) timers: Vec<Timer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Finished(Result<Json, ToolError>),
    /// A write that may or may not have happened.
    Unknown,
    /// The call failed or never started.
    Failed,
}

impl Settled {
    pub(crate) fn outcome(&self) -> Outcome {
        let is_write = self.access.is_some_and(Access::may_write);
        match self.status {
            CallStatus::Ok if is_write || self.result.is_ok() => Outcome::Finished(self.result.clone()),
            CallStatus::Unknown if is_write => Outcome::Unknown,
            _ => Outcome::Failed,
        }
    }

    pub(super) fn is_new_write(&self) -> bool {
        self.reused.is_none() && self.access.is_some_and(Access::may_write) && self.outcome() != Outcome::Failed
    }
}

impl Effect {
    /// Whether the call changed something, or may have.
    pub(crate) fn is_write(&self) -> bool {
        self.access.may_write() && self.outcome != Outcome::Failed
    }

    fn weight(&self) -> usize {
        let result = if let Outcome::Finished(result) = &self.outcome { weight(result, &self.images) } else { 0 };
        self.call.weight() + result + size_of_val(&*self.timers)
    }
}

/// The number of the last call among `effects` that changed something, or may have.
pub(super) fn last_write(effects: &[Effect]) -> Option<u32> {
    effects.iter().filter(|effect| effect.is_write()).map(|effect| effect.number).max()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Suspension {
    pub(crate) pending: Vec<(u32, Need)>,
    /// More about those pending calls that have a reason or a state, by number.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) waits: BTreeMap<u32, Wait>,
    /// Each timer that is set, with the time that it has left.
    pub(crate) timers: Vec<Timer>,
    /// For each tool that the program has called, a hash of its name and schemas without their descriptions.
    #[serde(default)]
    pub(crate) signatures: BTreeMap<String, String>,
    /// What version 1 stored instead: each tool's [`fingerprint`](crate::ToolSpec::fingerprint).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) fingerprints: BTreeMap<String, String>,
}

/// The approximate size of an entry in bytes, not counting the text that it holds.
const OVERHEAD: usize = 128;

impl Start {
    pub(super) fn weight(&self) -> usize {
        self.source.len() + size_of_val(&*self.clock) + self.effects.iter().map(Effect::weight).sum::<usize>()
    }
}

impl CallEntry {
    pub(super) fn parsed_arguments(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap_or_default()
    }

    /// A key that is equal for calls with the same tool and arguments, whatever the order of the arguments' fields.
    pub(super) fn key(&self) -> (String, String) {
        let mut arguments = self.parsed_arguments();
        arguments.sort_all_objects();
        (self.tool.clone(), arguments.to_string())
    }

    fn weight(&self) -> usize {
        OVERHEAD + self.tool.len() + self.arguments.len()
    }
}

impl Entry {
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Call(call) => call.weight(),
            Self::Settle(settled) => weight(&settled.result, &settled.images),
            Self::Answer(answer) => OVERHEAD + answer.as_ref().map_or(0, String::len),
            Self::Clock(readings) => OVERHEAD + 2 * size_of_val(&**readings),
            _ => OVERHEAD,
        }
    }
}

fn weight(result: &Result<Json, ToolError>, images: &[Image]) -> usize {
    let text = match result {
        Ok(value) => value.as_str().len(),
        Err(error) => error.message.len() + error.data.as_ref().map_or(0, |data| data.as_str().len()),
    };
    OVERHEAD + text + images.iter().map(|image| image.data.len()).sum::<usize>()
}
