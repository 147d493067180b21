//! The user's folder for what `ptc` keeps between runs.

use std::{env, fs::DirBuilder, io, os::unix::fs::DirBuilderExt, path::PathBuf};

/// `$XDG_STATE_HOME/ptc`, or else `~/.local/state/ptc`. It is created if it is missing, for this user alone.
pub fn state_folder() -> io::Result<PathBuf> {
    // The XDG specification says to ignore a relative path.
    let given = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = given.or_else(|| Some(env::home_dir()?.join(".local/state")));
    let folder = base.ok_or_else(|| io::Error::other("there is no home folder; set XDG_STATE_HOME"))?.join("ptc");
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    created.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", folder.display())))?;
    Ok(folder)
}
