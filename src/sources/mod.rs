//! Where tools come from, other than the host's own code.

#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "mcp")]
pub(crate) mod mcp;
