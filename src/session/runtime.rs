//! What all sessions share.

use std::{fmt, sync::Arc};

use super::{
    conversation::Session,
    settings::Settings,
    state::{RuntimeState, SessionState},
};
use crate::{
    executor::current_depth, ids, limits::Limits, pool::Pool, sdk::SdkOptions, storage::Storage, tool::Registry,
};

/// Tools, settings and a pool of workers. Make one for the whole application; clones share it.
///
/// Its futures need a tokio runtime with time and I/O enabled, of either flavour.
#[derive(Clone)]
pub struct Runtime(Arc<RuntimeState>);

impl Runtime {
    pub(super) fn new(settings: Settings, pool: Arc<Pool>) -> Self {
        Self(Arc::new(RuntimeState::new(settings, pool)))
    }

    /// A session for one conversation, with a new [id](Session::id). Unless the runtime was given
    /// [storage](crate::RuntimeBuilder::storage), it ends with its last handle.
    pub fn session(&self) -> Session {
        self.session_in(self.tools().clone())
    }

    /// A session that sees the tools of `scope`, which is usually [made from](Registry::scope) the runtime's own.
    pub fn session_in(&self, scope: Registry) -> Session {
        let id = format!("{:032x}", ids::random());
        Session(SessionState::open(self.0.clone(), id.into(), self.0.settings.is_storage_given, scope))
    }

    /// The session with this id in the runtime's storage, which is empty if there is none. Storage is first read when
    /// the session is used. An id has 1 to 200 bytes.
    ///
    /// Whoever chooses the id reaches the session: build it from the authenticated user, not from a request alone.
    pub fn open_session(&self, id: impl AsRef<str>) -> Session {
        self.open_session_in(id, self.tools().clone())
    }

    /// [`open_session`](Self::open_session), with the tools of `scope`. Storage keeps no scope, context or limits.
    pub fn open_session_in(&self, id: impl AsRef<str>, scope: Registry) -> Session {
        Session(SessionState::open(self.0.clone(), id.as_ref().into(), true, scope))
    }

    /// Where sessions and their history are kept.
    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.0.settings.storage
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn events(&self) -> Option<&crate::executor::EventSender> {
        self.0.settings.events.as_ref()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn has_after_hook(&self) -> bool {
        self.0.settings.after_call.is_some()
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

    /// Waits for the runs under way, then ends the workers. Later runs fail as aborted, except those of
    /// sub-agents for which a run waits. Called from a tool's body, it begins the shutdown and returns at once.
    ///
    /// Dropping every clone of the runtime and its sessions also ends the workers, as does the host's death.
    pub async fn shutdown(&self) {
        let pool = self.0.pool.clone();
        let shutting_down = async move { pool.shut_down().await };
        if current_depth() == 0 { shutting_down.await } else { drop(tokio::spawn(shutting_down)) }
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("limits", self.limits()).finish_non_exhaustive()
    }
}
