//! Tools, and the registry whose scopes decide who sees them.

mod access;
mod aliases;
mod call;
mod catalog;
mod definition;
mod error;
mod names;
mod patterns;
mod registry;
mod spec;

pub use access::Access;
pub(crate) use aliases::Aliases;
pub use call::{Call, Image};
pub(crate) use call::{Extras, Recorded};
pub use catalog::{Catalog, Mode, Toolset};
pub use definition::Tool;
pub use error::{CallStatus, ErrorCode, Need, ToolError};
pub use names::{RUN_CODE, RegistryError, TOOL_HELP};
pub use patterns::NamePatterns;
pub use registry::Registry;
pub use spec::ToolSpec;
