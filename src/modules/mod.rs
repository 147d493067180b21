//! The host's own TypeScript and JavaScript files, which programs import by name.

mod error;
mod folder;
mod set;

pub use error::ModuleError;
pub(crate) use set::Module;
pub use set::Modules;
