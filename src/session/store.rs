//! What `store` keeps for later steps.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{json::Json, text::byte_size, tool::Image};

/// The key under which `load` finds the last output that was cut.
pub(super) const OUTPUT_KEY: &str = "$output";

/// The values would not fit in [`Limits::stored_bytes`](crate::Limits::stored_bytes).
#[derive(Debug, thiserror::Error)]
#[error("the stored values would take more than {}", byte_size(*.0))]
pub struct StoreFull(usize);

/// Changes that are not committed yet. `None` removes a key.
#[derive(Clone, Default)]
pub(super) struct Changes {
    values: BTreeMap<String, Option<Json>>,
    bytes: usize,
}

impl Changes {
    /// The JSON text for `key`, or `Some(None)` if it has been removed.
    pub(super) fn get(&self, key: &str) -> Option<Option<&str>> {
        Some(self.values.get(key)?.as_ref().map(Json::as_str))
    }

    pub(super) fn of(values: impl IntoIterator<Item = (String, Json)>, limit: usize) -> Result<Self, StoreFull> {
        let mut changes = Self::default();
        values.into_iter().try_for_each(|(key, value)| changes.set(key, Some(value), limit))?;
        Ok(changes)
    }

    pub(super) fn set(&mut self, key: String, value: Option<Json>, limit: usize) -> Result<(), StoreFull> {
        self.bytes += weight(&key, value.as_ref());
        self.bytes -= self.values.get(&key).map_or(0, |old| weight(&key, old.as_ref()));
        self.values.insert(key, value);
        if self.bytes > limit { Err(StoreFull(limit)) } else { Ok(()) }
    }
}

#[derive(Default)]
pub(super) struct Store {
    pub(super) values: BTreeMap<String, Json>,
    bytes: usize,
    /// The [`bucket`]s in which a value has changed since the session was last saved.
    pub(super) changed: BTreeSet<u8>,
    /// Whether anything has ever been stored.
    pub(super) is_used: bool,
    pub(super) cut_output: Option<Arc<str>>,
    /// The latest images that did not fit in a step's output, by the key under which `load` finds each.
    pub(super) left_out_images: Option<Arc<BTreeMap<String, Image>>>,
}

impl Store {
    pub(super) fn load(&self, key: &str) -> Option<String> {
        match (key, self.left_out_images.as_ref().and_then(|images| images.get(key))) {
            (OUTPUT_KEY, _) => serde_json::to_string(self.cut_output.as_ref()?).ok(),
            (_, Some(image)) => serde_json::to_string(image).ok(),
            _ => self.values.get(key).map(|value| value.as_str().to_owned()),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Applies all of `changes` or none. Keys that they do not name are left alone.
    pub(super) fn commit(&mut self, changes: Changes, limit: usize) -> Result<(), StoreFull> {
        let stored = |key: &str, value: Option<&Json>| value.map_or(0, |value| weight(key, Some(value)));
        let bytes = changes.values.iter().fold(self.bytes, |bytes, (key, value)| {
            bytes + stored(key, value.as_ref()) - stored(key, self.values.get(key))
        });
        // A store that is over a tightened limit may still shrink.
        if bytes > limit.max(self.bytes) {
            return Err(StoreFull(limit));
        }
        self.bytes = bytes;
        for (key, value) in changes.values {
            self.is_used = true;
            self.changed.insert(bucket(&key));
            match value {
                Some(value) => self.values.insert(key, value),
                None => self.values.remove(&key),
            };
        }
        Ok(())
    }
}

/// The record in which storage keeps `key`'s value. Keys share 256 records, so that saving one value does not write
/// all the others, and many small values do not take a statement each. Stored sessions rely on this formula.
pub(super) fn bucket(key: &str) -> u8 {
    key.bytes().fold(0, |sum: u8, byte| sum.wrapping_mul(31).wrapping_add(byte))
}

/// The bytes that an entry counts against the limit. A fixed overhead keeps many tiny entries bounded too.
fn weight(key: &str, value: Option<&Json>) -> usize {
    const ENTRY: usize = 32;
    ENTRY + key.len() + value.map_or(0, |value| value.as_str().len())
}
