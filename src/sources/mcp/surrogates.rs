//! Lone UTF-16 surrogates. JavaScript peers send one when they cut a string inside a pair, and serde_json refuses it.

/// Replaces each escaped lone surrogate with the escape of U+FFFD.
pub(crate) fn replace_lone(json: &mut [u8]) {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    if ["\\ud", "\\uD"].iter().all(|start| memchr::memmem::find(json, start.as_bytes()).is_none()) {
        return;
    }
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match (unit_at(json, at), unit_at(json, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 6,
            (Some(0xD800..=0xDFFF), _) => json[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
}
