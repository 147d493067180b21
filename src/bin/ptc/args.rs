//! The arguments that several commands share, and those of the commands that run or describe programs.

use std::{path::PathBuf, time::Duration};

use clap::{
    Args, ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};
use ptc_host::{
    Limits,
    config::{parse_duration, parse_size},
    sdk::Presentation,
};

/// Where tools come from.
#[derive(Args)]
#[command(next_help_heading = "Tools")]
pub(crate) struct Sources {
    /// Read servers and settings from this JSON, YAML or TOML file; repeatable, and a later file wins
    #[arg(short, long, value_name = "FILE")]
    pub(crate) config: Vec<PathBuf>,
    /// Add tools that list, read and search the files under this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(crate) root: Option<PathBuf>,
    /// Add a tool that writes files under the root
    #[arg(long, requires = "root")]
    pub(crate) allow_write: bool,
}

#[derive(Args)]
pub(crate) struct Program {
    /// A TypeScript or JavaScript file, or - for standard input
    pub(crate) file: Option<PathBuf>,
    /// The program itself, instead of a file
    #[arg(short, long, value_name = "CODE", conflicts_with = "file", allow_hyphen_values = true)]
    pub(crate) eval: Option<String>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

/// Limits that override the configuration.
#[derive(Args)]
pub(crate) struct Overrides {
    /// Time for a run, such as 500ms or 2m [default: 120s, or 30m for serve]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
    pub(crate) timeout: Option<Duration>,
    /// Heap for a run, such as 32MiB [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub(crate) memory: Option<usize>,
}

impl Overrides {
    pub(crate) fn apply(&self, limits: &mut Limits) {
        limits.timeout = self.timeout.unwrap_or(limits.timeout);
        limits.memory = self.memory.unwrap_or(limits.memory);
    }
}

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    pub(crate) program: Program,
    #[command(flatten)]
    pub(crate) overrides: Overrides,
    /// Record the calls and their results, so that a failed run can be resumed
    #[arg(long, value_name = "FILE")]
    pub(crate) journal: Option<PathBuf>,
    /// Reuse the calls that succeeded in this journal, and go on recording in it unless --journal names another
    #[arg(long, value_name = "JOURNAL")]
    pub(crate) resume: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) sources: Sources,
}

#[derive(Args)]
pub(crate) struct Check {
    #[command(flatten)]
    pub(crate) program: Program,
    #[command(flatten)]
    pub(crate) sources: Sources,
}

/// What the two commands that only describe tools have in common.
#[derive(Args)]
pub(crate) struct View {
    /// How much the SDK says about each tool [default: as much of each toolset as fits maxSdkBytes]
    #[arg(long, value_parser = presentations())]
    pub(crate) presentation: Option<Presentation>,
    /// Add the tools of saved tools/list replies, without starting their servers
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub(crate) catalog: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) sources: Sources,
}

#[derive(Args)]
pub(crate) struct Sdk {
    /// Print complete declarations, for an editor or tsc
    #[arg(long, conflicts_with = "stats")]
    pub(crate) dts: bool,
    /// Print sizes and counts
    #[arg(long)]
    pub(crate) stats: bool,
    #[command(flatten)]
    pub(crate) view: View,
}

#[derive(Args)]
pub(crate) struct Tools {
    /// Show the complete definitions of these tools
    #[arg(value_name = "NAME")]
    pub(crate) names: Vec<String>,
    /// List only the tools that match, best first
    #[arg(long, value_name = "WORDS", num_args = 1.., conflicts_with = "names")]
    pub(crate) search: Vec<String>,
    #[command(flatten)]
    pub(crate) view: View,
}

fn presentations() -> impl TypedValueParser<Value = Presentation> {
    PossibleValuesParser::new(["full", "selective", "signatures", "reads", "catalog", "names", "counts"])
        .try_map(|name| name.parse::<Presentation>())
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    let timeout = parse_duration(text).map_err(|error| error.to_string())?;
    if timeout.is_zero() { Err("must be more than 0".into()) } else { Ok(timeout) }
}
