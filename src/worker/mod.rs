//! The worker's side: its entry, its confinement and its loop.
//!
//! The host starts its own executable once as a *nursery*, which prepares an engine and forks a worker from it
//! whenever the pool needs one. Workers thus share the executable's relocated pages and the engine's snapshot.

mod confine;
pub(crate) mod entry;
pub(crate) mod nursery;
pub(crate) mod serve;
