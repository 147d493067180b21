//! The configuration, tools and servers behind every command.

use std::{process::ExitCode, sync::Arc};

use ptc_host::{
    Placement, Registry, RuntimeBuilder,
    config::Config,
    files::FileTools,
    mcp::{ServerState, Upstreams},
    sdk::Sdk,
};

use crate::{Result, args::Sources, output};

/// What the command line asks for, before anything is started.
pub(crate) struct Setup {
    pub(crate) config: Config,
    /// Every tool, hidden ones too.
    pub(crate) tools: Registry,
}

impl Setup {
    pub(crate) fn new(sources: &Sources) -> Result<Self> {
        let config = Config::load(&sources.config)?;
        output::warn(&config.warnings);
        for server in &config.unsupported {
            output::note(format_args!("server {} is left out: {}", server.name, server.reason));
        }
        let tools = Registry::new();
        if let Some(root) = &sources.root {
            let files = FileTools::open(root)?;
            tools.replace([], if sources.allow_write { files.allow_write() } else { files }.tools())?;
        }
        Ok(Self { config, tools })
    }

    /// Starts the servers, and closes them after `command`, however it ends.
    pub(crate) async fn with_servers(
        self,
        command: impl AsyncFnOnce(&Host, RuntimeBuilder) -> Result<ExitCode>,
    ) -> Result<ExitCode> {
        let placement = placement()?;
        let (builder, upstreams) = self.config.start(&self.tools);
        let host = Host { config: self.config, tools: self.tools, upstreams };
        let result = command(&host, builder.placement(placement)).await;
        host.upstreams.shutdown().await;
        result
    }
}

/// Workers are forked on Linux and spawned elsewhere, unless `PTC_WORKERS` says otherwise.
pub(crate) fn placement() -> Result<Placement> {
    let default = if cfg!(target_os = "linux") { "forked" } else { "spawned" };
    match std::env::var("PTC_WORKERS").as_deref().unwrap_or(default) {
        "forked" => Ok(Placement::Process),
        "spawned" => Ok(Placement::Spawned(std::env::current_exe()?)),
        other => Err(format!("PTC_WORKERS: expected forked or spawned, not {other:?}").into()),
    }
}

/// A [`Setup`] whose servers have been started.
pub(crate) struct Host {
    pub(crate) config: Config,
    pub(crate) upstreams: Upstreams,
    tools: Registry,
}

impl Host {
    pub(crate) fn visible_tools(&self) -> Registry {
        self.config.scope(&self.tools)
    }

    pub(crate) fn sdk(&self) -> Sdk {
        Sdk::new(self.visible_tools().catalog(), Arc::new(self.config.sdk.clone()))
            .modules(self.config.modules.clone())
            .time_limit(self.config.limits.timeout)
    }

    /// Tells the person about servers that are not ready, and about settings that name no tool.
    pub(crate) fn report(&self) {
        let mut settled = true;
        for server in self.upstreams.status() {
            match server.state {
                ServerState::Ready { .. } => {}
                ServerState::Starting => {
                    settled = false;
                    output::note(format_args!("server {} is still starting", server.name));
                }
                _ => output::note(format_args!("server {server}")),
            }
        }
        if settled {
            output::warn(self.config.unmatched_globs(&self.tools));
            output::warn(self.sdk().warnings());
        }
    }
}
