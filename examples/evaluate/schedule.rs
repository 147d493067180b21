//! Which attempts are made, and in what order.

use std::fmt;

use ptc_host::{Mode, config::Config, sdk::Presentation};
use serde::{Deserialize, Serialize};

/// One way of presenting tools to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Arm {
    Native,
    Full,
    Selective,
    Signatures,
    /// What a host gets that sets no presentation
    Default,
}

impl Arm {
    pub(crate) fn apply(self, config: &mut Config) {
        (config.mode, config.sdk.presentation) = match self {
            Self::Native => (Mode::Native, None),
            Self::Default => (Mode::Ptc, None),
            Self::Full => (Mode::Ptc, Some(Presentation::Full)),
            Self::Selective => (Mode::Ptc, Some(Presentation::Selective)),
            Self::Signatures => (Mode::Ptc, Some(Presentation::Signatures)),
        };
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One attempt's place in the schedule.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) task: String,
    pub(crate) arm: Arm,
    pub(crate) repeat: usize,
}

/// Every arm in turn on each task. The arms rotate, so that none always meets a cold cache or a busy hour.
pub(crate) fn slots(tasks: &[String], arms: &[Arm], repeats: usize) -> Vec<Slot> {
    let mut arms = arms.to_vec();
    arms.sort();
    arms.dedup();
    let mut slots = Vec::new();
    for repeat in 1..=repeats {
        for (index, task) in tasks.iter().enumerate() {
            let rotated = arms.iter().cycle().skip(repeat - 1 + index).take(arms.len());
            slots.extend(rotated.map(|&arm| Slot { task: task.clone(), arm, repeat }));
        }
    }
    slots
}
