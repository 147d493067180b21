//! The record of a run, from which a mended program resumes and a suspended one continues.
//!
//! A run writes its [`Entry`]s to a [`Recorder`], and asks its [`Course`] whether a call is live or reused, and what
//! the program gets next. Only `file` does I/O. `docs/state.md` has the rules and the format.

mod course;
mod entry;
mod error;
mod file;
mod format;
mod history;
mod keys;
mod matching;
mod order;
mod record;
mod recorder;
mod rehearsal;
mod replay;
mod resume;
mod staleness;
mod steering;
mod suspended;
mod target;
mod timers;

pub(crate) use course::Course;
pub(crate) use entry::{CallEntry, Effect, Entry, Outcome, Settled, Start, Suspension, Timer};
pub use error::JournalError;
pub(crate) use file::{Flush, JournalFile};
pub(crate) use history::LastFailure;
pub(crate) use keys::Keys;
pub use record::Journal;
pub(crate) use record::call_id;
pub(crate) use recorder::Recorder;
pub(crate) use steering::{Moment, Next, Route, Stop};
pub use suspended::{PendingBatch, PendingCall, Suspended};
pub(crate) use timers::Timers;
