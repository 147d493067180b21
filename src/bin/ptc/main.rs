//! The `ptc` command.

mod approval;
mod args;
mod command;
mod describe;
mod embed;
mod host;
mod log;
mod login;
mod output;
mod run;
mod serve;
mod signals;
mod source;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use command::{Cli, Command};

/// `Err` is a fault in usage or configuration. A program that fails is `Ok`, with a failing exit code.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const FAULT: u8 = 2;

fn main() -> ExitCode {
    ptc_host::run_if_worker();
    start_logging().and_then(|()| execute(Cli::parse().command)).unwrap_or_else(|error| {
        output::note(error);
        FAULT.into()
    })
}

fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::run(arguments),
        Command::Check(arguments) => run::check(arguments),
        Command::Sdk(arguments) => describe::sdk(arguments),
        Command::Tools(arguments) => describe::tools(arguments),
        Command::Serve(arguments) => serve::serve(arguments),
        Command::Log(arguments) => log::log(arguments),
        Command::Login(arguments) => login::login(arguments),
        Command::Logout(arguments) => login::logout(arguments),
        Command::Embed(arguments) => embed::embed(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ptc", &mut script);
            output::print(String::from_utf8(script)?.trim_end()).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn start_logging() -> Result<()> {
    let level = match std::env::var("PTC_LOG") {
        Ok(level) => level.parse().map_err(|error| format!("PTC_LOG: {error}"))?,
        Err(_) => LevelFilter::WARN,
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false);
    // Other crates' logs are filtered out, because they may contain secrets.
    Ok(tracing_subscriber::registry().with(lines).with(Targets::new().with_target("ptc_host", level)).try_init()?)
}
