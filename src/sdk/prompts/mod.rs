//! The fixed texts that a model reads.

use serde_json::json;

use super::Detail;
use crate::tool::{RUN_CODE, TOOL_HELP, ToolSpec};

pub(super) const TOOLSET_INSTRUCTIONS: &str = include_str!("toolset_instructions.md");
/// Tells a gateway's client how to know a description that was cut.
pub(super) const MAY_BE_CUT: &str = include_str!("may_be_cut.md");
/// What [`MAY_BE_CUT`] says to look for.
pub(super) const END: &str = "(end of SDK)\n";

/// How to write a program.
pub(super) fn rules() -> String {
    include_str!("rules.md").replace("{intl}", if cfg!(feature = "intl") { "Intl, " } else { "" })
}

/// What to say of an SDK whose least detailed tool has this detail.
pub(super) fn legend(least: Detail) -> &'static str {
    match least {
        Detail::Complete => "",
        Detail::Deferred => include_str!("deferred.md"),
        Detail::Signature => include_str!("signature.md"),
        Detail::Listed => include_str!("listed.md"),
        Detail::Counted => include_str!("counted.md"),
    }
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
