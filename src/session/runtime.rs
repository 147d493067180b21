//! What all sessions share.

use std::{fmt, sync::Arc};

use super::{
    conversation::Session,
    settings::Settings,
    state::{RuntimeState, SessionState},
};
use crate::{limits::Limits, pool::Pool, sdk::SdkOptions, tool::Registry};

/// Tools, settings and a pool of workers. Make one for the whole application; clones share it.
///
/// Its futures need a tokio runtime with time and I/O enabled, of either flavour.
#[derive(Clone)]
pub struct Runtime(Arc<RuntimeState>);

impl Runtime {
    pub(super) fn new(settings: Settings, pool: Arc<Pool>) -> Self {
        Self(Arc::new(RuntimeState::new(settings, pool)))
    }

    /// A session for one conversation.
    pub fn session(&self) -> Session {
        self.session_in(self.tools().clone())
    }

    /// A session that sees the tools of `scope`, which is usually [made from](Registry::scope) the runtime's own.
    pub fn session_in(&self, scope: Registry) -> Session {
        Session(SessionState::new(self.0.clone(), scope))
    }

    /// The runtime's registry, which `session` gives to new sessions.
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
        f.debug_struct("Runtime").field("limits", self.limits()).finish_non_exhaustive()
    }
}
