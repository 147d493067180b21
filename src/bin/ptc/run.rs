//! `ptc run` and `ptc check`.

use std::{path::Path, process::ExitCode, time::Duration};

use ptc_host::{
    CancellationToken, Journal, JournalError, Options, Session, Step,
    mcp::{ServerState, ServerStatus},
};
use tokio::runtime::Builder;

use crate::{
    Result,
    approval::Terminal,
    args::{Check, Program, Run},
    host::{Host, Setup},
    output, signals, source,
};

/// How long a run waits even for servers that it does not use, so that one that fails at once is reported.
const WAIT_FOR_EVERY_SERVER: Duration = Duration::from_secs(2);

pub(crate) fn run(arguments: Run) -> Result<ExitCode> {
    let mut setup = Setup::new(&arguments.sources)?;
    arguments.overrides.apply(&mut setup.config.limits);
    let terminal = Terminal::default();
    let mut options = Options::new().one_shot().approver(move |request| terminal.clone().approve(request));
    if let Some(path) = &arguments.resume {
        options = options.resume_from(open_journal(path)?);
    }
    if let Some(path) = arguments.journal {
        options = options.journal(path);
    }
    step(setup, &arguments.program, async |session, code, cancel| session.run_with(code, options.cancel(cancel)).await)
}

pub(crate) fn check(arguments: Check) -> Result<ExitCode> {
    step(Setup::new(&arguments.sources)?, &arguments.program, async |session, code, _| session.check(code).await)
}

fn open_journal(path: &Path) -> Result<Journal> {
    Journal::open(path).map_err(|error| match error {
        JournalError::Io { .. } => error.into(),
        _ => format!("{}: {error}", path.display()).into(),
    })
}

fn step(
    setup: Setup,
    program: &Program,
    perform: impl AsyncFnOnce(Session, &str, CancellationToken) -> Step,
) -> Result<ExitCode> {
    let code = source::read(program, setup.config.limits.source_bytes)?;
    signals::block_on(Builder::new_current_thread(), async |cancel| {
        setup
            .with_servers(async |host, builder| {
                // The runtime is built before waiting for the servers, so that its worker starts while they do.
                let runtime = builder.build()?;
                tokio::select! {
                    biased;
                    () = host.upstreams.settled() => {}
                    () = needs_no_more_servers(&code, host) => {}
                    () = cancel.cancelled() => {}
                }
                host.report();
                print(&perform(runtime.session(), &code, cancel).await, program.json)
            })
            .await
    })
}

/// Resolves once every server that `code` may call has started or failed. A slow server that it does not call is not
/// waited for.
async fn needs_no_more_servers(code: &str, host: &Host) {
    tokio::time::sleep(WAIT_FOR_EVERY_SERVER).await;
    let named = source::named_tools(code);
    let is_awaited = |server: &ServerStatus| {
        let prefix = format!("mcp__{}__", server.name);
        server.state == ServerState::Starting
            && named.as_ref().is_none_or(|names| names.iter().any(|name| name.starts_with(&prefix)))
    };
    // The registry reports a change whenever a server becomes ready or fails, so check again after each change.
    let mut changes = host.visible_tools().changes();
    while host.upstreams.status().iter().any(is_awaited) && changes.changed().await.is_ok() {}
}

fn print(step: &Step, json: bool) -> Result<ExitCode> {
    if json {
        output::print(&serde_json::to_string(step)?)?;
    } else if !step.output.is_empty() {
        output::print(&step.output)?;
    }
    if !json && !step.attachments.is_empty() {
        output::note("the result has images, which only --json prints");
    }
    Ok(if step.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
