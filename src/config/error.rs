//! What is wrong with a configuration, and where.

use std::{fmt, path::Path, sync::Arc};

/// A fault in a configuration file, shown as `file:line: key: what is wrong`.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ConfigError {
    place: Place,
    message: String,
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) file: Arc<Path>,
    pub(super) line: Option<usize>,
    has_lines: bool,
    /// The path to the value, such as `mcpServers.github.args[2]`. Empty for the file as a whole.
    pub(super) key: String,
}

impl Place {
    pub(super) fn file(file: &Path) -> Self {
        Self { file: file.into(), line: None, has_lines: true, key: String::new() }
    }

    /// The place of settings that were given in code. They have no lines, and their paths start at the current folder.
    pub(super) fn in_code(name: &str) -> Self {
        Self { has_lines: false, ..Self::file(Path::new(name)) }
    }

    pub(super) fn at(&self, line: usize) -> Self {
        Self { line: self.has_lines.then_some(line), ..self.clone() }
    }

    pub(super) fn error(&self, message: impl fmt::Display) -> ConfigError {
        ConfigError { place: self.clone(), message: message.to_string() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if self.key.is_empty() { Ok(()) } else { write!(f, ": {}", self.key) }
    }
}
