//! What a run asks its course, and what the course answers.

use std::time::Instant;

use super::{
    entry::{CallEntry, Settled, Timer},
    timers::Timers,
};
use crate::tool::Recorded;

/// The state of a run when it asks what to do next.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub(crate) now: Instant,
    pub(crate) timers: &'a Timers,
    /// The program has dealt with all that it was given.
    pub(crate) is_idle: bool,
    /// Some call is under way, so a result will come without the run doing anything.
    pub(crate) has_running_calls: bool,
}

/// How a call gets its result.
pub(crate) enum Route {
    /// It is executed.
    Live,
    /// It is executed, but if it is a write, only after [`Next::StartWrite`].
    LiveOnceSafe,
    /// It is validated and shown to the policy, and then gets this result.
    Reused(Recorded),
    /// The suspended run made it too. Its result is in the journal, or it is made at [`Next::EndReplay`].
    Replayed,
}

/// What a run must do next.
pub(crate) enum Next {
    /// Give the program this result.
    Deliver(Settled),
    Fire(Timer),
    /// Make these reads, and hand each result back under its number.
    Reread(Vec<(usize, CallEntry)>),
    /// Let the waiting write start. It may stand in for the failed effect at this index.
    StartWrite {
        call: u32,
        stands_in_for: Option<usize>,
    },
    /// The program has caught up with the earlier run, so its clock must stop repeating that run's readings.
    UseRealClock,
    /// The program is back where it was suspended. Make these calls, and set these timers in place of its own.
    EndReplay {
        calls: Vec<(u32, CallEntry, Route)>,
        timers: Vec<Timer>,
    },
    /// The rehearsal has shown all that it can.
    EndRehearsal,
    /// Nothing, until something happens or this time comes.
    Wait(Option<Instant>),
}

impl Next {
    /// Fires `timer` if it is due, and otherwise waits for it.
    pub(super) fn when_due(timer: Option<(Instant, Timer)>, now: Instant) -> Self {
        match timer {
            Some((due, timer)) if due <= now => Self::Fire(timer),
            _ => Self::Wait(timer.map(|(due, _)| due)),
        }
    }
}

/// Why a run that repeats an earlier one cannot go on.
pub(crate) enum Stop {
    /// A replay took another course than was recorded.
    Diverged(String),
    /// A new write came before a finished one had been matched.
    Unmatched { new: CallEntry, finished: CallEntry },
    /// A new write would land after a call that the program makes later on the same target.
    SameTarget { new: CallEntry, later: CallEntry },
    /// The program repeats a write of unknown outcome, and has read nothing that could tell that outcome.
    BlindRetry { new: CallEntry },
    /// A reused read now gives another result, and the run's own writes do not explain it.
    Stale { read: CallEntry },
    /// A reused read could not be made again.
    Unverified { read: CallEntry, reason: String },
}
