//! Joins workers and the executor: the runtime, its sessions, and what a step leaves behind.

mod account;
mod batch;
mod builder;
mod contents;
mod conversation;
mod edits;
mod error;
mod execute;
mod help;
mod options;
mod output;
mod registry;
mod round;
mod run;
mod run_code;
mod runtime;
mod settings;
mod state;
mod step;
mod steps;
mod store;
mod stored;
mod work;

pub use builder::{BuildError, RuntimeBuilder};
pub use conversation::Session;
pub use error::SessionError;
pub use options::Options;
pub use runtime::Runtime;
pub use step::{CallSummary, Step, StepError};
pub use store::StoreFull;
