//! What the machine asks its driver to do.

use crate::{
    executor::{Plan, ToolCall},
    json::Json,
};

#[expect(clippy::large_enum_variant, reason = "the queue is a few actions long, and a box would cost every call")]
pub(super) enum Action {
    /// Tell the worker whether the program has passed the preflight check.
    Proceed(bool),
    /// Answer the worker's question.
    Answer(Option<String>),
    /// Send a result for the worker to decode while the host validates it.
    Stage {
        call: u32,
        value: Json,
    },
    ResolveStaged {
        call: u32,
    },
    Resolve {
        call: u32,
        value: Json,
    },
    Reject {
        call: u32,
        error: String,
    },
    Fire {
        timer: u32,
    },
    UseRealClock,
    /// Hand a call to a scheduler, which reports on it under `number`.
    Submit {
        lane: Lane,
        number: usize,
        call: ToolCall,
        plan: Plan,
    },
    /// Start the write that the scheduler is holding under `Plan::RunWhenReleased`.
    ReleaseWrite,
    HoldWrites(bool),
    /// Open the journal file, because the replay is over and the run is about to record new entries.
    OpenJournal,
    /// A write is about to start, so the journal must reach the disk first.
    SyncJournal,
}

/// A queue of calls. A resumed run has three, so that a waiting write does not block the calls that it waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    /// Calls that get recorded results.
    Reused,
    /// Reused reads that are made again, to see whether their results have changed.
    Reread,
    /// The program's calls that are executed.
    Live,
}
