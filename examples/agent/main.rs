//! An agent over any OpenAI-compatible or Anthropic endpoint, with the tools of a `ptc` configuration.
//!
//! ```sh
//! cargo run --example agent -- --url http://127.0.0.1:8080/v1 --model local --config mcp.json "Tidy up notes.md"
//! ```

#[path = "../common/mod.rs"]
mod common;

use std::{io::IsTerminal, path::PathBuf, process::ExitCode};

use clap::Parser;
use common::{
    Error, INTERRUPTED,
    agent::{Agent, Budget, End, Exchange, usage},
    endpoint::{Endpoint, ModelArgs},
    note, printable,
};
use ptc_host::{Approval, Event, Events, Registry, Request, config::Config, event_channel};

/// Gives a task to a model that has the tools of MCP servers. Progress goes to stderr, the answer to stdout.
#[derive(Parser)]
struct Args {
    /// What to do
    task: String,
    /// A ptc configuration or an MCP client's file; may be repeated
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    budget: Budget,
}

fn main() -> ExitCode {
    // On macOS, workers enter here.
    ptc_host::run_if_worker();
    start()
}

#[tokio::main]
async fn start() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN).without_time().init();
    common::exit_code(run(Args::parse()).await)
}

async fn run(args: Args) -> Result<ExitCode, Error> {
    let cancel = common::cancel_on_ctrl_c();
    let endpoint = Endpoint::new(args.model)?;
    let config = Config::load(&args.config)?;
    config.warnings.iter().for_each(|warning| note(warning));
    let (builder, servers) = config.start(&Registry::new());
    let runtime = builder.approver(ask_the_user).build()?;
    // The prompt is written once, so it waits for every server's tools.
    cancel.run_until_cancelled(servers.settled()).await;

    let (sender, events) = event_channel();
    let agent =
        Agent { endpoint: &endpoint, budget: &args.budget, session: runtime.session(), cancel, events: Some(sender) };
    let ((end, exchanges), ()) = tokio::join!(agent.solve(&args.task), show_progress(events));
    runtime.shutdown().await;
    servers.shutdown().await;

    note(&totals(&exchanges));
    if let End::Answered(answer) = &end {
        println!("{}", printable(answer));
        return Ok(ExitCode::SUCCESS);
    }
    note(&end.to_string());
    Ok(if end == End::Interrupted { INTERRUPTED.into() } else { ExitCode::FAILURE })
}

async fn show_progress(mut events: Events) {
    while let Some(event) = events.next().await {
        match event {
            Event::CallStart { tool, .. } => note(&format!("→ {tool}")),
            Event::CallEnd { tool, status, elapsed, .. } => note(&format!("← {tool}: {status} in {elapsed:.0?}")),
            Event::Console { text, .. } => note(&text),
            _ => {}
        }
    }
}

/// Decides the calls that the configuration lists under `tools.ask`.
async fn ask_the_user(request: Request) -> Approval {
    if !std::io::stdin().is_terminal() {
        return Approval::Deny("there is no terminal on which to ask the user".into());
    }
    // This is a plain thread because, at exit, tokio would wait for a blocking task that is still reading the terminal.
    let (answer, answered) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        let mut lines = std::io::stdin().lines();
        if !answer.is_closed() {
            note(&format!("Allow {} {}? [y/N]", request.tool().name(), request.arguments()));
            _ = answer.send(lines.next().and_then(Result::ok).unwrap_or_default());
        }
    });
    match answered.await.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Approval::Approve,
        _ => Approval::Deny("the user said no".into()),
    }
}

fn totals(exchanges: &[Exchange]) -> String {
    let requests = exchanges.len();
    if exchanges.iter().any(|exchange| exchange.tokens.is_none()) {
        return format!("requests: {requests}; the endpoint does not count tokens");
    }
    let tokens = usage(exchanges);
    let uncached = tokens.uncached + tokens.cache_written;
    format!("requests: {requests}; tokens: {} cached, {uncached} uncached, {} output", tokens.cached, tokens.output)
}
