//! Changes to the last program, which a model sends in place of a whole new one.

use serde::Deserialize;

use crate::text::{byte_size, clip};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    old: String,
    /// The replacement text. To delete the old text, a model may send `null` or omit this field.
    new: Option<String>,
}

/// Applies `edits` in order, each to the result of the one before. Each must match exactly once.
pub(super) fn apply(program: &str, edits: &[Edit], max_bytes: usize) -> Result<String, String> {
    let mut program = program.to_owned();
    for (Edit { old, new }, number) in edits.iter().zip(1..) {
        let problem = |what: &str| format!("the old text of edit {number}, {:?}, {what}", clip(old, 80));
        let start = program.find(old).ok_or_else(|| problem("is not in the program"))?;
        if program.rfind(old) != Some(start) {
            return Err(problem("is in the program more than once; add the text around it"));
        }
        program.replace_range(start..start + old.len(), new.as_deref().unwrap_or_default());
        if program.len() > max_bytes {
            return Err(format!("the edited program is longer than {}", byte_size(max_bytes)));
        }
    }
    Ok(program)
}
