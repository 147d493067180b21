//! The history of what models have done: each program, and each call that a model made directly.

mod draft;
mod redact;
mod run;

pub(crate) use draft::Draft;
pub(crate) use redact::Secrets;
pub use run::{LoggedRun, runs};

pub use crate::executor::LoggedCall;
