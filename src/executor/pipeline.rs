//! What the calls of one batch or one run have in common.

use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use super::{
    event::{Event, EventSender},
    gate::Gate,
    hooks::{AfterCall, Approver, Policy},
    log::CallLog,
};
use crate::{
    ids::unix_ms,
    tool::{Origin, Registry, Tool},
};

/// JSON text of this size takes long enough to parse or validate that it is done off the async threads.
pub(super) const LARGE_JSON: usize = 256 << 10;

/// How many calls may overlap.
#[derive(Clone)]
pub(crate) enum Parallelism {
    Fixed(NonZeroUsize),
    /// A callback that gives the limit. It is called again for each group of parallel calls.
    Sampled(Arc<dyn Fn() -> NonZeroUsize + Send + Sync>),
}

/// Who makes the calls.
#[derive(Clone)]
pub(crate) enum Caller {
    Model,
    Program { step: Arc<str> },
}

/// The tools, hooks and limits that apply to every call of one batch or one run.
#[derive(Clone)]
pub(crate) struct Pipeline {
    pub(crate) scope: Registry,
    /// `run_code` and `tool_help`. Every scope sees them, and they bypass `gate`, the session's lock on calls.
    pub(crate) reserved: Vec<Arc<Tool>>,
    pub(crate) caller: Caller,
    pub(crate) gate: Arc<Gate>,
    pub(crate) parallelism: Parallelism,
    pub(crate) policy: Option<Policy>,
    pub(crate) approver: Option<Approver>,
    pub(crate) after_call: Option<AfterCall>,
    pub(crate) events: Option<EventSender>,
    pub(crate) log: Option<CallLog>,
    pub(crate) origin: Arc<Origin>,
    pub(crate) grace: Duration,
    pub(crate) value_bytes: usize,
    pub(crate) attachment_bytes: usize,
    pub(crate) trace_content: bool,
}

impl Pipeline {
    pub(crate) fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.reserved.iter().find(|tool| tool.name() == name).cloned().or_else(|| self.scope.get(name))
    }

    /// Sends the event that `event` makes from the session's id and the time, if anybody listens.
    pub(crate) fn emit(&self, event: impl FnOnce(String, u64) -> Event) {
        if let Some(events) = &self.events {
            events.send(event(self.origin.session.to_string(), unix_ms()));
        }
    }

    pub(super) fn log_approval(&self, id: &str, tool: &str, approved: bool) {
        self.log.iter().for_each(|log| log.set_approved(id, self.parent(), tool, approved));
    }

    pub(super) fn is_reserved(&self, tool: &Arc<Tool>) -> bool {
        self.reserved.iter().any(|reserved| Arc::ptr_eq(reserved, tool))
    }

    pub(super) fn parent(&self) -> Option<&Arc<str>> {
        match &self.caller {
            Caller::Model => None,
            Caller::Program { step } => Some(step),
        }
    }
}
