//! Checks a long list as several short ones. `jsonschema` builds an index several times the size of the text, and a
//! small index stays in the processor's cache. That halves the time for a list of 5 MB.

use memchr::memmem::Finder;

const STRETCH_BYTES: usize = 32 << 10;

/// Splits a long JSON list into shorter lists (stretches), and returns whether `passes` accepts them all. After
/// `false`, the caller must check the whole text, which may still be valid.
///
/// The cuts are guessed, at commas before text that opens like the first item. A cut inside a string or an item
/// leaves a stretch that is not JSON, which `passes` must refuse.
pub(super) fn all_pass(text: &[u8], passes: impl Fn(&[u8]) -> bool) -> bool {
    let Some(mut rest) = text.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]")) else { return false };
    if rest.len() < 4 * STRETCH_BYTES {
        return false;
    }
    let opening = match rest.trim_ascii_start().first() {
        Some(b'{') => memchr::memchr(b':', &rest[..64]).map_or(1, |colon| colon + 1),
        Some(b'[' | b'"') => 1,
        _ => 0,
    };
    let separator = [b",", &rest[..opening]].concat();
    let finder = Finder::new(&separator);
    while !rest.is_empty() {
        let cut =
            rest.get(STRETCH_BYTES..).and_then(|far| finder.find(far)).map_or(rest.len(), |at| STRETCH_BYTES + at);
        if !passes(&[b"[", &rest[..cut], b"]"].concat()) {
            return false;
        }
        rest = rest.get(cut + 1..).unwrap_or_default();
    }
    true
}
