//! Locking that outlives a panic in someone's tool or hook.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. No state in this crate is left half-changed by a panic, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
