//! Configuration files: JSON with comments or YAML, including an MCP client's own file.
//!
//! ```no_run
//! use ptc_host::{Registry, config::Config};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let (builder, upstreams) = Config::load(["mcp.json"])?.start(&Registry::new());
//! let runtime = builder.build()?;
//! upstreams.settled().await;
//! println!("{}", runtime.session().run("return Object.keys(tools)").await.output);
//! upstreams.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod error;
mod field;
mod limits;
mod load;
mod rules;
mod server;
mod tree;
mod units;
mod variables;

use std::{path::Path, time::Duration};

pub use error::ConfigError;
pub use units::{UnitError, parse_duration, parse_size};

use crate::{
    limits::Limits,
    sdk::SdkOptions,
    session::{Runtime, RuntimeBuilder},
    sources::mcp::{ServerConfig, UpstreamOptions, Upstreams},
    tool::{Mode, Registry, Toolset},
};

/// The settings of one or more files. The default is that of no file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// The enabled servers, with variables filled in.
    pub servers: Vec<ServerConfig>,
    /// The enabled servers that cannot be used, such as those with another transport.
    pub unsupported: Vec<UnsupportedServer>,
    /// `serverStartupTimeout`.
    pub startup_timeout: Option<Duration>,
    /// `mode`.
    pub mode: Mode,
    /// `maxParallelToolCalls`.
    pub max_parallel_calls: Option<usize>,
    /// `limits`.
    pub limits: Limits,
    /// `presentation` and the other keys on what a model is shown.
    pub sdk: SdkOptions,
    /// What the files say to no effect, for the host to show.
    pub warnings: Vec<String>,
    rules: rules::ToolRules,
}

/// A server entry that is right for the client whose file it is, but that this crate cannot use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnsupportedServer {
    /// Its key in `mcpServers`.
    pub name: String,
    /// What is not supported, and where.
    pub reason: ConfigError,
}

impl Config {
    /// Reads `files` in order. A later file wins, except that restrictions under `tools` add up.
    pub fn load(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, ConfigError> {
        Self::load_with(files, |name| std::env::var(name).ok())
    }

    /// Like [`Config::load`], but `${NAME}` comes from `variable` rather than from the environment.
    pub fn load_with(
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let files: Vec<_> = files.into_iter().collect();
        load::load(&files.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &variable)
    }

    /// Starts the servers in the background, and prepares a runtime with these settings. Call it within tokio.
    ///
    /// Each server's tools join `tools` when it is ready. The runtime sees `tools` through the configured
    /// restrictions, which so apply to the host's own tools too. Calls under `tools.ask` need approval even if a later
    /// [`policy`](RuntimeBuilder::policy) allows them: give the builder an approver, or they are denied.
    pub fn start(&self, tools: &Registry) -> (RuntimeBuilder, Upstreams) {
        for UnsupportedServer { name, .. } in &self.unsupported {
            let unavailable = Some("its configuration is not supported".into());
            tools.describe_toolset(Toolset { unavailable, ..Toolset::new(name, "") });
        }
        let upstreams = Upstreams::start(self.servers.clone(), tools, self.upstream_options());
        let mut builder = Runtime::builder().tools(self.scope(tools)).limits(self.limits.clone()).sdk(self.sdk.clone());
        if let Some(limit) = self.max_parallel_calls {
            builder = builder.max_parallel_calls(limit);
        }
        if !self.rules.ask.is_empty() {
            builder = builder.ask_about(self.rules.ask.patterns.clone());
        }
        (builder, upstreams)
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

    /// A warning for each glob under `tools`, or name in `disabledTools`, that matches nothing in `tools`. Ask once the
    /// servers have settled: a misspelt `ask` or `hide` protects nothing.
    pub fn unmatched_globs(&self, tools: &Registry) -> Vec<String> {
        self.rules.unmatched(tools)
    }
}
