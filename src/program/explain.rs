//! Improves on the engine's account of an uncaught error.

use super::{Position, hint};

/// An error as the model should read it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Explanation {
    pub message: String,
    pub hint: Option<String>,
    /// Where the error is. QuickJS reports the last name that it read, which can be lines away.
    pub position: Option<Position>,
}

pub(super) fn error(_source: &str, _max_depth: usize, _name: &str, message: &str, at: Option<Position>) -> Explanation {
    let hint = message.strip_suffix(" is not defined").and_then(hint::for_undefined);
    Explanation { message: message.to_owned(), hint: hint.map(String::from), position: at }
}
