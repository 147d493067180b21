//! Keeps the id of a stream's session in a locked file, so that a gateway which is started again has the same session.

use std::{
    fs::{DirBuilder, File, OpenOptions, TryLockError},
    io::{self, read_to_string},
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::Path,
};

use super::id::Id;

/// The kernel frees the lock however the process ends. The file is empty unless its session is unfinished.
pub(super) struct SessionFile {
    file: File,
    pub(super) id: Id,
    /// Whether an earlier gateway left this session.
    pub(super) is_inherited: bool,
}

impl SessionFile {
    /// Takes a session that no running gateway has from the numbered files in `folder`, or else begins a new one.
    pub(super) fn take(folder: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let (mut empty, mut number) = (None, 0);
        loop {
            let path = folder.join(number.to_string());
            if let Some(file) = empty.take_if(|_| !path.exists()) {
                let id = Id::random();
                File::write_all_at(&file, id.to_string().as_bytes(), 0)?;
                return Ok(Self { file, id, is_inherited: false });
            }
            let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
            match file.try_lock() {
                Ok(()) => match Id::parse(&read_to_string(&file)?) {
                    Some(id) => return Ok(Self { file, id, is_inherited: true }),
                    None => empty = empty.or(Some(file)),
                },
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
            number += 1;
        }
    }

    /// Says that no later gateway needs the session.
    pub(super) fn finish(self) -> io::Result<()> {
        self.file.set_len(0)
    }
}
