//! The worker's side: its entry, its confinement and its loop.
//!
//! By default the host starts its own executable once, as a fork server. That process builds an engine and forks each
//! worker, so workers start quickly and share its memory pages. A spawned worker builds its own engine instead.

mod confine;
pub(crate) mod entry;
mod fork_server;
pub(crate) mod serve;
mod stack;

#[cfg(doctest)]
#[doc = include_str!("../../docs/platforms.md")]
struct Manual;
