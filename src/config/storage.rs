//! Reads the keys `storage` and `retention`, and opens what they name.

use std::{ffi::OsString, fmt, path::Path, sync::Arc};

use super::{
    clients::Format,
    error::ConfigError,
    field::Field,
    variables::{Lookup, Variables},
};
use crate::storage::{Database, Memory, Retention, Storage, StorageError, state_folder};

const MEMORY: &str = "memory";
const DEFAULT_FILE: &str = "sessions.db";

#[derive(Clone, Default)]
pub(super) struct StorageSettings {
    /// A path, a URL or `memory`. An unset variable matters only to a command that opens the storage.
    location: Option<Result<OsString, ConfigError>>,
    retention: Option<Retention>,
}

impl StorageSettings {
    /// A relative path starts at the configuration file's folder, because an MCP client may start the gateway anywhere.
    pub(super) fn set_location(&mut self, field: &Field, lookup: Lookup<'_>) -> Result<(), ConfigError> {
        let mut variables = Variables::new(lookup, Format::Common);
        let text = variables.path(field)?;
        let location = match text.trim() {
            "" => Err(field.error("expected a file's path, a postgres:// URL, or memory")),
            text if text.eq_ignore_ascii_case(MEMORY) || text == ":memory:" => Ok(MEMORY.into()),
            url if !Database::is_path(url) => Ok(url.into()),
            path => Ok(field.place.file.parent().unwrap_or(Path::new("")).join(path).into()),
        };
        self.location = Some(variables.missing.map_or(location, Err));
        Ok(())
    }

    pub(super) fn merge_retention(&mut self, field: &Field) -> Result<(), ConfigError> {
        let [session_age, session_bytes, history_age, history_bytes] =
            field.record(["sessionAge", "sessionBytes", "historyAge", "historyBytes"])?;
        let to = self.retention.get_or_insert_default();
        for (field, age) in [(session_age, &mut to.session_age), (history_age, &mut to.history_age)] {
            *age = field.map_or(Ok(*age), |field| field.positive(Field::duration))?;
        }
        for (field, bytes) in [(session_bytes, &mut to.session_bytes), (history_bytes, &mut to.history_bytes)] {
            *bytes = field.map_or(Ok(*bytes), |field| field.positive(Field::size).map(|size| size as u64))?;
        }
        Ok(())
    }

    pub(super) async fn open(&self) -> Result<Option<Arc<dyn Storage>>, StorageError> {
        let Some(location) = self.location.clone().transpose().map_err(StorageError::new)? else { return Ok(None) };
        if location != MEMORY {
            return self.open_database(location).await.map(Some);
        }
        Ok(Some(Arc::new(self.retention.iter().cloned().fold(Memory::new(), Memory::retention))))
    }

    pub(super) async fn open_default(&self) -> Result<Arc<dyn Storage>, StorageError> {
        self.open_database(state_folder().map_err(StorageError::new)?.join(DEFAULT_FILE).into()).await
    }

    async fn open_database(&self, location: OsString) -> Result<Arc<dyn Storage>, StorageError> {
        Ok(Arc::new(Database::open(location).await?.retention(self.retention.clone().unwrap_or_default())))
    }
}

/// The location is left out, because a URL may hold a password.
impl fmt::Debug for StorageSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StorageSettings").field("retention", &self.retention).finish_non_exhaustive()
    }
}
