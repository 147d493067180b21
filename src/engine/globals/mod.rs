//! The globals that Node has and QuickJS lacks.
//!
//! Each is a CommonJS file under `js/globals/`, compiled on first use, over a few functions written here. The engine
//! restores a copy of the heap before each run, so these functions are all made up front and hold no JavaScript value.

mod bytes;
mod calendar;
mod date_parse;
mod date_tokens;
#[cfg(feature = "intl")]
mod intl;
mod url;

use super::utf8;
use rquickjs::{Ctx, Exception, Function, Object, Result, context::EvalOptions};

macro_rules! sources {
    ($folder:literal: $($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../../js/globals/", $folder, $name)))),*]
    };
}

/// Files by their bare names, which are unique.
const SOURCES: &[&[(&str, &str)]] = &[
    sources!("": "abort.js" "buffer.js" "clone.js" "codecs.js" "crypto.js" "encoding.js" "events.js" "install.js"
        "local-time.js" "search-params.js" "url.js"),
    #[cfg(feature = "intl")]
    sources!("intl/": "arrays.js" "collator.js" "date-options.js" "date-patterns.js" "date-strings.js" "date-time-format.js" "digits.js"
        "intl.js" "locales.js" "number-format.js" "options.js" "phrases.js" "words.js" "zones.js"),
    #[cfg(not(feature = "intl"))]
    sources!("": "without-intl.js"),
];

/// Defines the globals, and returns an object that holds every Rust function made for them.
///
/// `random_bytes(n)` gives a `Uint8Array` from the run's seeded generator.
pub(super) fn install<'js>(ctx: &Ctx<'js>, random_bytes: Function<'js>) -> Result<Object<'js>> {
    let native = Object::new(ctx.clone())?;
    native.set("randomBytes", random_bytes)?;
    native.set("compile", Function::new(ctx.clone(), compile)?)?;
    native.set("parseDate", Function::new(ctx.clone(), date_parse::parse)?)?;
    bytes::define(&native)?;
    calendar::define(&native)?;
    url::define(&native)?;
    #[cfg(feature = "intl")]
    intl::define(&native)?;

    let module = Object::new(ctx.clone())?;
    compile(ctx.clone(), "install.js".into())?.call::<_, ()>((module.clone(),))?;
    module.get::<_, Function>("exports")?.call::<_, ()>((native.clone(),))?;
    Ok(native)
}

/// The file `name` as a function of `module` and `require`.
fn compile(ctx: Ctx<'_>, name: String) -> Result<Function<'_>> {
    let Some((_, source)) = SOURCES.iter().copied().flatten().find(|(file, _)| *file == name) else {
        return Err(Exception::throw_reference(&ctx, &format!("no built-in file {name}")));
    };
    let mut options = EvalOptions::default();
    options.filename = Some(format!("globals/{name}"));
    ctx.eval_with_options(format!("(function (module, require) {{{source}}})"), options)
}
