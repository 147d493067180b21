//! `write_file`.

use std::{
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use cap_std::fs::{Metadata, MetadataExt};
use cap_tempfile::TempFile;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    common::{invalid, stop_if_cancelled},
    read::{BOM, Encoding},
    root::{Root, failure, or_dot, require_file},
};
use crate::tool::ToolError;

pub(super) const DESCRIPTION: &str = "Create or replace a file, atomically. Creates missing folders.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    content: String,
    #[serde(default)]
    encoding: Encoding,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Written {
    #[schemars(with = "f64")]
    size: usize,
}

pub(super) fn write(root: &Root, arguments: Arguments, cancel: &CancellationToken) -> Result<Written, ToolError> {
    if arguments.path.ends_with('/') {
        return Err(invalid("path must name a file, not a folder"));
    }
    let path = root.relative(&arguments.path);
    let content = match arguments.encoding {
        Encoding::Base64 => {
            STANDARD.decode(arguments.content).map_err(|error| invalid(format!("content is not base64: {error}")))?
        }
        // `read_file` drops a byte order mark, so it is put back here. Spreadsheets need it to detect UTF-8.
        Encoding::Utf8 if has_bom(root, &path) && !arguments.content.as_bytes().starts_with(BOM) => {
            [BOM, arguments.content.as_bytes()].concat()
        }
        Encoding::Utf8 => arguments.content.into_bytes(),
    };
    stop_if_cancelled(cancel)?;
    replace(root, &path, &content).map_err(|error| failure(&path, &error))?;
    Ok(Written { size: content.len() })
}

fn has_bom(root: &Root, path: &Path) -> bool {
    let mut head = [0; BOM.len()];
    root.open_file(path).and_then(|mut file| file.read_exact(&mut head)).is_ok() && head == BOM
}

fn replace(root: &Root, path: &Path, content: &[u8]) -> io::Result<()> {
    let (target, old) = destination(root, path)?;
    let (Some(folder), Some(name)) = (target.parent(), target.file_name()) else {
        return Err(io::Error::other("is a folder"));
    };
    root.dir.create_dir_all(folder)?;
    let folder = root.dir.open_dir(or_dot(folder))?;
    let mut file = TempFile::new(&folder)?;
    if let Some(old) = old {
        // Try to keep the old owner. Only a privileged process may change owners, so a failure does not stop the write.
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.replace(name)
}

/// The file that `path` leads to, and its metadata if it exists. Writing there leaves a symbolic link in place.
fn destination(root: &Root, path: &Path) -> io::Result<(PathBuf, Option<Metadata>)> {
    match root.metadata(path) {
        Ok(old) => {
            require_file(&old)?;
            if old.permissions().readonly() {
                return Err(io::Error::other("the file is read-only"));
            }
            Ok((root.dir.canonicalize(path)?, Some(old)))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        Err(_) if root.dir.symlink_metadata(path).is_ok() => Err(io::Error::other("a link that leads nowhere")),
        // Refuse `..` now, or a path such as `new/../../x` would create the folder `new` before it is refused.
        Err(_) if path.iter().any(|part| part == "..") => {
            Err(io::Error::other("the path of a new file cannot contain .."))
        }
        Err(_) => Ok((path.to_owned(), None)),
    }
}
