//! Reads JavaScript strings as UTF-8.

use std::borrow::Cow;

use rquickjs::{CString, Coerced, Ctx, FromJs, Result, Value};

/// An argument converted to a string, still in QuickJS's heap.
pub(super) struct Text<'js>(CString<'js>);

impl Text<'_> {
    /// The text in UTF-8, except that a lone surrogate is encoded like any other code point.
    pub(super) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// The text, with U+FFFD for each lone surrogate.
    pub(super) fn utf8(&self) -> Cow<'_, str> {
        const SURROGATE_LEAD: u8 = 0xED;
        let bytes = self.0.as_bytes();
        if let Ok(text) = str::from_utf8(bytes) {
            return text.into();
        }
        // `from_utf8_lossy` would replace each of a surrogate's three bytes.
        let replacement = |invalid: &[u8]| if invalid.starts_with(&[SURROGATE_LEAD]) { "\u{FFFD}" } else { "" };
        bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), replacement(chunk.invalid())]).collect()
    }
}

impl<'js> FromJs<'js> for Text<'js> {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let Coerced(string) = Coerced::<rquickjs::String>::from_js(ctx, value)?;
        // The conversion fails only for want of memory, and leaves that exception pending.
        string.to_cstring().map(Self).map_err(|_| rquickjs::Error::Exception)
    }
}

/// Calls `read` with the text of `string`.
pub(super) fn with_text<T>(string: &rquickjs::String<'_>, read: impl FnOnce(&str) -> T) -> Result<T> {
    Ok(read(&Text(string.clone().to_cstring()?).utf8()))
}
