//! What a place that keeps sessions must be able to do.

use std::{error::Error, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

/// What a [`Storage`] method returns.
pub type StorageFuture<'a, T> = BoxFuture<'a, Result<T, StorageError>>;

/// Keeps sessions, as text records under keys, and the history of runs. It need not know what the text means.
///
/// An implementation decides how long it keeps what, but must not drop a session that is claimed or
/// [waiting](Write::is_waiting). A failed call may be made again, so each must be safe to repeat.
pub trait Storage: Send + Sync + 'static {
    /// Claims `session` for `holder` until `duration` from now, unless another holder's claim is still in force.
    /// Creates the session if it does not exist.
    fn claim<'a>(&'a self, session: &'a str, holder: &'a str, duration: Duration) -> StorageFuture<'a, Claim>;

    /// The records of `session` whose keys start with `prefix`, as keys and values, in the order of the keys' bytes.
    fn read<'a>(&'a self, session: &'a str, prefix: &'a str) -> StorageFuture<'a, Vec<(String, String)>>;

    /// Applies all of `write` or none. Gives `false`, with nothing changed, if it names a holder that was not the last
    /// to claim the session.
    fn write<'a>(&'a self, write: &'a Write) -> StorageFuture<'a, bool>;

    /// The values of the history entries whose ids start with `prefix`: at most `limit`, the greatest id first.
    fn history<'a>(&'a self, prefix: &'a str, limit: usize) -> StorageFuture<'a, Vec<String>>;
}

impl<S: Storage + ?Sized> Storage for Arc<S> {
    fn claim<'a>(&'a self, session: &'a str, holder: &'a str, duration: Duration) -> StorageFuture<'a, Claim> {
        (**self).claim(session, holder, duration)
    }

    fn read<'a>(&'a self, session: &'a str, prefix: &'a str) -> StorageFuture<'a, Vec<(String, String)>> {
        (**self).read(session, prefix)
    }

    fn write<'a>(&'a self, write: &'a Write) -> StorageFuture<'a, bool> {
        (**self).write(write)
    }

    fn history<'a>(&'a self, prefix: &'a str, limit: usize) -> StorageFuture<'a, Vec<String>> {
        (**self).history(prefix, limit)
    }
}

/// The answer to [`Storage::claim`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Another holder has the session.
    Refused,
    /// The claim is granted, and the one before it was another holder's, or there was none.
    Taken,
    /// The claim is granted, and the one before it was this holder's too, so what it knows of the session is current.
    Renewed,
}

/// Changes to one session that take effect together.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Write {
    /// The session's id.
    pub session: String,
    /// The holder whose claim the write depends on. With `None` it needs no claim, and creates a missing session.
    pub holder: Option<String>,
    /// If set, the holder's claim now ends after this long. Zero lets another holder claim the session at once.
    pub claim_for: Option<Duration>,
    /// If set, whether the session now waits for an answer. Such a session must be kept, however old it is.
    pub is_waiting: Option<bool>,
    /// Whether the changes must survive a power cut once the write has returned.
    pub is_durable: bool,
    /// The changes to records, in order.
    pub changes: Vec<Change>,
    /// History entries to add or replace, as ids and values. Later runs have greater ids.
    pub history: Vec<(String, String)>,
}

impl Write {
    /// A write to `session` that needs no claim.
    pub fn new(session: impl Into<String>, changes: Vec<Change>) -> Self {
        Self { session: session.into(), changes, ..Self::default() }
    }
}

/// A change to a session's records. Keys are short and of printable ASCII, and values hold no NUL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Adds or replaces the record with this key and value.
    Put(String, String),
    /// Removes every record whose key starts with this text.
    Remove(String),
}

/// The least key that is greater than every key that starts with `prefix`.
pub(super) fn end_of(prefix: &str) -> String {
    format!("{prefix}\x7f")
}

/// Why storage could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("storage failed: {0}")]
pub struct StorageError(String);

impl StorageError {
    /// An error with the message of `cause` and those of its sources.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(crate::text::with_causes(&*cause.into()))
    }
}
