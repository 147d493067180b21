//! Tools, and the registry whose scopes decide who sees them.

mod access;
mod aliases;
mod call;
mod catalog;
mod definition;
mod error;
mod patterns;
mod registry;
mod spec;

pub use access::Access;
pub(crate) use aliases::Aliases;
pub use call::{Call, Image};
pub(crate) use call::{Extras, Recorded};
pub use catalog::{Catalog, Toolset};
pub use definition::Tool;
pub use error::{CallStatus, ErrorCode, Need, ToolError};
pub use patterns::NamePatterns;
pub use registry::{Mode, Registry, RegistryError};
pub use spec::ToolSpec;

/// The name of the tool through which a model runs a program.
pub const RUN_CODE: &str = "run_code";
/// The name of the tool through which a model looks up definitions.
pub const TOOL_HELP: &str = "tool_help";
