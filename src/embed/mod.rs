//! The protocol through which a host in another language uses the runtime. `ptc embed` speaks it on stdio.

mod callbacks;
mod connection;
mod convert;
mod framing;
mod hooks;
mod outbox;
mod protocol;
mod requests;
mod scopes;
mod setup;

pub use connection::serve;
pub use protocol::{VERSION, schema};

/// Why a request failed, in words for the host's programmer.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
