//! What source text alone says about a value: found by `program`, checked by `tool`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A JSON value as written in a program's source, with placeholders for the parts that are computed at run time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Literal {
    /// A computed value of any type. As an object's field it may also be `undefined`, which means absent.
    Unknown,
    /// A string whose text is computed, such as a template.
    AnyString,
    /// `null`, a boolean, a number or a string.
    Scalar(Value),
    /// `open` means that a spread makes the length and the items' positions unknown.
    Array { items: Vec<Literal>, open: bool },
    /// `open` means that a spread or a computed key may add other fields.
    Object { fields: Vec<(String, Literal)>, open: bool },
}
