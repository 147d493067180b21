//! A loaded configuration, and how it becomes a runtime.

use std::{sync::Arc, time::Duration};

use super::{error::ConfigError, rules::ToolRules, storage::StorageSettings, users::Users};
use crate::{
    gateway::User,
    limits::Limits,
    modules::Modules,
    sdk::SdkOptions,
    session::{Runtime, RuntimeBuilder},
    sources::mcp::{ServerConfig, UpstreamOptions, Upstreams},
    storage::{Storage, StorageError},
    tool::{Mode, Registry, Toolset},
};

/// A gateway's client need not wait for a run to end, so the run may take much longer than a client would wait.
const GATEWAY_TIMEOUT: Duration = Duration::from_mins(30);

/// The settings of one or more files. `Config::default()` has no servers, and the default of every setting.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// The enabled servers, with variables filled in.
    pub servers: Vec<ServerConfig>,
    /// The enabled servers that cannot be used, such as those with another transport or an unset variable.
    pub unsupported: Vec<UnsupportedServer>,
    /// The time that a server has to start and list its tools, from the key `serverStartupTimeout`.
    pub startup_timeout: Option<Duration>,
    /// Whether the model calls tools through programs, directly or both, from the key `mode`.
    pub mode: Mode,
    /// How many calls may run at once, from the key `maxParallelToolCalls`.
    pub max_parallel_calls: Option<usize>,
    /// The bounds on programs and calls, from the key `limits`.
    pub limits: Limits,
    /// The modules that programs can import, from the folder that the key `modules` names.
    pub modules: Modules,
    /// Whether runs are added to the history, from the key `history`. By default they are, where there is storage.
    pub history: Option<bool>,
    pub(super) storage: StorageSettings,
    /// What a model is told about the tools, from `presentation` and related keys.
    pub sdk: SdkOptions,
    /// When a gateway answers for a program that is still running, from the key `replyWithin`.
    pub reply_within: Option<Duration>,
    /// A message for the user about each setting in the files that has no effect.
    pub warnings: Vec<String>,
    pub(super) rules: ToolRules,
    pub(super) users: Users,
    /// Whether a file sets `limits.timeout`.
    pub(super) has_timeout: bool,
}

/// A valid server entry that cannot be used here. The other servers start without it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnsupportedServer {
    /// The server's name, which is its key in `mcpServers`.
    pub name: String,
    /// Why the server cannot be used, with the file and line of the setting at fault.
    pub reason: ConfigError,
}

impl Config {
    /// Starts the servers in the background, and prepares a runtime with these settings. Call it within tokio.
    ///
    /// Each server's tools join `tools` when it is ready. The runtime sees `tools` through the configured
    /// restrictions, so they apply to the host's own tools too. Calls under `tools.ask` need approval even if a later
    /// [`policy`](RuntimeBuilder::policy) allows them: give the builder an approver, or they are denied.
    pub fn start(&self, tools: &Registry) -> (RuntimeBuilder, Upstreams) {
        for UnsupportedServer { name, .. } in &self.unsupported {
            let unavailable = Some("its configuration cannot be used; `ptc tools` says why".into());
            tools.describe_toolset(Toolset { unavailable, ..Toolset::new(name, "") });
        }
        let upstreams = Upstreams::start(self.servers.clone(), tools, self.upstream_options());
        let mut builder = Runtime::builder()
            .tools(self.scope(tools))
            .limits(self.limits.clone())
            .sdk(self.sdk.clone())
            .modules(self.modules.clone());
        if let Some(limit) = self.max_parallel_calls {
            builder = builder.max_parallel_calls(limit);
        }
        builder = self.history.into_iter().fold(builder, RuntimeBuilder::history);
        builder = builder.secrets(self.servers.iter().flat_map(ServerConfig::known_secrets).chain(self.users.tokens()));
        if !self.rules.ask.is_empty() {
            builder = builder.ask_about(self.rules.ask.patterns.clone());
        }
        (builder, upstreams)
    }

    /// Raises the time limit of runs and calls to a gateway's default of 30 minutes, unless a file has set it.
    pub fn allow_long_jobs(&mut self) {
        if !self.has_timeout {
            self.limits.timeout = GATEWAY_TIMEOUT;
        }
    }

    /// A gateway's users, from the key `users`. Each sees `tools`, usually the runtime's, through their own rules.
    ///
    /// Fails if a user has no token, as when its variable is not set.
    pub fn users(&self, tools: &Registry) -> Result<Vec<User>, ConfigError> {
        self.users.build(tools)
    }

    /// The settings that apply to every server.
    pub fn upstream_options(&self) -> UpstreamOptions {
        let defaults = UpstreamOptions::default();
        UpstreamOptions {
            parallel: self.rules.parallel.patterns.clone(),
            read_only: self.rules.read_only.patterns.clone(),
            exclusive: self.rules.exclusive.patterns.clone(),
            value_bytes: self.limits.value_bytes,
            startup_timeout: self.startup_timeout.unwrap_or(defaults.startup_timeout),
            call_timeout: self.limits.timeout,
        }
    }

    /// Opens what the key `storage` names, for [`RuntimeBuilder::storage`]. Gives `None` if the key is not set.
    pub async fn open_storage(&self) -> Result<Option<Arc<dyn Storage>>, StorageError> {
        self.storage.open().await
    }

    /// Opens the SQLite file in the user's [state folder](crate::storage::state_folder) that `ptc serve` uses if the
    /// key `storage` is not set.
    pub async fn open_default_storage(&self) -> Result<Arc<dyn Storage>, StorageError> {
        self.storage.open_default().await
    }

    /// What a model sees of `tools`: a scope with the configured mode, `only`, `hide` and `direct`.
    pub fn scope(&self, tools: &Registry) -> Registry {
        let scope = self.rules.scope(tools);
        scope.set_mode(self.mode);
        scope
    }

    /// Whether `tools.ask` covers the tool of this name.
    pub fn asks(&self, tool: &str) -> bool {
        self.rules.ask.patterns.matches(tool)
    }

    /// A warning for each glob under the key `tools`, or name in `disabledTools`, that matches no registered tool. A
    /// misspelt `ask` or `hide` protects nothing. Call this once every server has started or failed.
    pub fn unmatched_globs(&self, tools: &Registry) -> Vec<String> {
        self.users.rules().chain([&self.rules]).flat_map(|rules| rules.unmatched(tools)).collect()
    }
}
