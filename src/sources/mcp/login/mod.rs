//! Logins to servers that use OAuth.
//!
//! `flow` gets the first tokens, with the browser's answer from `callback`, and `store` keeps them. `tokens` hands one
//! to each request and renews it. rmcp speaks OAuth, through `client`.

mod callback;
mod client;
mod command;
mod flow;
mod store;
pub(super) mod tokens;

pub use self::flow::{Login, LoginError, PendingLogin};
