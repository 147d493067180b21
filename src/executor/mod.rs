//! The one call pipeline and the one scheduler, shared by native batches and by programs.
//!
//! A call waits its turn in `scheduler`, is resolved and validated in `admission`, meets the policy in `candidate`,
//! and runs in `dispatch`.

mod admission;
mod call;
mod candidate;
mod dispatch;
mod event;
mod gate;
mod hooks;
mod log;
mod nesting;
mod pipeline;
mod scheduler;

pub(crate) use admission::{invalid_arguments, parse_arguments, unknown_tool};
pub(crate) use call::Plan;
pub use call::{Arguments, CallResult, ToolCall};
pub(crate) use dispatch::review_call;
pub use event::{Event, EventSender, Events, event_channel};
pub(crate) use gate::Gate;
pub(crate) use hooks::asking_about;
pub(crate) use hooks::{AfterCall, Approver, Policy, boxed};
pub use hooks::{Approval, Decision, Request};
pub(crate) use log::CallLog;
pub use log::LoggedCall;
pub(crate) use nesting::current_depth;
pub(crate) use pipeline::{Caller, Parallelism, Pipeline};
pub(crate) use scheduler::{Progress, Scheduler};
