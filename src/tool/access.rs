//! Whether a call is a read or a write, and which calls it may overlap with.

use serde::{Deserialize, Serialize};

/// What a call may do, which decides what it may overlap with and whether a resumed run may repeat it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Changes nothing, and overlaps with other calls that are not exclusive.
    ReadOnly,
    /// May change something, but overlaps like a read.
    Parallel,
    /// Waits for every earlier call and holds back every later one. The default.
    Exclusive,
}

impl Access {
    pub(crate) fn may_write(self) -> bool {
        self != Self::ReadOnly
    }
}
