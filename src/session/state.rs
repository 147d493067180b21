//! What a runtime and a session hold, behind their public handles.

use std::{
    any::Any,
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64},
    },
};

use super::{options::Options, settings::Settings, store::Store};
use crate::{
    executor::{Caller, Gate, Parallelism, Pipeline},
    journal::{LastFailure, Suspended},
    limits::Limits,
    pool::Pool,
    sdk::{self, Sdk},
    sync::lock,
    tool::{Catalog, Registry, Tool},
};

pub(super) struct RuntimeState {
    pub(super) settings: Settings,
    pub(super) pool: Arc<Pool>,
    /// `run_code` and `tool_help` without their bodies, so that all sessions share their validators.
    pub(super) run_code: Tool,
    pub(super) tool_help: Tool,
    sdk: SdkCache,
}

impl RuntimeState {
    pub(super) fn new(settings: Settings, pool: Arc<Pool>) -> Self {
        let (run_code, tool_help) =
            (Tool::external(sdk::run_code_spec()), Tool::external(sdk::tool_help_spec()).read_only());
        Self { settings, pool, run_code, tool_help, sdk: SdkCache::default() }
    }
}

#[derive(Clone)]
pub(crate) struct SessionState {
    pub(super) runtime: Arc<RuntimeState>,
    pub(super) shared: Arc<Shared>,
    pub(super) context: Option<Arc<dyn Any + Send + Sync>>,
}

/// What all clones of a session share.
pub(super) struct Shared {
    pub(super) scope: Registry,
    pub(super) gate: Gate,
    pub(super) store: Mutex<Store>,
    pub(super) last_failure: Mutex<LastFailure>,
    pub(super) is_resuming: AtomicBool,
    /// The program of the last `run_code` call, to which edits apply.
    pub(super) last_program: Mutex<Option<String>>,
    /// The latest `run_code` calls that were left pending, the oldest first.
    pub(super) pending_programs: Mutex<VecDeque<PendingProgram>>,
    pub(super) steps: AtomicU64,
    sdk: SdkCache,
}

/// A `run_code` call that waits for an answer.
pub(super) struct PendingProgram {
    pub(super) id: String,
    pub(super) code: String,
    /// `None` if the call itself waits for approval, so that the program has not started.
    pub(super) suspended: Option<Suspended>,
}

impl SessionState {
    pub(super) fn new(runtime: Arc<RuntimeState>, scope: Registry) -> Self {
        let (store, last_failure, is_resuming, last_program, pending_programs, steps, sdk) = Default::default();
        let shared = Shared {
            scope,
            gate: Gate::new(),
            store,
            last_failure,
            is_resuming,
            last_program,
            pending_programs,
            steps,
            sdk,
        };
        Self { runtime, shared: Arc::new(shared), context: None }
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.runtime.settings.limits
    }

    pub(super) fn sdk(&self) -> Arc<Sdk> {
        let (catalog, runtime) = (self.shared.scope.catalog(), &self.runtime);
        let create = || {
            Arc::new(
                Sdk::new(catalog.clone(), runtime.settings.sdk.clone())
                    .time_limit(self.limits().timeout)
                    .modules(runtime.settings.modules.clone()),
            )
        };
        self.shared.sdk.get(&catalog, || runtime.sdk.get(&catalog, create))
    }

    pub(super) fn pipeline(&self, caller: Caller, reserved: Vec<Arc<Tool>>, options: &Options) -> Arc<Pipeline> {
        let (settings, limits) = (&self.runtime.settings, self.limits());
        Arc::new(Pipeline {
            scope: self.shared.scope.clone(),
            reserved,
            caller,
            gate: self.shared.gate.clone(),
            parallelism: options.parallel_calls.map_or_else(|| settings.parallelism.clone(), Parallelism::Fixed),
            policy: settings.policy.clone(),
            approver: options.approver.clone().or_else(|| settings.approver.clone()),
            after_call: settings.after_call.clone(),
            events: options.events.clone().or_else(|| settings.events.clone()),
            context: self.context.clone(),
            grace: limits.grace,
            value_bytes: limits.value_bytes,
            attachment_bytes: limits.attachment_bytes,
            trace_content: settings.trace_content,
        })
    }
}

/// Caches the SDK of the most recently used catalog.
#[derive(Default)]
struct SdkCache(Mutex<Option<(Arc<Catalog>, Arc<Sdk>)>>);

impl SdkCache {
    fn get(&self, catalog: &Arc<Catalog>, create: impl FnOnce() -> Arc<Sdk>) -> Arc<Sdk> {
        let mut cached = lock(&self.0);
        cached.take_if(|(of, _)| !Arc::ptr_eq(of, catalog));
        cached.get_or_insert_with(|| (catalog.clone(), create())).1.clone()
    }
}
