//! A journal on disk. Every function here blocks.

use std::{
    collections::HashSet,
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Read, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{entry::CallEntry, error::JournalError, format::MAGIC, record::Journal};

/// How many times a run tries to lock its file, and the pause between tries. A run that has just been dropped may still
/// hold the lock.
const LOCK_TRIES: (u32, Duration) = (100, Duration::from_millis(20));

impl Journal {
    /// Reads the file that [`Options::journal`](crate::Options::journal) wrote, however that run ended.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, JournalError> {
        let path = path.as_ref().to_owned();
        let bytes = fs::read(&path).map_err(|error| JournalError::Io { path: path.clone(), error })?;
        // A kill may have cut the last line inside a character.
        Ok(Self { path: Some(path), ..String::from_utf8_lossy(&bytes).parse()? })
    }
}

/// Why entries are being written, which decides whether they are synced to disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flush {
    /// The run is idle. The entries are written without a sync, which is enough to survive a killed process.
    Idle,
    /// A write is about to start. The entries are synced to disk, so that they survive a power cut.
    BeforeWrite,
    /// The run is over. If it has no writes, the file keeps any earlier journal that does record writes.
    End { has_writes: bool },
}

/// The file in which a run is recorded. It is locked, so that two processes cannot resume from it at once.
pub(crate) struct JournalFile {
    path: PathBuf,
    /// `None` until the file has been replaced by this run's journal.
    file: Option<File>,
    /// The file that was at the path before this run. It is kept open to hold its lock.
    _existing: Option<File>,
    unwritten: String,
    /// The file's earlier contents, if they may record writes that this run's journal lacks.
    earlier: Option<Vec<u8>>,
}

impl JournalFile {
    /// Locks and reads the file at `path` without changing it. If the file records the writes of another failed
    /// program, those writes are copied to `journal` as `superseded`.
    pub(crate) fn prepare(path: PathBuf, journal: &mut Journal) -> Result<Self, JournalError> {
        let failure = |error| JournalError::Io { path: path.clone(), error };
        let (existing, bytes) = lock_existing(&path).map_err(failure)?.unzip();
        let bytes = bytes.unwrap_or_default();
        let is_needed = match String::from_utf8_lossy(&bytes).parse::<Journal>() {
            Ok(existing) => {
                let known: HashSet<_> = journal.writes().iter().map(CallEntry::key).collect();
                let others: Vec<_> =
                    existing.writes().into_iter().filter(|call| !known.contains(&call.key())).collect();
                let is_needed = !others.is_empty();
                if is_needed && existing.start.seed == journal.start.seed {
                    return Err(failure(io::Error::other(
                        "another run has gone on from it meanwhile, so this one would repeat writes",
                    )));
                }
                if is_needed && !existing.is_finished() {
                    journal.start.superseded = others;
                }
                is_needed
            }
            // A journal that cannot be read may record writes too.
            Err(_) => !bytes.is_empty(),
        };
        Ok(Self {
            path,
            file: None,
            _existing: existing,
            unwritten: String::new(),
            earlier: is_needed.then_some(bytes),
        })
    }

    /// Adds `text` to the journal. After an error the file may end in half a line, so do not call this again.
    pub(crate) fn write(&mut self, text: &str, flush: Flush) -> Result<(), JournalError> {
        self.unwritten += text;
        self.try_write(flush).map_err(|error| JournalError::Io { path: self.path.clone(), error })
    }

    fn try_write(&mut self, flush: Flush) -> io::Result<()> {
        match (&mut self.file, &self.earlier, flush) {
            (None, Some(_), Flush::Idle | Flush::End { has_writes: false }) => return Ok(()),
            // Every write that this run started has failed, so put the earlier journal back.
            (Some(_), Some(earlier), Flush::End { has_writes: false }) => drop(replace(&self.path, earlier)?),
            (None, ..) => self.file = Some(replace(&self.path, self.unwritten.as_bytes())?),
            (Some(file), ..) => {
                file.write_all(self.unwritten.as_bytes())?;
                if flush != Flush::Idle {
                    file.sync_data()?;
                }
            }
        }
        self.unwritten.clear();
        Ok(())
    }
}

/// Locks and reads the journal file at `path`. Returns `None` if there is no file.
fn lock_existing(path: &Path) -> io::Result<Option<(File, Vec<u8>)>> {
    let not_a_journal = || io::Error::other("something that is not a journal is already there");
    for _ in 0..LOCK_TRIES.0 {
        let Ok(existing) = fs::metadata(path) else { return Ok(None) };
        let mut file = if existing.is_file() { File::open(path)? } else { return Err(not_a_journal()) };
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_TRIES.1),
            Err(TryLockError::Error(error)) => return Err(error),
            // The run that held the lock has replaced the file, so try again with the new file.
            Ok(()) if fs::metadata(path)?.ino() != file.metadata()?.ino() => {}
            Ok(()) => {
                let mut bytes = Vec::new();
                (&file).take(64).read_to_end(&mut bytes)?;
                if !bytes.is_empty() && !String::from_utf8_lossy(&bytes).contains(MAGIC) {
                    return Err(not_a_journal());
                }
                file.read_to_end(&mut bytes)?;
                return Ok(Some((file, bytes)));
            }
        }
    }
    Err(io::Error::other("another run is using it"))
}

/// Puts a file in place by a rename, so that a kill leaves either the old one or the new one.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let draft = path.with_added_extension(format!("{:08x}.tmp", fastrand::u32(..)));
    let mut file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(&draft)?;
    let placed = file
        .lock()
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_data())
        .and_then(|()| fs::rename(&draft, &path));
    placed.inspect_err(|_| drop(fs::remove_file(&draft)))?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
    Ok(file)
}
