//! What the host and a worker say to each other. Values cross as JSON text.
//!
//! What a program does depends only on the [`Command`]s that it gets, their order, and the clock readings that it
//! reports. A run can therefore be replayed from a record of those.

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// From the host to a worker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Command<'a> {
    Run(#[serde(borrow)] Start<'a>),
    /// Whether to run the program, in reply to [`Report::CallSites`].
    Proceed(bool),
    /// The result of a call. Calls are numbered from 0 in the order made.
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
    /// The run has stopped repeating an earlier one, so the worker discards the recorded clock readings.
    UseRealClock,
    /// The reply to a [`Report::Ask`]. The worker handles it ahead of any commands that are queued.
    Answer(Option<&'a str>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Start<'a> {
    pub(crate) source: &'a str,
    /// The file name and the text of each module that the program may import.
    #[serde(borrow)]
    pub(crate) modules: Vec<(&'a str, &'a str)>,
    pub(crate) mode: StartMode,
    pub(crate) seed: [u8; 32],
    /// Recorded readings that the clock gives before it follows real time.
    pub(crate) clock: Vec<Reading>,
    pub(crate) bounds: Bounds,
    /// Whether the worker may busy-wait for commands, which pays only if it has a core to itself.
    pub(crate) spin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StartMode {
    /// Report the call sites, if there are any, and wait for [`Command::Proceed`].
    Preflight,
    /// Like `Preflight`, but report the call sites even if there are none.
    Check,
    Unchecked,
}

/// The limits that a worker applies. The host does not rely on that, and checks what it receives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Bounds {
    pub(crate) source_depth: usize,
    pub(crate) value_bytes: usize,
    pub(crate) value_depth: usize,
    pub(crate) printed_bytes: usize,
}

/// A series of equal clock readings: the clock gave `unix_ms`, `times` times in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reading {
    pub(crate) unix_ms: i64,
    pub(crate) times: u64,
}

/// From a worker to the host, which trusts none of it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report<'a> {
    /// The worker has started. This is its first message.
    Ready,
    /// The tool calls that the program is certain to make, as JSON text, for preflight.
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

/// A question that blocks the program until the host answers. The answer is JSON text.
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
    /// A value that is not printed as JSON, such as a `Map`: its printed text, and its JSON if that loses nothing.
    Other {
        text: &'a str,
        json: Option<&'a str>,
    },
}
