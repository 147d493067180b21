//! What source text alone says about a value: found by `program`, checked by `tool`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A JSON value with holes where the program computes something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Literal {
    /// Could be anything. As a field, it could also be `undefined`, and so absent.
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
