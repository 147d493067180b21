//! Keeps a configuration that lists its own gateway from starting it without end.
//!
//! Each child process inherits a mark (a hash) for every server entry that led to it. If a process finds one of those
//! entries in its own configuration, starting that entry would loop. A gateway with other entries is not affected.

use sha2::{Digest, Sha256};

use super::config::{ServerConfig, Transport};

pub(crate) const VARIABLE: &str = "PTC_UPSTREAM_OF";

/// The error of a gateway that refuses to be its own upstream. The gateway that started it then stops retrying.
pub(crate) const LISTS_ITSELF: &str = "the configuration lists this gateway itself, so that entry is skipped";

/// Why an entry that [`would_repeat`] is not started.
pub(crate) const IS_ANCESTOR: &str = "this process runs under that same server, or under too many, so it is skipped";

/// The longest chain of gateways. This stops a loop whose server entry, and so its mark, differs at every level.
const DEEPEST_CHAIN: usize = 4;

/// Whether starting `server` would loop: this process already runs under that entry, or under too many gateways.
pub(crate) fn would_repeat(server: &ServerConfig) -> bool {
    let marks = inherited();
    marks.len() > DEEPEST_CHAIN || marks.contains(&mark(server))
}

/// The value of [`VARIABLE`] for a child started from `server`.
pub(crate) fn marks_for(server: &ServerConfig) -> String {
    [inherited(), vec![mark(server)]].concat().join(" ")
}

fn inherited() -> Vec<String> {
    std::env::var(VARIABLE).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

fn mark(server: &ServerConfig) -> String {
    match &server.transport {
        Transport::Stdio { command, args, cwd, .. } => digest(&format!("{:?}", (&server.name, command, args, cwd))),
        Transport::Http { .. } => String::new(),
    }
}

/// Eight hex digits that stand for `text`.
pub(crate) fn digest(text: &str) -> String {
    crate::text::hex(&Sha256::digest(text)[..4])
}
