//! The record of a run, from which a mended program resumes and a suspended one continues.
//! `docs/journal.md` specifies the format.

mod entry;
mod format;
mod inheritance;
mod recorder;
mod reuse;

use std::{
    io,
    path::{Path, PathBuf},
};

pub(crate) use entry::{CallEntry, Effect, Entry, Outcome, Settled, Start, Suspension, Timer};
pub(crate) use inheritance::LastFailure;
pub(crate) use recorder::Recorder;
pub(crate) use reuse::Reuse;

use crate::ipc::protocol::Reading;

/// Why a journal cannot be used. Nothing new has been done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// The file cannot be read or written.
    #[error("journal {}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// The text is not a journal, or was altered.
    #[error("the journal is damaged: {0}")]
    Damaged(String),
    /// A later release wrote it.
    #[error("the journal has version {0}, which this release cannot read")]
    Version(u32),
    /// The run went on past [`Limits::journal_bytes`](crate::Limits::journal_bytes), so calls are missing.
    #[error("the run outgrew its journal, so it cannot be resumed")]
    Outgrown,
    /// A tool that the program called is gone, or is defined otherwise.
    #[error("the tool {0} has changed or gone since the program was suspended")]
    ToolChanged(String),
    /// An answer fits no pending call.
    #[error("no call {0:?} is waiting for an answer of that kind")]
    UnexpectedAnswer(String),
    /// The program did not repeat its recorded course.
    #[error("the program cannot be replayed: {0}")]
    Diverged(String),
}

/// The calls and results of one run. Its text, through `Display` and `FromStr`, is what a journal file holds.
#[derive(Clone, Debug)]
pub struct Journal {
    pub(crate) start: Start,
    pub(crate) entries: Vec<Entry>,
    pub(crate) path: Option<PathBuf>,
}

impl Journal {
    /// Reads the file that [`Options::journal`](crate::Options::journal) wrote, however that run ended.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, JournalError> {
        let path = path.as_ref().to_owned();
        let bytes = std::fs::read(&path).map_err(|error| JournalError::Io { path: path.clone(), error })?;
        // A kill may have cut the last line inside a character.
        Ok(Self { path: Some(path), ..String::from_utf8_lossy(&bytes).parse()? })
    }

    /// The calls, in the order made.
    pub(crate) fn calls(&self) -> impl Iterator<Item = &CallEntry> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Call(call) => Some(call),
            _ => None,
        })
    }

    /// What the clock read in this run.
    pub(crate) fn readings(&self) -> impl Iterator<Item = Reading> {
        self.entries.iter().flat_map(|entry| match entry {
            Entry::Clock(readings) => readings.iter().copied(),
            _ => [].iter().copied(),
        })
    }
}

pub(crate) fn call_id(step: &str, number: u32) -> String {
    [step, "/", itoa::Buffer::new().format(u64::from(number) + 1)].concat()
}
