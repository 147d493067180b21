//! The one call pipeline and the one scheduler, shared by native batches and by programs.
//!
//! A call is resolved and validated in `admission`, waits its turn in `scheduler`, meets the policy in `head`,
//! and runs in `dispatch`.

mod admission;
mod call;
mod dispatch;
mod event;
mod gate;
mod head;
mod hooks;
mod scheduler;

use std::{any::Any, num::NonZeroUsize, sync::Arc, time::Duration};

pub(crate) use admission::{invalid_arguments, unknown_tool};
pub(crate) use call::Waiting;
pub use call::{Answer, Arguments, CallResult, ToolCall};
pub use event::{Event, EventSender, Events, event_channel};
pub(crate) use gate::Gate;
pub(crate) use head::Recorded;
pub(crate) use hooks::{AfterCall, Approver, Policy, boxed};
pub use hooks::{Approval, Decision, Request};
pub(crate) use scheduler::{Progress, Scheduler};

use crate::tool::{Registry, Tool};

/// JSON text of this size takes long enough to parse or validate that it is done off the async threads.
const LARGE_JSON: usize = 256 << 10;

/// Where the bound on overlapping calls comes from.
#[derive(Clone)]
pub(crate) enum Width {
    Fixed(NonZeroUsize),
    /// Asked again for each group of parallel calls.
    Sampled(Arc<dyn Fn() -> NonZeroUsize + Send + Sync>),
}

/// Who makes the calls.
#[derive(Clone)]
pub(crate) enum Caller {
    Model,
    Program { step: Arc<str> },
}

/// All that the calls of one batch or one run have in common.
#[derive(Clone)]
pub(crate) struct Pipeline {
    pub(crate) scope: Registry,
    /// Tools that every scope sees, and that take no part in the session's barriers.
    pub(crate) reserved: Vec<Arc<Tool>>,
    pub(crate) caller: Caller,
    pub(crate) gate: Gate,
    pub(crate) width: Width,
    pub(crate) policy: Option<Policy>,
    pub(crate) approver: Option<Approver>,
    pub(crate) after_call: Option<AfterCall>,
    pub(crate) events: Option<EventSender>,
    pub(crate) context: Option<Arc<dyn Any + Send + Sync>>,
    pub(crate) grace: Duration,
    pub(crate) value_bytes: usize,
    pub(crate) attachment_bytes: usize,
    pub(crate) trace_content: bool,
}

impl Pipeline {
    pub(crate) fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.reserved.iter().find(|tool| tool.name() == name).cloned().or_else(|| self.scope.get(name))
    }

    pub(crate) fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            events.send(event());
        }
    }

    fn is_reserved(&self, tool: &Arc<Tool>) -> bool {
        self.reserved.iter().any(|reserved| Arc::ptr_eq(reserved, tool))
    }

    fn parent(&self) -> Option<&Arc<str>> {
        match &self.caller {
            Caller::Model => None,
            Caller::Program { step } => Some(step),
        }
    }
}
