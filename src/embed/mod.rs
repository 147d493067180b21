//! The protocol through which a host in another language uses the runtime. `ptc embed` speaks it on stdio.

#[expect(dead_code)]
mod protocol;

pub use protocol::{VERSION, schema};
