//! What a runtime and a session hold, behind their public handles.

use std::{
    any::Any,
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{options::Options, registry::Sessions, settings::Settings, stored::Shared};
use crate::{
    executor::{Caller, Parallelism, Pipeline, asking_about},
    limits::Limits,
    pool::Pool,
    sdk::{self, Sdk},
    sync::lock,
    tool::{Catalog, Origin, Registry, Tool},
};

/// How many scopes' SDKs a runtime keeps for its new handles.
const CACHED_SDKS: usize = 8;

pub(super) struct RuntimeState {
    pub(super) settings: Settings,
    pub(super) pool: Arc<Pool>,
    /// `run_code` and `tool_help` without their bodies, so that all sessions share their validators.
    pub(super) run_code: Tool,
    pub(super) tool_help: Tool,
    pub(super) sessions: Mutex<Sessions>,
    sdks: SdkCache<CACHED_SDKS>,
}

impl RuntimeState {
    pub(super) fn new(settings: Settings, pool: Arc<Pool>) -> Self {
        let (run_code, tool_help) =
            (Tool::external(sdk::run_code_spec()), Tool::external(sdk::tool_help_spec()).read_only());
        Self { settings, pool, run_code, tool_help, sessions: Mutex::default(), sdks: SdkCache::default() }
    }
}

/// One handle of a session. Storage keeps only what is in `shared`.
#[derive(Clone)]
pub(crate) struct SessionState {
    pub(super) runtime: Arc<RuntimeState>,
    pub(super) shared: Arc<Shared>,
    pub(super) scope: Registry,
    pub(super) context: Option<Arc<dyn Any + Send + Sync>>,
    pub(super) user: Option<Arc<str>>,
    /// Set if they are tighter than the runtime's.
    pub(super) limits: Option<Arc<Limits>>,
    sdk: Arc<SdkCache<1>>,
}

impl SessionState {
    pub(super) fn open(runtime: Arc<RuntimeState>, id: Arc<str>, is_stored: bool, scope: Registry) -> Self {
        let settings = &runtime.settings;
        let new = |id| Shared::new(id, is_stored.then(|| settings.storage.clone()), settings.limits.claim);
        let shared = lock(&runtime.sessions).open(id, new);
        Self { runtime, shared, scope, context: None, user: None, limits: None, sdk: Arc::default() }
    }

    pub(super) fn limits(&self) -> &Limits {
        self.limits.as_deref().unwrap_or(&self.runtime.settings.limits)
    }

    pub(super) fn sdk(&self) -> Arc<Sdk> {
        let (catalog, settings, timeout) = (self.scope.catalog(), &self.runtime.settings, self.limits().timeout);
        let create = || {
            Arc::new(
                Sdk::new(catalog.clone(), settings.sdk.clone()).time_limit(timeout).modules(settings.modules.clone()),
            )
        };
        self.sdk.get(&catalog, timeout, || self.runtime.sdks.get(&catalog, timeout, create))
    }

    pub(super) fn pipeline(&self, caller: Caller, reserved: Vec<Arc<Tool>>, options: &Options) -> Arc<Pipeline> {
        let (settings, limits) = (&self.runtime.settings, self.limits());
        let policy = settings.policy.clone();
        Arc::new(Pipeline {
            scope: self.scope.clone(),
            reserved,
            caller,
            gate: self.shared.gate.clone(),
            parallelism: options.parallel_calls.map_or_else(|| settings.parallelism.clone(), Parallelism::Fixed),
            policy: if let Some(ask) = &options.ask { asking_about(policy, ask) } else { policy },
            approver: options.approver.clone().or_else(|| settings.approver.clone()),
            after_call: settings.after_call.clone(),
            events: options.events.clone().or_else(|| settings.events.clone()),
            log: options.log.clone(),
            origin: Arc::new(Origin {
                session: self.shared.id.clone(),
                context: self.context.clone(),
                depth: options.depth,
            }),
            grace: limits.grace,
            value_bytes: limits.value_bytes,
            attachment_bytes: limits.attachment_bytes,
            trace_content: settings.trace_content,
        })
    }
}

/// The last `N` SDKs that were made, each with the catalog and the time limit that it describes.
#[derive(Default)]
struct SdkCache<const N: usize>(Mutex<VecDeque<CachedSdk>>);

type CachedSdk = (Arc<Catalog>, Duration, Arc<Sdk>);

impl<const N: usize> SdkCache<N> {
    fn get(&self, catalog: &Arc<Catalog>, timeout: Duration, create: impl FnOnce() -> Arc<Sdk>) -> Arc<Sdk> {
        let mut cached = lock(&self.0);
        if let Some((.., sdk)) = cached.iter().find(|(of, limit, _)| Arc::ptr_eq(of, catalog) && *limit == timeout) {
            return sdk.clone();
        }
        let sdk = create();
        cached.truncate(N - 1);
        cached.push_front((catalog.clone(), timeout, sdk.clone()));
        sdk
    }
}
