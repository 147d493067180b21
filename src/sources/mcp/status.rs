//! A server's health, for people.

use std::fmt;

use crate::text::count;

/// One server's health. It displays as `name: state`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerStatus {
    /// The server's name.
    pub name: String,
    /// What it is doing.
    pub state: ServerState,
}

/// What a server is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerState {
    /// It is starting, for the first time or after it died.
    Starting,
    /// It is running.
    Ready {
        /// How many tools it offers.
        tools: usize,
    },
    /// Its last start failed, or it was shut down.
    Failed {
        /// The cause and the tail of its standard error, without secrets.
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
