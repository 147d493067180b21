//! Why a session could not do what was asked.

use crate::{journal::JournalError, storage::StorageError};

/// Why a session could not be used, or a batch could not be continued.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// The session's id is empty, too long, or has control characters.
    #[error("a session's id must have 1 to 200 bytes, and no control characters")]
    InvalidId,
    /// Storage could not be read or written.
    #[error(transparent)]
    Storage(#[from] StorageError),
    /// Another process had the session for all of [`Limits::timeout`](crate::Limits::timeout).
    #[error("another process is working on this session")]
    Busy,
    /// This process did not renew its claim in time, and another has taken the session.
    #[error("another process has taken this session over")]
    TakenOver,
    /// The wait for the session was cancelled.
    #[error("cancelled while waiting for the session")]
    Cancelled,
    /// The session has no such batch: it has been continued already, or belongs to another session.
    #[error("this session has no such waiting batch: it may have been continued already")]
    NotWaiting,
    /// An answer fits no pending call, or a tool has changed.
    #[error(transparent)]
    Journal(#[from] JournalError),
}

impl From<SessionError> for JournalError {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Journal(error) => error,
            SessionError::NotWaiting => Self::NotWaiting,
            other => Self::Session(other.to_string()),
        }
    }
}
