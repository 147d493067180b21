//! JSON Schema to TypeScript.
//!
//! `convert` turns schemas into one graph of `types`, `outline` cuts a type to its top level, `names` picks the
//! shapes to declare once, and `print` writes the text.

mod aliases;
mod convert;
mod names;
mod notes;
mod outline;
mod print;
mod types;

pub(super) use convert::{Converted, Signature};
pub(super) use outline::outline;
pub(super) use print::{Member, Style, print};
pub(super) use types::{OBJECT, TypeId, Types};
