//! The messages of the protocol. The Python and TypeScript types are generated from these, doc comments included.

mod from_host;
mod inputs;
mod outputs;
mod schema;
mod text;
mod to_host;

pub use schema::schema;

pub(super) use {from_host::*, inputs::*, outputs::*, text::JsonText, to_host::*};

/// The version of the protocol. It changes only if a host that was written for the last one could break.
pub const VERSION: u32 = 1;

/// A number that names a request, a callback, a scope or a session on one connection.
pub(super) type Id = u64;
