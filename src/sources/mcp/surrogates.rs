//! Halves of surrogate pairs. JavaScript peers leave one wherever they cut a string, and serde_json refuses it.

/// Turns the escape of each lone half into that of U+FFFD.
pub(crate) fn mend(json: &mut [u8]) {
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
