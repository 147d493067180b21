//! The host's side of workers: starting them, lending them to runs, and bounding their memory.

mod budget;
mod connection;
mod host_fork;
mod process;
mod slots;
mod workers;

pub(crate) use connection::LinkError;
pub use workers::Placement;
pub(crate) use workers::{Lease, Pool};
