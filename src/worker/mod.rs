//! Where programs run: pooled processes, or threads, and the link to each.
//!
//! The host starts its own executable once as a *nursery*, which prepares an engine and forks a worker from it
//! whenever the pool needs one. Workers thus share the executable's relocated pages and the engine's snapshot.

mod budget;
mod confine;
mod entry;
mod link;
mod nursery;
mod pool;
mod remote;
mod ring;
mod serve;
mod spawner;
mod spinner;

use std::path::PathBuf;

pub(crate) use pool::{Lease, Pool};
pub(crate) use remote::LinkError;

/// Where programs are parsed and run. `docs/security.md` says what each placement stops.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// In confined processes started from the host's own executable.
    #[default]
    Process,
    /// In confined processes started from this executable, for a host that is loaded as a shared library. It must
    /// link the same version of this crate, as `ptc` does.
    Executable(PathBuf),
    /// On threads of the host, which cannot be killed or confined.
    Thread,
}
