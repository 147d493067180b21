//! A small cache of the most recently used formatters, which are slow to build.

use std::cell::RefCell;

use serde::de::DeserializeOwned;

use super::error::Fallible;

const CAPACITY: usize = 32;

/// Formatters, keyed by the JSON text of their options. Runs can share the cache because formatters have no state.
pub(super) struct Cache<T>(RefCell<Vec<(String, T)>>);

impl<T> Cache<T> {
    pub(super) const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    pub(super) fn with<Options: DeserializeOwned, R>(
        &self,
        options: &str,
        build: impl FnOnce(Options) -> Fallible<T>,
        work: impl FnOnce(&T) -> Fallible<R>,
    ) -> Fallible<R> {
        let mut entries = self.0.borrow_mut();
        match entries.iter().position(|(key, _)| key == options) {
            Some(0) => {}
            Some(index) => entries[..=index].rotate_right(1),
            None => {
                entries.insert(0, (options.to_owned(), build(serde_json::from_str(options)?)?));
                entries.truncate(CAPACITY);
            }
        }
        work(&entries[0].1)
    }
}
