//! Joins workers and the executor: the runtime, its sessions, and what a step leaves behind.

mod account;
mod builder;
mod conversation;
mod options;
mod output;
mod reserved;
mod run;
mod runtime;
mod step;
mod store;
mod suspended;

pub use builder::{BuildError, RuntimeBuilder};
pub use conversation::Session;
pub use options::Options;
pub use runtime::Runtime;
pub use step::{CallSummary, Step, StepError};
pub use store::StoreFull;
pub use suspended::{Need, PendingCall, Suspended};
