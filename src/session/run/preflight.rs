//! Checks the calls that a program is certain to make, before it makes any.

use std::collections::BTreeMap;

use crate::{
    executor::{Pipeline, invalid_arguments, unknown_tool},
    failure::{ErrorKind, Failure},
    program::CallSite,
};

const MOST_FAULTS: usize = 20;

/// Fails if a call site names an unknown tool or has invalid arguments. Adds tools with invalid arguments to `misused`.
pub(super) fn check(
    pipeline: &Pipeline,
    sites: &[CallSite],
    misused: &mut BTreeMap<String, String>,
) -> Result<(), Failure> {
    let mut faults = sites.iter().filter_map(|site| {
        let error = match pipeline.find(&site.tool) {
            None => unknown_tool(pipeline, &site.tool),
            Some(tool) => {
                let error = invalid_arguments(&site.tool, tool.check_literal(&site.arguments).err()?);
                misused.entry(site.tool.clone()).or_insert_with(|| error.message.clone());
                error
            }
        };
        Some((site.position, error.message))
    });
    let shown: Vec<_> = faults.by_ref().take(MOST_FAULTS).collect();
    let Some(&(first, _)) = shown.first() else { return Ok(()) };
    let mut message = "Nothing was run.".to_owned();
    message.extend(shown.iter().map(|(position, fault)| format!("\nline {}: {fault}", position.line)));
    if faults.next().is_some() {
        message += "\nand more";
    }
    Err(Failure { trace: vec![first], ..Failure::new(ErrorKind::Preflight, message) })
}
