//! A session's life in storage.
//!
//! A process claims the session before each batch or run, and loads it unless its copy is still current. Every save
//! depends on that claim, and one precedes each write to a tool. So of two processes that both believe that they have
//! a session, only one can write. `docs/deployment.md` has the guarantees and the format.

mod claim;
mod records;
mod recovery;
mod shared;
mod write_ahead;

pub(super) use claim::{Claimed, Opening};
pub(super) use shared::Shared;
pub(super) use write_ahead::WriteAhead;
