//! What the host and a worker say to each other. Values cross as JSON text.
//!
//! A program's course depends only on the [`Command`]s it gets, their order, and the clock readings it reports.
//! That is what makes a run replayable.

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// A worker from another build may speak another protocol.
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// From the host to a worker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Command<'a> {
    Run(#[serde(borrow)] Start<'a>),
    /// The verdict on a [`Report::CallSites`].
    Proceed(bool),
    /// Calls are numbered from 0 in the order made.
    Resolve {
        call: u32,
        value: &'a str,
    },
    /// A result to decode now, while the host validates it. The program sees it only at `ResolveStaged`.
    Stage {
        call: u32,
        value: &'a str,
    },
    ResolveStaged {
        call: u32,
    },
    Reject {
        call: u32,
        error: &'a str,
    },
    Fire {
        timer: u32,
    },
    /// The run no longer repeats an earlier one, so recorded clock readings are of no more use.
    UseRealClock,
    /// The reply to a [`Report::Ask`]. It overtakes the commands before it.
    Answer(Option<&'a str>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Start<'a> {
    pub(crate) source: &'a str,
    pub(crate) mode: StartMode,
    pub(crate) seed: [u8; 32],
    /// What the clock reads at first.
    pub(crate) clock: Vec<Reading>,
    pub(crate) bounds: Bounds,
    /// Whether a core is free for the worker to wait on without sleeping.
    pub(crate) spin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StartMode {
    /// Report the call sites, if there are any, and wait for [`Command::Proceed`].
    Preflight,
    /// Report the call sites even if there are none.
    Check,
    Unchecked,
}

/// The limits that a worker must know. The host enforces its own side whatever the worker does.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Bounds {
    pub(crate) source_depth: usize,
    pub(crate) value_bytes: usize,
    pub(crate) value_depth: usize,
    pub(crate) printed_bytes: usize,
}

/// The clock read `unix_ms` this many `times` in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reading {
    pub(crate) unix_ms: i64,
    pub(crate) times: u64,
}

/// From a worker to the host, which trusts none of it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report<'a> {
    Ready {
        version: &'a str,
    },
    /// The JSON text of the program's certain calls.
    CallSites(&'a str),
    Call {
        tool: &'a str,
        arguments: &'a str,
        raw: bool,
    },
    Print(&'a str),
    Image {
        mime_type: &'a str,
        data: &'a str,
    },
    SetTimer {
        timer: u32,
        delay_ms: u32,
    },
    ClearTimer {
        timer: u32,
    },
    Store {
        key: &'a str,
        value: Option<&'a str>,
    },
    Ask(#[serde(borrow)] Question<'a>),
    Clock(Vec<Reading>),
    /// The heap has grown to this size.
    Heap {
        bytes: usize,
    },
    /// The program has dealt with this many commands since `Run`, and waits for more.
    Idle {
        handled: u64,
    },
    Finished(#[serde(borrow)] Returned<'a>),
    Failed(Failure),
}

/// What a program needs to know at once. The answer is JSON text.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Question<'a> {
    Load { key: &'a str },
    HasTool { name: &'a str },
    ToolNames,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Returned<'a> {
    Nothing,
    String(&'a str),
    Json(&'a str),
    /// A value that prints otherwise than as JSON, and what JSON makes of it if that is faithful.
    Other {
        text: &'a str,
        json: Option<&'a str>,
    },
}
