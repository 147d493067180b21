//! Tools, and the registry whose scopes decide who sees them.

mod aliases;
mod call;
mod catalog;
mod definition;
mod error;
mod patterns;
mod registry;
mod spec;

pub(crate) use aliases::Aliases;
pub(crate) use call::Extras;
pub use call::{Call, Image};
pub use catalog::{Catalog, Toolset};
pub use definition::{Access, Tool};
pub use error::{CallStatus, ErrorCode, ToolError};
pub use patterns::NamePatterns;
pub use registry::{Mode, Registry, RegistryError};
pub use spec::ToolSpec;

/// The name of the tool through which a model runs a program.
pub const RUN_CODE: &str = "run_code";
/// The name of the tool through which a model looks up definitions.
pub const TOOL_HELP: &str = "tool_help";
