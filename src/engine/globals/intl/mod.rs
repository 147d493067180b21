//! What `js/globals/intl/` needs from ICU4X. The JavaScript side checks the options and fills in defaults.

mod cache;
mod collator;
mod error;
mod number;
mod parts;
mod rounding;
mod words;
mod zones;

use icu_locale_core::Locale;
use rquickjs::{Function, Object, Result};

use crate::engine::utf8::Text;

/// Patterns, symbols and names for each locale. `js/globals/intl/locales.js` describes the format.
const LOCALES: &str = include_str!("locales.tsv");

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("normalizeLocale", Function::new(ctx.clone(), normalize_locale)?)?;
    native.set("localeLine", Function::new(ctx.clone(), locale_line)?)?;
    collator::define(native)?;
    number::define(native)?;
    words::define(native)?;
    zones::define(native)
}

fn normalize_locale(tag: Text<'_>) -> Option<String> {
    Locale::try_from_str(&tag.utf8()).ok().map(|locale| locale.to_string())
}

fn locale_line(tag: String) -> Option<&'static str> {
    LOCALES.lines().find_map(|line| line.strip_prefix(&tag)?.strip_prefix('\t'))
}
