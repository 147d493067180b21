//! The rules for tool names.

/// The name of the tool through which a model runs a program.
pub const RUN_CODE: &str = "run_code";
/// The name of the tool through which a model looks up definitions.
pub const TOOL_HELP: &str = "tool_help";

/// Why a [`Registry`](crate::Registry) refused a change.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// The scope already has a tool of this name.
    #[error("this scope already has a tool named {0:?}")]
    Duplicate(String),
    /// The name is `run_code` or `tool_help`.
    #[error("the tool name {0:?} is reserved")]
    Reserved(String),
    /// The name is empty or has a control character.
    #[error("the tool name {0:?} is empty or has a control character")]
    BadName(String),
    /// A glob does not parse.
    #[error("{0}")]
    BadPattern(String),
}

pub(super) fn check_name(name: &str) -> Result<(), RegistryError> {
    if name == RUN_CODE || name == TOOL_HELP {
        Err(RegistryError::Reserved(name.to_owned()))
    } else if name.is_empty() || name.contains(char::is_control) {
        Err(RegistryError::BadName(name.to_owned()))
    } else {
        Ok(())
    }
}
