//! The agent loop that the `agent` and `evaluate` examples share.

pub(crate) mod agent;
pub(crate) mod endpoint;

use std::process::ExitCode;

use ptc_host::CancellationToken;

pub(crate) type Error = Box<dyn std::error::Error + Send + Sync>;

/// The exit status of a process that Ctrl-C ended.
pub(crate) const INTERRUPTED: u8 = 130;

/// A token that the first Ctrl-C cancels. The second ends the process.
pub(crate) fn cancel_on_ctrl_c() -> CancellationToken {
    let cancel = CancellationToken::new();
    let signalled = cancel.clone();
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            if signalled.is_cancelled() {
                std::process::exit(INTERRUPTED.into());
            }
            signalled.cancel();
        }
    });
    cancel
}

/// Prints `text` on stderr.
pub(crate) fn note(text: &str) {
    eprintln!("{}", printable(text));
}

/// `text` without the control characters through which a model or a tool could drive the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// The exit status for a `main` that ended so.
pub(crate) fn exit_code(outcome: Result<ExitCode, Error>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        note(&format!("error: {error}"));
        ExitCode::from(2)
    })
}
