//! What all sessions share.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use super::{RuntimeBuilder, Session, reserved::Reserved};
use crate::{
    executor::Width,
    limits::Limits,
    pool::Pool,
    sdk::{Sdk, SdkOptions},
    sync::lock,
    tool::{Catalog, Registry},
};

/// Tools, settings and a pool of workers. Make one for the whole application; clones share it.
///
/// Its futures need a tokio runtime with time and I/O enabled, of either flavour.
#[derive(Clone)]
pub struct Runtime(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) settings: RuntimeBuilder,
    pub(super) width: Width,
    pub(super) pool: Arc<Pool>,
    pub(super) reserved: Reserved,
    pub(super) sdk: SdkCache,
}

impl Runtime {
    /// Starts from the default settings and no tools.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::new()
    }

    pub(super) fn new(settings: RuntimeBuilder, width: Width, pool: Arc<Pool>) -> Self {
        Self(Arc::new(Shared { settings, width, pool, reserved: Reserved::new(), sdk: SdkCache::default() }))
    }

    /// A session for one conversation.
    pub fn session(&self) -> Session {
        self.session_in(self.tools().clone())
    }

    /// A session that sees the tools of `scope`, which is usually [made from](Registry::scope) the runtime's own.
    pub fn session_in(&self, scope: Registry) -> Session {
        Session::new(self.clone(), scope)
    }

    /// The outermost scope.
    pub fn tools(&self) -> &Registry {
        &self.0.settings.tools
    }

    /// The bounds on runs and calls.
    pub fn limits(&self) -> &Limits {
        &self.0.settings.limits
    }

    /// How tools are presented to the model.
    pub fn sdk(&self) -> &SdkOptions {
        &self.0.settings.sdk
    }

    #[cfg(fuzzing)]
    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Waits for the runs under way, then ends the workers. Later runs fail as aborted.
    ///
    /// Dropping every clone of the runtime and its sessions also ends the workers, as does the host's death.
    pub async fn shutdown(&self) {
        self.0.pool.shut_down().await;
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runtime").field(&self.0.settings).finish()
    }
}

/// The SDK of the catalog that was last asked for.
#[derive(Default)]
pub(super) struct SdkCache(Mutex<Option<(Arc<Catalog>, Arc<Sdk>)>>);

impl SdkCache {
    pub(super) fn get(&self, catalog: &Arc<Catalog>, create: impl FnOnce() -> Arc<Sdk>) -> Arc<Sdk> {
        let mut cached = lock(&self.0);
        cached.take_if(|(of, _)| !Arc::ptr_eq(of, catalog));
        cached.get_or_insert_with(|| (catalog.clone(), create())).1.clone()
    }
}
