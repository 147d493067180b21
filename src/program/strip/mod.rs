//! Removes TypeScript. Most of it is erased from the text; the rest needs SWC's compiler and a second parse.

mod compile;
mod enums;
mod erase;

use super::{
    edit::{Edits, SourceMap},
    fault::Fault,
    parse::Parsed,
};

/// Calls `next` with a tree, the edits that make its text JavaScript, and the map from that text to the source.
pub(super) fn with_javascript<T>(
    parsed: Parsed,
    max_depth: usize,
    next: impl FnOnce(&Parsed, Edits, SourceMap) -> Result<T, Fault>,
) -> Result<T, Fault> {
    if let Some(edits) = erase::types(&parsed) {
        return next(&parsed, edits, SourceMap::default());
    }
    let (text, map) = compile::to_javascript(parsed)?;
    // The compiler wraps enums and namespaces in functions, which nests the code deeper than the source.
    Parsed::new(&text, 0..text.len(), max_depth.saturating_mul(2))
        .and_then(|parsed| next(&parsed, Edits::default(), map.clone()))
        .map_err(|fault| Fault { offset: fault.offset.and_then(|at| map.origin(at)), ..fault })
}
