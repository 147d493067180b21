//! Why a journal cannot be used.

use std::{io, path::PathBuf};

/// Why a journal cannot be used. Nothing new has been done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// The file cannot be read or written.
    #[error("journal {}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        error: io::Error,
    },
    /// The text is not a journal, or was altered.
    #[error("the journal is damaged: {0}")]
    Damaged(String),
    /// The journal is in a format version that this release does not know.
    #[error("the journal has version {0}, which this release cannot read")]
    Version(u32),
    /// The run went on past [`Limits::journal_bytes`](crate::Limits::journal_bytes), so calls are missing.
    #[error("the run outgrew its journal, so it cannot be resumed")]
    Outgrown,
    /// A tool that the program called has been removed, or its definition has changed.
    #[error("the tool {0} has changed or gone since the program was suspended")]
    ToolChanged(String),
    /// An answer fits no pending call.
    #[error("no call {0:?} is waiting for an answer of that kind")]
    UnexpectedAnswer(String),
    /// The run was suspended in a stored session, and only that session can continue it.
    #[error("the run belongs to another session")]
    OtherSession,
    /// The session's storage shows that the run has been continued already, or is being continued.
    #[error("the run is not waiting: it has been continued already")]
    NotWaiting,
    /// The run's session could not be claimed, loaded or saved.
    #[error("{0}")]
    Session(String),
    /// The replayed program did not do what its journal records.
    #[error("the program cannot be replayed: {0}")]
    Diverged(String),
}
