//! Joins workers and the executor: the runtime, its sessions, and what a step leaves behind.

mod account;
mod builder;
mod conversation;
mod edits;
mod help;
mod options;
mod output;
mod run;
mod run_code;
mod runtime;
mod settings;
mod state;
mod step;
mod store;

pub use builder::{BuildError, RuntimeBuilder};
pub use conversation::Session;
pub use options::Options;
pub use runtime::Runtime;
pub use step::{CallSummary, Step, StepError};
pub use store::StoreFull;
