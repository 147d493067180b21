//! A named user of a gateway that serves HTTP.

use std::fmt;

use crate::tool::{NamePatterns, Registry};

const LONGEST_NAME: usize = 100;

/// Someone who may use the gateway with a bearer token of their own. No user can reach another's sessions or runs.
#[derive(Clone)]
#[must_use]
pub struct User {
    pub(super) name: String,
    pub(super) token: String,
    pub(super) tools: Option<Registry>,
    pub(super) ask: NamePatterns,
}

impl User {
    /// A user who sees all of the runtime's tools. Sessions in storage belong to `name`, so they outlast a new `token`.
    pub fn new(name: impl Into<String>, token: impl Into<String>) -> Self {
        Self { name: name.into(), token: token.into(), tools: None, ask: NamePatterns::default() }
    }

    /// Lets the user see only the tools of `scope`, which is usually [made from](Registry::scope) the runtime's own.
    pub fn tools(self, scope: Registry) -> Self {
        Self { tools: Some(scope), ..self }
    }

    /// Requires this user's approval for these tools, besides those that the runtime asks about.
    pub fn ask_about(self, tools: NamePatterns) -> Self {
        Self { ask: tools, ..self }
    }

    /// Refuses a name that cannot be part of an id in storage.
    pub(crate) fn check_name(name: &str) -> Result<(), String> {
        if name.is_empty() || name.len() > LONGEST_NAME || name.contains(|c: char| c == '/' || c.is_control()) {
            return Err(format!("a user's name must have 1 to {LONGEST_NAME} bytes, and no slash"));
        }
        Ok(())
    }
}

impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("User").field("name", &self.name).finish_non_exhaustive()
    }
}
