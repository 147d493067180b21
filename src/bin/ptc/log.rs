//! `ptc log`.

use std::{collections::HashMap, path::PathBuf, process::ExitCode, time::Duration};

use clap::Args;
use jiff::{Timestamp, tz::TimeZone};
use ptc_host::{
    CallStatus,
    config::Config,
    history::{self, LoggedCall, LoggedRun},
    storage::Storage,
};
use tokio::runtime::Builder;

use crate::{Result, output, signals};

const POLL: Duration = Duration::from_millis(500);
/// How many of the newest runs `--follow` looks at first. It looks further back only if they are all new.
const PAGE: usize = 8;
const COLUMNS: [&str; 8] = ["ID", "STARTED", "USER", "STATUS", "TIME", "CALLS", "WRITES", "WHAT"];

#[derive(Args)]
pub(crate) struct Log {
    /// Show the run whose id starts with this, or `last`
    run: Option<String>,
    /// How many runs to list
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20, conflicts_with = "run")]
    limit: usize,
    /// Go on listing runs as they end
    #[arg(short, long, conflicts_with = "run")]
    follow: bool,
    /// Print each run, whole, as a line of JSON
    #[arg(long)]
    json: bool,
    /// Read the key `storage` from this file; repeatable, and a later file wins
    #[arg(short, long, value_name = "FILE")]
    config: Vec<PathBuf>,
}

pub(crate) fn log(arguments: Log) -> Result<ExitCode> {
    let config = Config::load(&arguments.config)?;
    signals::block_on(Builder::new_current_thread(), async |stop| {
        let storage = match config.open_storage().await? {
            Some(storage) => storage,
            None => config.open_default_storage().await?,
        };
        if let Some(id) = &arguments.run {
            let run = find(&storage, id).await?;
            output::print(&if arguments.json { to_json(&run)? } else { output::escape_controls(&whole(&run)).into() })?;
        } else if arguments.follow {
            stop.run_until_cancelled(follow(&storage, &arguments)).await.transpose()?;
        } else {
            let runs = history::runs(&storage, "", arguments.limit).await?;
            if runs.is_empty() {
                output::note(if config.history == Some(false) { "the history is turned off" } else { "no runs yet" });
            }
            list(runs, arguments.json, true)?;
        }
        Ok(ExitCode::SUCCESS)
    })
}

async fn find(storage: &dyn Storage, id: &str) -> Result<LoggedRun> {
    let (prefix, limit) = if id == "last" { (String::new(), 1) } else { (id.to_ascii_lowercase(), 2) };
    let mut runs = history::runs(storage, &prefix, limit).await?;
    if runs.len() > 1 {
        return Err(format!("the ids of several runs start with {id:?}").into());
    }
    runs.pop().ok_or_else(|| format!("the history has no run {id:?}").into())
}

/// Lists each run when it is first seen, and again when it has ended. In JSON, only when it has ended.
async fn follow(storage: &dyn Storage, arguments: &Log) -> Result<()> {
    // Whether each run that has been listed is over.
    let mut seen = HashMap::<String, bool>::new();
    let (mut runs, mut has_header) = (history::runs(storage, "", arguments.limit.max(PAGE)).await?, false);
    seen.extend(runs.drain(arguments.limit.min(runs.len())..).map(|run| (run.id, true)));
    let oldest = runs.iter().map(|run| &run.id).chain(seen.keys()).min().cloned().unwrap_or_default();
    loop {
        runs.retain(|run| {
            seen.insert(run.id.clone(), is_over(run)) != Some(is_over(run)) && (is_over(run) || !arguments.json)
        });
        let shows_header = !has_header && !runs.is_empty();
        has_header |= shows_header;
        list(runs, arguments.json, shows_header)?;
        tokio::time::sleep(POLL).await;
        // A short run is first recorded at its end, so it may appear a little behind the newest that was seen.
        let mut limit = PAGE;
        runs = loop {
            let page = history::runs(storage, "", limit).await?;
            if page.len() < limit || page[limit / 2..].iter().all(|run| seen.contains_key(&run.id) || run.id < oldest) {
                break page;
            }
            limit *= 4;
        };
        runs.retain(|run| run.id >= oldest && !seen.contains_key(&run.id));
        for (id, _) in seen.iter().filter(|(_, is_over)| !**is_over) {
            runs.extend(history::runs(storage, id, 1).await?);
        }
    }
}

fn is_over(run: &LoggedRun) -> bool {
    run.status.is_some() || run.is_cut_off()
}

/// Prints runs with the newest last, where a terminal shows it.
fn list(mut runs: Vec<LoggedRun>, json: bool, has_header: bool) -> Result<()> {
    runs.sort_by(|one, other| one.id.cmp(&other.id));
    if json || runs.is_empty() {
        return runs.iter().try_for_each(|run| output::print(&to_json(run)?));
    }
    let row = |run: &LoggedRun| {
        let what = run.description.as_ref().or(run.program.as_ref()).unwrap_or(&run.tool);
        let (calls, writes) = (run.calls.len().to_string(), writes(run));
        let user = one_line(run.user.as_deref().unwrap_or("-"), 30);
        [run.id.clone(), started(run), user, status(run), time(run.elapsed), calls, writes, one_line(what, 60)]
    };
    let table = output::table(COLUMNS, runs.iter().map(row));
    output::print(if has_header { &table } else { table.split_once('\n').unwrap_or_default().1 })
}

/// The number of finished writes, and of those that are under way or of unknown outcome, as in `3+1?`.
fn writes(run: &LoggedRun) -> String {
    let count = |statuses: &[Option<CallStatus>]| {
        run.calls.iter().filter(|call| call.is_write && !call.reused && statuses.contains(&call.status)).count()
    };
    match (count(&[Some(CallStatus::Ok)]), count(&[None, Some(CallStatus::Unknown)])) {
        (finished, 0) => finished.to_string(),
        (finished, unknown) => format!("{finished}+{unknown}?"),
    }
}

fn whole(run: &LoggedRun) -> String {
    let user = run.user.as_ref().map(|user| format!(", user {user}")).unwrap_or_default();
    let (id, session) = (&run.id, &run.session);
    let mut parts = vec![format!(
        "run {id}: {} after {}\n{}, session {session}{user}",
        status(run),
        time(run.elapsed),
        started(run)
    )];
    let section = |title: &str, text: &str| format!("{title}\n  {}", text.trim_end().replace('\n', "\n  "));
    parts.extend(run.description.as_ref().map(|description| section("Description", description)));
    parts.extend(run.program.as_ref().map(|program| section("Program", program)));
    let row = |call: &LoggedCall| {
        let status = match call.status {
            _ if call.reused => "reused".to_owned(),
            Some(status) => status.to_string(),
            None => (if run.is_cut_off() { "unknown" } else { "running" }).to_owned(),
        };
        let approval = call.approved.map_or("-", |approved| if approved { "approved" } else { "refused" });
        let error = call.error.as_ref().map(|error| format!("  -> {}", one_line(error, 200))).unwrap_or_default();
        [status, time(call.elapsed), approval.to_owned(), one_line(&call.tool, 80), call.arguments.clone() + &error]
    };
    if !run.calls.is_empty() {
        let header = ["STATUS", "TIME", "APPROVAL", "TOOL", "ARGUMENTS"];
        parts.push(section("Calls", &output::table(header, run.calls.iter().map(row))));
    }
    parts.extend((!run.output.is_empty()).then(|| section("Output", &run.output)));
    parts.extend(run.is_cut_off().then(|| "Its process died, and its last calls may be missing here.".to_owned()));
    parts.join("\n\n")
}

fn to_json(run: &LoggedRun) -> Result<String> {
    let mut json = serde_json::to_value(run)?;
    json["isCutOff"] = run.is_cut_off().into();
    Ok(json.to_string())
}

fn status(run: &LoggedRun) -> String {
    run.status.map_or_else(|| (if run.is_cut_off() { "cut off" } else { "running" }).to_owned(), |it| it.to_string())
}

fn started(run: &LoggedRun) -> String {
    let time = Timestamp::from_millisecond(run.unix_ms as i64).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}

fn time(elapsed: Duration) -> String {
    if elapsed.as_secs() == 0 { format!("{}ms", elapsed.as_millis()) } else { format!("{elapsed:.1?}") }
}

/// The first `width` characters of `text`, on one line and safe for a terminal.
fn one_line(text: &str, width: usize) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let shown: String = words.chars().take(width).collect();
    output::escape_controls(&shown).into_owned() + if shown.len() < words.len() { "…" } else { "" }
}
