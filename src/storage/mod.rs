//! Where sessions are kept, so that they outlive a process and move between machines.
//!
//! [`Memory`] is the default. With the feature `sql`, `Database` keeps them in SQLite or PostgreSQL. Any other place
//! can implement [`Storage`].

mod folder;
mod interface;
mod memory;
mod retention;
#[cfg(feature = "sql")]
mod sql;

pub use folder::state_folder;
pub use interface::{Change, Claim, Storage, StorageError, StorageFuture, Write};
pub use memory::Memory;
pub use retention::Retention;
#[cfg(feature = "sql")]
pub use sql::Database;
