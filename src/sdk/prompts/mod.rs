//! The fixed texts that a model reads.

use std::{collections::BTreeSet, time::Duration};

use serde_json::json;

use super::options::Detail;
use crate::{
    text::count,
    tool::{RUN_CODE, TOOL_HELP, ToolSpec},
};

/// Tells a gateway's client how to recognise a description that was cut.
pub(super) const MAY_BE_CUT: &str = include_str!("may_be_cut.md");
/// The last line of the SDK. [`MAY_BE_CUT`] tells the model to look for this line.
pub(super) const END: &str = "(end of SDK)\n";

/// How to write a program.
pub(super) fn rules(time_limit: Duration) -> String {
    include_str!("rules.md")
        .replace("{intl}", if cfg!(feature = "intl") { "Intl, " } else { "" })
        .replace("{time_limit}", &format!("{time_limit:?}"))
}

/// Tells the model what an SDK with these kinds of tools leaves out. `counted` is the number of tools that it omits.
pub(super) fn legend(shown: &BTreeSet<Detail>, counted: usize, has_long_instructions: bool) -> String {
    // One legend is enough: the one for the least detailed tools also explains the more detailed ones.
    let mut legend = String::from(match shown.range(..Detail::Counted).next_back() {
        Some(Detail::Deferred) => include_str!("deferred.md"),
        Some(Detail::Signature) => include_str!("signature.md"),
        Some(Detail::Listed) => include_str!("listed.md"),
        Some(Detail::Named) => include_str!("named.md"),
        _ => "",
    });
    if counted > 0 {
        legend += &include_str!("counted.md").replace("{tools}", &count(counted, "tool"));
    }
    legend + if has_long_instructions { include_str!("toolset_instructions.md") } else { "" }
}

/// The size of the longest [`legend`].
pub(super) fn max_legend_bytes() -> usize {
    legend(&[Detail::Named].into(), usize::MAX, true).len()
}

/// The declarations of all that a program sees besides its tools.
pub(super) const GLOBALS: &str = include_str!("globals.d.ts");

pub(crate) fn run_code_spec() -> ToolSpec {
    reserved(RUN_CODE, include_str!("run_code.md"), include_str!("run_code.json"))
}

pub(crate) fn tool_help_spec() -> ToolSpec {
    let mut spec = reserved(TOOL_HELP, include_str!("tool_help.md"), include_str!("tool_help.json"));
    spec.output_schema = Some(json!({ "type": "string" }));
    spec
}

fn reserved(name: &str, description: &str, schema: &str) -> ToolSpec {
    ToolSpec::new(name, description.trim_end(), serde_json::from_str(schema).expect("a built-in schema is JSON"))
}
