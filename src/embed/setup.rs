//! The runtime that a host starts, with its scopes and sessions.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    Result, hooks,
    protocol::{Id, ScopeChange, SessionOptions, Setup},
    scopes::Scope,
};
use crate::{
    config::{Config, merge_limits},
    modules::Modules,
    pool::Placement,
    session::{Runtime, Session},
    sources::mcp::{ServerState, Upstreams},
    tool::Registry,
};

pub(super) struct Embedded {
    runtime: Runtime,
    config: Config,
    pub(super) has_storage: bool,
    upstreams: Upstreams,
    scopes: FxHashMap<Id, Scope>,
    sessions: FxHashMap<Id, Session>,
}

impl Embedded {
    pub(super) async fn start(setup: Setup, placement: Placement) -> Result<Self> {
        let mut config = Config::load_and(&setup.config, &Value::Object(setup.settings))?;
        if let Some(modules) = setup.modules {
            config.modules = Modules::new(modules)?;
        }
        let storage = config.open_storage().await?;
        let tools = Registry::new();
        let (builder, upstreams) = config.start(&tools);
        let mut builder = builder.placement(placement).policy(hooks::policy);
        let has_storage = storage.is_some();
        if let Some(storage) = storage {
            builder = builder.storage(storage);
        }
        if setup.after {
            builder = builder.after_call(hooks::after_call);
        }
        let runtime = match builder.build() {
            Ok(runtime) => runtime,
            Err(error) => {
                upstreams.shutdown().await;
                return Err(error.into());
            }
        };
        let scopes = [(0, Scope { tools, view: runtime.tools().clone() })].into_iter().collect();
        Ok(Self { runtime, config, has_storage, upstreams, scopes, sessions: FxHashMap::default() })
    }

    /// Waits until each server has started or failed, and gives what the host's programmer should know.
    pub(super) fn warnings(&self) -> impl Future<Output = Vec<String>> + use<> {
        let (mut warnings, servers) = (self.config.warnings.clone(), self.upstreams.servers().clone());
        let left_out = self.config.unsupported.iter();
        warnings.extend(left_out.map(|server| format!("server {} is left out: {}", server.name, server.reason)));
        async move {
            servers.settled(|_| true).await;
            let failed = servers.status().into_iter().filter(|it| !matches!(it.state, ServerState::Ready { .. }));
            warnings.extend(failed.map(|server| format!("server {server}")));
            warnings
        }
    }

    pub(super) fn change_scope(&mut self, number: Id, parent: Option<Id>, change: ScopeChange) -> Result<()> {
        let Some(parent) = parent else { return self.scope(number)?.apply(change) };
        if self.scopes.contains_key(&number) {
            return Err(format!("there is already a scope {number}").into());
        }
        let scope = self.scope(parent)?.inner();
        scope.apply(change)?;
        self.scopes.insert(number, scope);
        Ok(())
    }

    pub(super) fn open(&mut self, number: Id, options: SessionOptions) -> Result<()> {
        if self.sessions.contains_key(&number) {
            return Err(format!("there is already a session {number}").into());
        }
        let scope = self.scope(options.scope)?.view.clone();
        let mut session = match options.id {
            Some(id) => self.runtime.open_session_in(id, scope),
            None => self.runtime.session_in(scope),
        };
        if let Some(keys) = options.limits {
            let mut limits = self.runtime.limits().clone();
            merge_limits(&mut limits, &Value::Object(keys))?;
            session = session.with_limits(limits);
        }
        if let Some(user) = options.user {
            session = session.with_user(user);
        }
        self.sessions.insert(number, session);
        Ok(())
    }

    pub(super) fn release(&mut self, scopes: &[Id], sessions: &[Id]) {
        scopes.iter().for_each(|number| drop(self.scopes.remove(number)));
        sessions.iter().for_each(|number| drop(self.sessions.remove(number)));
    }

    pub(super) fn session(&self, number: Id) -> Result<Session> {
        Ok(self.sessions.get(&number).ok_or_else(|| format!("there is no session {number}"))?.clone())
    }

    fn scope(&self, number: Id) -> Result<&Scope> {
        Ok(self.scopes.get(&number).ok_or_else(|| format!("there is no scope {number}"))?)
    }

    pub(super) async fn shutdown(self) {
        tokio::join!(self.runtime.shutdown(), self.upstreams.shutdown());
    }
}
