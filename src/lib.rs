//! A runtime for programmatic tool calling.

#[cfg(feature = "config")]
pub mod config;
mod engine;
#[cfg(feature = "files")]
pub mod files;
mod json;
mod limits;
mod literal;
#[cfg(feature = "mcp")]
pub mod mcp;
mod program;
pub mod provider;
pub mod sdk;
mod sync;
mod text;
mod tool;

pub use json::Json;
pub use limits::Limits;
pub use tokio_util::sync::CancellationToken;
pub use tool::{
    Access, Call, CallStatus, Catalog, ErrorCode, Image, Mode, NamePatterns, RUN_CODE, Registry, RegistryError,
    TOOL_HELP, Tool, ToolError, ToolSpec, Toolset,
};
