//! One run, on the host's side.
//!
//! `machine` makes every decision and never waits: it turns the worker's reports and the scheduler's progress into
//! actions. `driver` carries them out and waits for more. `launch` sets a run up, and `conclusion` makes its step.

mod action;
mod calls;
mod conclusion;
mod driver;
mod end;
mod lanes;
mod launch;
mod machine;
mod preflight;
mod transcript;
mod values;
mod watch;

pub(super) use end::Task;
pub(super) use launch::{check_answers, continue_from, start};
