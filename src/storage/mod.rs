//! Where sessions are kept, so that they outlive a process and move between machines.

mod interface;

pub use interface::{Change, Claim, Storage, StorageError, StorageFuture, Write};
