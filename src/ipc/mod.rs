//! The messages between the host and a worker, and their transport.

pub(crate) mod launch;
pub(crate) mod link;
pub(crate) mod protocol;
pub(crate) mod ring;
pub(crate) mod spinner;
