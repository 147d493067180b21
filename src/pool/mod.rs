//! The host's side of workers: starting them, lending them to runs, and bounding their memory.

mod budget;
mod remote;
pub(crate) mod spawner;
mod workers;

use std::path::PathBuf;

pub(crate) use remote::LinkError;
pub(crate) use workers::{Lease, Pool};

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
