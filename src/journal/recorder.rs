//! Keeps the journal of a run as it goes, in memory and perhaps in a file.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Entry, Journal, JournalError,
    format::{Chain, MAGIC},
};

pub(crate) struct Recorder {
    /// `None` once it has outgrown its bound.
    journal: Option<Journal>,
    room: usize,
    file: Option<JournalFile>,
}

struct JournalFile {
    path: PathBuf,
    file: Arc<File>,
    chain: Chain,
    unwritten: String,
}

impl Recorder {
    pub(crate) fn new(journal: Journal, max_bytes: usize) -> Self {
        let used = journal.start.weight() + journal.entries.iter().map(Entry::weight).sum::<usize>();
        Self { journal: Some(journal), room: max_bytes.saturating_sub(used), file: None }
    }

    /// Writes all that is recorded so far to `path`, and from now on the rest.
    pub(crate) async fn keep_in(&mut self, path: &Path) -> Result<(), JournalError> {
        let Some(journal) = &self.journal else { return Ok(()) };
        let mut chain = Chain::default();
        let mut text = chain.opening(&journal.start);
        text.extend(journal.entries.iter().map(|entry| chain.line(entry)));
        let target = path.to_owned();
        let file = in_background(path, move || create(&target, &text)).await?;
        self.file = Some(JournalFile { path: path.to_owned(), file: Arc::new(file), chain, unwritten: String::new() });
        Ok(())
    }

    pub(crate) fn record(&mut self, entry: Entry) {
        let Some(journal) = &mut self.journal else { return };
        let room = self.room.checked_sub(entry.weight());
        if let Some(file) = &mut self.file {
            file.unwritten += &file.chain.line(if room.is_some() { &entry } else { &Entry::Outgrown });
        }
        match room {
            Some(room) => {
                self.room = room;
                journal.entries.push(entry);
            }
            None => self.journal = None,
        }
    }

    pub(crate) fn has_unwritten(&self) -> bool {
        self.file.as_ref().is_some_and(|file| !file.unwritten.is_empty())
    }

    /// Hands the new entries to the system, which outlives a kill; if `durably`, to the disk, which outlives a power cut.
    pub(crate) async fn write(&mut self, durably: bool) -> Result<(), JournalError> {
        let Some(JournalFile { path, file, unwritten, .. }) = &mut self.file else { return Ok(()) };
        let (file, text) = (file.clone(), std::mem::take(unwritten));
        let written = in_background(path, move || {
            (&*file).write_all(text.as_bytes())?;
            if durably { file.sync_data() } else { Ok(()) }
        })
        .await;
        // More lines after a torn one would damage what is there.
        written.inspect_err(|_| self.file = None)
    }

    /// The seed, and the clock readings that the run is to repeat.
    pub(crate) fn entropy(&self) -> ([u8; 32], Vec<crate::ipc::protocol::Reading>) {
        self.journal.as_ref().map(|journal| (journal.start.seed, journal.inherited_clock())).unwrap_or_default()
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| &*file.path)
    }

    pub(crate) fn is_outgrown(&self) -> bool {
        self.journal.is_none()
    }

    pub(crate) fn take(&mut self) -> Option<Journal> {
        self.journal.take()
    }
}

async fn in_background<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, JournalError> {
    let done = tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten();
    done.map_err(|error| JournalError::Io { path: path.to_owned(), error })
}

/// Puts the file in place whole, since it may replace the only record of an earlier run.
fn create(path: &Path, text: &str) -> io::Result<File> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if let Ok(existing) = fs::metadata(&path) {
        let mut opening = Vec::new();
        if existing.is_file() {
            File::open(&path)?.take(64).read_to_end(&mut opening)?;
        }
        if !existing.is_file() || !(opening.is_empty() || String::from_utf8_lossy(&opening).contains(MAGIC)) {
            return Err(io::Error::other("something that is not a journal is already there"));
        }
    }
    let draft = path.with_added_extension(format!("{:08x}.tmp", fastrand::u32(..)));
    let mut file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(&draft)?;
    let placed =
        file.write_all(text.as_bytes()).and_then(|()| file.sync_data()).and_then(|()| fs::rename(&draft, &path));
    placed.inspect_err(|_| drop(fs::remove_file(&draft)))?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
    Ok(file)
}
