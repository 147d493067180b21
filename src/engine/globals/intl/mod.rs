//! What `js/globals/intl/` needs from ICU4X. Options are checked there; this side gets them resolved.

mod cache;
mod collator;
mod number;
mod parts;
mod rounding;
mod words;
mod zones;

use icu_locale_core::Locale;
use rquickjs::{Ctx, Exception, Function, Object, Result};

use super::utf8::Text;

/// One line a locale; `js/globals/intl/locales.js` describes it.
const LOCALES: &str = include_str!("locales.tsv");

/// A value, or why ICU4X could not make it.
type Fallible<T> = std::result::Result<T, Box<dyn std::error::Error>>;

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

/// Runs `work`, and throws its fault as a `RangeError`.
fn throwing<T>(ctx: &Ctx<'_>, work: impl FnOnce() -> Fallible<T>) -> Result<T> {
    work().map_err(|fault| Exception::throw_range(ctx, &fault.to_string()))
}
