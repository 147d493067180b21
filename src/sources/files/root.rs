//! The folder that the tools are confined to. The confinement itself is `cap-std`'s.

use std::{
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
};

use cap_std::fs::{Dir, File, Metadata, OpenOptions, OpenOptionsExt};

use crate::{text::clip, tool::ToolError};

#[derive(Debug)]
pub(super) struct Root {
    pub(super) dir: Dir,
    /// The folder's absolute path in two forms: as it was given, and with links resolved.
    spellings: [PathBuf; 2],
}

impl Root {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { dir, spellings: [std::path::absolute(path)?, path.canonicalize()?] })
    }

    /// `path` relative to the root, which is the empty path. An absolute path inside the root is accepted too.
    pub(super) fn relative(&self, path: &str) -> PathBuf {
        let path = Path::new(path);
        let inside = self.spellings.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path);
        inside.components().filter(|part| *part != Component::CurDir).collect()
    }

    pub(super) fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.dir.metadata(or_dot(path))
    }

    /// Opens a regular file for reading.
    pub(super) fn open_file(&self, path: &Path) -> io::Result<File> {
        // Check the file type first, because opening a device can have side effects. `O_NONBLOCK` keeps the open from
        // hanging if a FIFO replaces the file after that check.
        require_file(&self.metadata(path)?)?;
        let file =
            self.dir.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY))?;
        require_file(&file.metadata()?)?;
        Ok(file)
    }
}

pub(super) fn or_dot(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

pub(super) fn require_file(metadata: &Metadata) -> io::Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(io::Error::other("is a folder")),
        _ => Err(io::Error::other("not a regular file")),
    }
}

/// A failure that names its path.
pub(super) fn failure(path: &Path, error: &io::Error) -> ToolError {
    ToolError::new(format!("{}: {}", clip(&or_dot(path).to_string_lossy(), 1024), reason(error)))
}

pub(super) fn reason(error: &io::Error) -> String {
    match (error.kind(), error.raw_os_error()) {
        // `cap-std` reports a path that leaves the root as a permission error without an OS error code.
        (ErrorKind::PermissionDenied, None) => "outside the root folder, or behind a link to an absolute path".into(),
        (ErrorKind::PermissionDenied, _) => "permission denied".into(),
        (ErrorKind::NotFound, _) => "no such file or folder".into(),
        _ => error.to_string(),
    }
}
