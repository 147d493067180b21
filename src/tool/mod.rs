//! Tools, and the registry whose scopes decide who sees them.

mod access;
mod aliases;
mod answer;
mod call;
mod catalog;
mod definition;
mod error;
mod key;
mod names;
mod patterns;
mod registry;
mod spec;

pub use access::Access;
pub(crate) use aliases::Aliases;
pub use answer::Answer;
pub(crate) use answer::Wait;
pub(crate) use call::Origin;
pub use call::{Call, Image};
pub(crate) use call::{Extras, Recorded};
pub use catalog::{Catalog, Mode, Toolset};
pub use definition::Tool;
pub use error::{CallStatus, ErrorCode, Need, ToolError};
pub(crate) use key::CallKey;
pub use names::{RUN_CODE, RegistryError, TOOL_HELP};
pub use patterns::NamePatterns;
pub use registry::Registry;
pub use spec::ToolSpec;
