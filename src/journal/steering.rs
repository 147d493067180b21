//! The types with which a run asks its `Course` what to do next, and gets the answer.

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
    /// Whether the program has handled every result and timer that it was sent.
    pub(crate) is_idle: bool,
    /// Some call is under way, so a result will come without the run doing anything.
    pub(crate) has_running_calls: bool,
}

/// How a call gets its result.
pub(crate) enum Route {
    /// The call is executed.
    Live,
    /// The call is executed. A write first waits for [`Next::StartWrite`].
    LiveOnceSafe,
    /// The call is validated and shown to the policy, and then gets this recorded result without running.
    Reused(Recorded),
    /// The run made this call before it was suspended. The call gets its result from the journal or, if the journal has
    /// none, is executed at [`Next::EndReplay`].
    Replayed,
}

/// What a run must do next.
pub(crate) enum Next {
    /// Give the program this result.
    Deliver(Settled),
    Fire(Timer),
    /// Make these reused reads again to see whether their results have changed. Report each result under its number.
    Reread(Vec<(usize, CallEntry)>),
    /// Let the waiting write start. `stands_in_for` is the index of the earlier failed write that it replaces, if any.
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
    /// End the rehearsal, because running further would show nothing more.
    EndRehearsal,
    /// Wait until something happens, or until this time.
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
    /// A replayed program did not do what its journal records.
    Diverged(String),
    /// The program made a new write before it had repeated a finished write of the earlier run.
    Unmatched { new: CallEntry, finished: CallEntry },
    /// A new write comes before a recorded call on the same target in the program, but would take effect after it.
    SameTarget { new: CallEntry, later: CallEntry },
    /// The program retries a write of unknown outcome without first reading anything to see whether it took effect.
    BlindRetry { new: CallEntry },
    /// A reused read now gives another result, and the run's own writes do not explain it.
    Stale { read: CallEntry },
    /// A reused read could not be made again.
    Unverified { read: CallEntry, reason: String },
}
