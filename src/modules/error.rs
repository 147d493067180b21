//! Why a module cannot be used.

use std::{fmt::Display, path::Path};

/// A module that cannot be read or parsed. The message names the file, and the line if there is one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ModuleError(pub(super) String);

impl ModuleError {
    pub(super) fn of_file(file: impl AsRef<Path>, message: impl Display) -> Self {
        Self(format!("{}: {message}", file.as_ref().display()))
    }
}
