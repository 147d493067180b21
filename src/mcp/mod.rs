//! The Model Context Protocol, in both directions: [`Upstreams`] brings the tools of MCP servers into a
//! [`Registry`](crate::Registry), and [`Gateway`] offers a [`Runtime`](crate::Runtime) to MCP clients.

mod config;
mod gateway;
mod nesting;
mod redact;
mod surrogates;
mod upstream;

#[cfg(feature = "config")]
pub(crate) use self::redact::is_setting;
pub use config::{ServerConfig, Transport, UpstreamOptions};
pub use gateway::{Gateway, HttpGateway, HttpOptions};
pub use upstream::{ServerState, ServerStatus, Upstreams, add_saved};

/// How this crate introduces itself to a peer.
fn implementation() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
}
