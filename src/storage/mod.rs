//! Where sessions are kept, so that they outlive a process and move between machines.

mod folder;
mod interface;

pub use folder::state_folder;
pub use interface::{Change, Claim, Storage, StorageError, StorageFuture, Write};
