//! What a journal records. These types are the stored format: a change to them needs a new version.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    ipc::protocol::Reading,
    json::Json,
    session::Need,
    tool::{Access, CallStatus, Image, ToolError},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) step: String,
    pub(crate) source: String,
    pub(crate) seed: [u8; 32],
    pub(crate) resumed: bool,
    /// The readings of the run that this one resumes.
    pub(crate) clock: Vec<Reading>,
    /// What the runs before it did.
    pub(crate) effects: Vec<Effect>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// Calls are numbered from 0.
    Call(CallEntry),
    /// This call, which may change something, is about to start.
    Dispatch(u32),
    /// The program gets results in the order of these entries.
    Settle(Settled),
    Fire(Timer),
    /// The JSON text that `load`, or a question about tools, gave.
    Answer(Option<String>),
    Clock(Vec<Reading>),
    Suspend(Suspension),
    /// The run went on unrecorded.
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
    /// The place in [`Start::effects`] that the result came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reused: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Timer {
    pub(crate) id: u32,
    pub(crate) delay_ms: u32,
}

/// A call of an earlier run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Effect {
    pub(crate) call: CallEntry,
    pub(crate) access: Access,
    pub(crate) outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    /// The timers that fired between the effect before and this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) timers: Vec<Timer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Finished(Result<Json, ToolError>),
    /// A write that may or may not have happened.
    Unknown,
    /// The call is to run again; only its place among the others matters.
    Failed,
}

impl Effect {
    pub(crate) fn is_write(&self) -> bool {
        self.access.may_write() && self.outcome != Outcome::Failed
    }

    fn weight(&self) -> usize {
        let result = if let Outcome::Finished(result) = &self.outcome { weight(result, &self.images) } else { 0 };
        self.call.weight() + result + size_of_val(&*self.timers)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Suspension {
    pub(crate) pending: Vec<(u32, Need)>,
    /// Each timer that is set, with the time that it has left.
    pub(crate) timers: Vec<Timer>,
    /// Of the tools that the program has called.
    pub(crate) fingerprints: BTreeMap<String, String>,
}

/// Roughly what an entry takes, in memory or in a file.
const OVERHEAD: usize = 128;

impl Start {
    pub(super) fn weight(&self) -> usize {
        self.source.len() + size_of_val(&*self.clock) + self.effects.iter().map(Effect::weight).sum::<usize>()
    }
}

impl CallEntry {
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
            Self::Dispatch(_) | Self::Fire(_) | Self::Suspend(_) | Self::Outgrown => OVERHEAD,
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
