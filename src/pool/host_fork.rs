//! Protects a host's workers from a child that the host has forked.

use std::{
    ops::{Deref, DerefMut},
    process,
};

/// A value that is dropped only in the process that made it. A forked child shares the parent's sockets and shared
/// memory, so a drop there would end the parent's workers.
pub(super) struct LeakOnFork<T> {
    value: Option<T>,
    owner: u32,
}

impl<T> LeakOnFork<T> {
    pub(super) fn new(value: T) -> Self {
        Self { value: Some(value), owner: process::id() }
    }

    pub(super) fn is_in_child(&self) -> bool {
        self.owner != process::id()
    }
}

impl<T> Deref for LeakOnFork<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only `drop` takes the value")
    }
}

impl<T> DerefMut for LeakOnFork<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("only `drop` takes the value")
    }
}

impl<T> Drop for LeakOnFork<T> {
    fn drop(&mut self) {
        if self.is_in_child() {
            std::mem::forget(self.value.take());
        }
    }
}
