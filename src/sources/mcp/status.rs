//! A server's health, for people.

use std::fmt;

use crate::text::count;

/// One server's health. It displays as `name: state`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerStatus {
    /// The server's name.
    pub name: String,
    /// What the server is doing.
    pub state: ServerState,
}

/// What a server is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerState {
    /// The server is starting, for the first time or after it died.
    Starting,
    /// The server is running.
    Ready {
        /// How many tools the server offers.
        tools: usize,
    },
    /// The server's last start failed, or the server was shut down.
    Failed {
        /// The cause, and the last lines of the server's standard error, without secrets.
        reason: String,
    },
}

impl fmt::Display for ServerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.state)
    }
}

impl fmt::Display for ServerState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting => f.write_str("starting"),
            Self::Ready { tools } => write!(f, "ready, {}", count(*tools, "tool")),
            Self::Failed { reason } => write!(f, "failed: {reason}"),
        }
    }
}
