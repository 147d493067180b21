//! The ids of sessions, runs and questions.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::hex;

/// Enough that an id cannot be guessed. A model pays for each further byte whenever it passes one back.
const BYTES: usize = 12;

/// A random id. Whoever knows it, and is the same user, can reach what it names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Id(String);

impl Id {
    pub(super) fn random() -> Self {
        let mut bytes = [0; BYTES];
        getrandom::fill(&mut bytes).expect("the system has random numbers");
        Self(hex(&bytes))
    }

    /// Reads an id that a client sent. Text of any other form never reaches storage.
    pub(super) fn parse(text: &str) -> Option<Self> {
        (text.len() == 2 * BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.to_owned()))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
