//! `ptc serve`.

use std::process::ExitCode;

use ptc_host::mcp::{Gateway, HttpOptions};
use tokio::runtime::Builder;

use crate::{Result, args::Serve, host::Setup, output, signals};

/// The token is a variable rather than a flag, because other users of the machine can see a process's arguments.
const TOKEN_VARIABLE: &str = "PTC_TOKEN";

pub(crate) fn serve(arguments: Serve) -> Result<ExitCode> {
    let http = http_options(&arguments)?;
    let mut setup = Setup::new(&arguments.sources)?;
    arguments.overrides.apply(&mut setup.config.limits);
    // Stdio has one client, for which a single thread gives the lowest latency.
    let tokio = if http.is_some() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    signals::block_on(tokio, async |stop| {
        setup
            .with_servers(async |host, builder| {
                let gateway = Gateway::new(builder.build()?).upstreams(&host.upstreams);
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

fn http_options(arguments: &Serve) -> Result<Option<HttpOptions>> {
    let Some(address) = arguments.http else { return Ok(None) };
    let mut options = HttpOptions::new(address);
    options.bearer_token = std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into());
    if options.bearer_token.is_none() && !address.ip().to_canonical().is_loopback() {
        return Err(format!("{address} is not loopback, so set {TOKEN_VARIABLE} to a bearer token").into());
    }
    options.allowed_hosts.clone_from(&arguments.allow_host);
    options.allowed_origins.clone_from(&arguments.allow_origin);
    Ok(Some(options))
}
