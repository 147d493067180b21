//! Measures what each way of presenting tools costs on your own model.
//!
//! ```sh
//! cargo run --example evaluate -- run records.jsonl --url http://127.0.0.1:8080/v1 --model local
//! cargo run --example evaluate -- report records.jsonl --uncached 3 --cached 0.3 --output 15
//! ```

mod attempt;
#[path = "../common/mod.rs"]
mod common;
mod records;
mod report;
mod schedule;
mod suite;

use std::{path::PathBuf, process::ExitCode};

use attempt::Conditions;
use clap::Parser;
use common::{
    Error, INTERRUPTED,
    agent::{Budget, End, usage},
    endpoint::{Endpoint, ModelArgs},
    note,
};
use records::RecordFile;
use schedule::Arm;
use suite::Suite;

/// Runs graded tasks under each way of presenting tools, and reports what they cost.
#[derive(Parser)]
enum Command {
    /// Makes the scheduled attempts that RECORDS does not hold yet
    Run(Box<RunArgs>),
    /// Computes the results from RECORDS alone
    Report {
        /// The file that `run` wrote
        records: PathBuf,
        #[command(flatten)]
        rates: report::Rates,
    },
}

#[derive(clap::Args)]
struct RunArgs {
    /// The file to append to, one JSON line an attempt
    records: PathBuf,
    /// The program that lists, prepares and grades the tasks
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/evaluate/office/suite"))]
    suite: PathBuf,
    /// Only these tasks
    #[arg(long, value_delimiter = ',')]
    tasks: Vec<String>,
    /// The presentations to compare
    #[arg(long, value_delimiter = ',', default_value = "native,full,selective,signatures,default")]
    arms: Vec<Arm>,
    /// Attempts at each task in each arm
    #[arg(long, default_value_t = 3)]
    repeats: usize,
    /// The longest attempt
    #[arg(long, default_value_t = 900)]
    max_seconds: u64,
    /// Start no further attempt once the records hold this many tokens
    #[arg(long)]
    total_tokens: Option<u64>,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    model: ModelArgs,
}

fn main() -> ExitCode {
    // On macOS, workers enter here.
    ptc_host::run_if_worker();
    start()
}

#[tokio::main]
async fn start() -> ExitCode {
    common::exit_code(match Command::parse() {
        Command::Run(args) => run(*args).await,
        Command::Report { records, rates } => records::read(&records).map(|records| {
            print!("{}", report::report(&records, &rates));
            ExitCode::SUCCESS
        }),
    })
}

async fn run(args: RunArgs) -> Result<ExitCode, Error> {
    let conditions = Conditions {
        endpoint: Endpoint::new(args.model)?,
        budget: args.budget,
        max_seconds: args.max_seconds,
        suite: Suite(args.suite),
    };
    let (mut file, records) = RecordFile::open(&args.records)?;
    let settings = conditions.settings();
    if let Some(other) = records.iter().find(|record| record.settings != settings) {
        return Err(format!("the records were made with {}, not {settings}; use another file", other.settings).into());
    }
    let tasks = conditions.suite.tasks(&args.tasks).await?;
    let mut slots = schedule::slots(&tasks, &args.arms, args.repeats);
    slots.retain(|slot| !records.iter().any(|record| record.slot == *slot && record.passed.is_some()));

    let cancel = common::cancel_on_ctrl_c();
    let mut spent: u64 = records.iter().map(|record| usage(&record.requests).total()).sum();
    for (done, slot) in slots.iter().enumerate() {
        let left = slots.len() - done;
        if args.total_tokens.is_some_and(|limit| spent >= limit) {
            note(&format!("stopped at --total-tokens, with {spent} spent; attempts left: {left}"));
            return Ok(ExitCode::FAILURE);
        }
        let record = match conditions.attempt(slot, &cancel).await {
            // Ctrl-C reaches the suite and the servers too.
            Err(_) if cancel.is_cancelled() => return Ok(INTERRUPTED.into()),
            attempt => attempt?,
        };
        file.append(&record)?;
        spent += usage(&record.requests).total();
        note(&record.to_string());
        if record.passed.is_none() {
            note(&format!("the same command continues; attempts left: {left}"));
            return Ok(if record.end == End::Interrupted { INTERRUPTED.into() } else { ExitCode::FAILURE });
        }
    }
    Ok(ExitCode::SUCCESS)
}
