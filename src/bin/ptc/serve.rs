//! `ptc serve`.

use std::{net::SocketAddr, path::PathBuf, process::ExitCode, sync::Arc};

use clap::Args;
use ptc_host::{
    config::Config,
    mcp::{Gateway, HttpOptions},
    storage::{Storage, Write, state_folder},
};
use sha2::{Digest, Sha256};
use tokio::runtime::Builder;

use crate::{
    Result,
    args::{Overrides, Sources},
    host::Setup,
    output, signals,
};

/// The token is a variable rather than a flag, because other users of the machine can see a process's arguments.
const TOKEN_VARIABLE: &str = "PTC_TOKEN";

#[derive(Args)]
pub(crate) struct Serve {
    /// Listen on this port or address instead of stdio; beyond loopback, it needs a bearer token in PTC_TOKEN or users
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Also accept this Host, such as that of a reverse proxy; repeatable
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Also accept requests from web pages of this origin; repeatable
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    sources: Sources,
}

pub(crate) fn serve(arguments: Serve) -> Result<ExitCode> {
    let mut setup = Setup::new(&arguments.sources)?;
    let http = http_options(&arguments, &setup)?;
    setup.config.allow_long_jobs();
    arguments.overrides.apply(&mut setup.config.limits);
    // Stdio has one client, for which a single thread gives the lowest latency.
    let tokio = if http.is_some() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    signals::block_on(tokio, async |stop| {
        let storage = match setup.config.open_storage().await? {
            Some(configured) => Ok(configured),
            None => default_storage(&setup.config).await,
        };
        let storage = storage.inspect_err(|error| output::note(format_args!("sessions are kept in memory: {error}")));
        setup
            .with_servers(async |host, builder| {
                let builder = builder.secrets(http.iter().filter_map(|options| options.bearer_token.clone()));
                let runtime = if let Ok(storage) = storage { builder.storage(storage) } else { builder }.build()?;
                let mut http = http;
                if let Some(options) = &mut http {
                    options.users = host.config.users(runtime.tools())?;
                }
                let gateway = Gateway::new(runtime).upstreams(&host.upstreams);
                let gateway = host.config.reply_within.into_iter().fold(gateway, Gateway::reply_within);
                let folder = if http.is_none() { session_folder(&arguments.sources) } else { None };
                let gateway = folder.into_iter().fold(gateway, Gateway::session_folder);
                let mut serving = std::pin::pin!(async {
                    let Some(options) = http else { return gateway.serve_stdio(stop).await };
                    let bound = gateway.bind_http(options).await?;
                    output::note(format_args!("listening on {}", bound.url()));
                    bound.serve(stop).await
                });
                tokio::select! {
                    biased;
                    served = &mut serving => served?,
                    () = host.upstreams.settled() => {
                        host.report();
                        serving.await?;
                    }
                }
                Ok(ExitCode::SUCCESS)
            })
            .await
    })
}

async fn default_storage(config: &Config) -> Result<Arc<dyn Storage>> {
    let storage = config.open_default_storage().await?;
    // A file that is read-only, or on a full disk, still opens.
    storage.write(&Write::new("mcp-gateway", Vec::new())).await?;
    Ok(storage)
}

/// A folder for each set of sources and working folder, so that a client which restarts gets its own session back.
fn session_folder(sources: &Sources) -> Option<PathBuf> {
    let mut hash = Sha256::new();
    for path in sources.config.iter().chain(&sources.root).chain(&std::env::current_dir().ok()) {
        hash.update([path.as_os_str().as_encoded_bytes(), b"\0"].concat());
    }
    let name: String = hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    Some(state_folder().ok()?.join("stdio").join(name))
}

fn http_options(arguments: &Serve, setup: &Setup) -> Result<Option<HttpOptions>> {
    let Some(address) = arguments.http else { return Ok(None) };
    let mut options = HttpOptions::new(address);
    options.bearer_token = std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into());
    let has_users = !setup.config.users(&setup.tools)?.is_empty();
    if options.bearer_token.is_none() && !has_users && !address.ip().to_canonical().is_loopback() {
        return Err(format!(
            "{address} is not loopback, so set {TOKEN_VARIABLE} to a bearer token, or configure users"
        )
        .into());
    }
    options.allowed_hosts.clone_from(&arguments.allow_host);
    options.allowed_origins.clone_from(&arguments.allow_origin);
    Ok(Some(options))
}

/// A port alone means loopback.
fn parse_address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let loopback = port.parse().map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    loopback.or_else(|_| text.parse()).map_err(|_| "expected a port, or an IP address and port such as 127.0.0.1:8080")
}
