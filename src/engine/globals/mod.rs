//! The globals that Node has and QuickJS lacks.
//!
//! Each is a CommonJS file under `js/globals/` that is compiled on first use. This module defines the Rust functions
//! that those files call, and `js/globals/native.d.ts` declares them.

mod bytes;
mod calendar;
mod csv;
mod date_parse;
mod date_tokens;
#[cfg(feature = "intl")]
mod intl;
mod url;
mod yaml;

use rquickjs::{Ctx, Exception, Function, Object, Result};

use super::script::evaluate;

macro_rules! sources {
    ($folder:literal: $($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../../js/globals/", $folder, $name)))),*]
    };
}

/// The text of each file in `js/globals/`, by its name without the folder. No two files may share a name.
const SOURCES: &[&[(&str, &str)]] = &[
    sources!("": "abort.js" "buffer.js" "clone.js" "codecs.js" "crypto.js" "csv.js" "encoding.js" "events.js"
        "format-options.js" "local-time.js" "search-params.js" "url.js" "yaml.js"),
    #[cfg(feature = "intl")]
    sources!("intl/": "arrays.js" "collator.js" "date-options.js" "date-patterns.js" "date-time-format.js" "digits.js"
        "intl.js" "locales.js" "number-format.js" "options.js" "phrases.js" "words.js" "zones.js"),
    #[cfg(not(feature = "intl"))]
    sources!("": "without-intl.js"),
];

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("compile", Function::new(ctx.clone(), compile)?)?;
    native.set("parseDate", Function::new(ctx.clone(), date_parse::parse)?)?;
    native.set("parseCsv", Function::new(ctx.clone(), csv::parse)?)?;
    native.set("parseYaml", Function::new(ctx.clone(), yaml::parse)?)?;
    #[cfg(feature = "intl")]
    intl::define(native)?;
    bytes::define(native)?;
    calendar::define(native)?;
    url::define(native)
}

/// Compiles the built-in file `name` into a function that takes `module` and `require`.
fn compile(ctx: Ctx<'_>, name: String) -> Result<Function<'_>> {
    let Some((_, source)) = SOURCES.iter().copied().flatten().find(|(file, _)| *file == name) else {
        return Err(Exception::throw_reference(&ctx, &format!("no built-in file {name}")));
    };
    evaluate(&ctx, &format!("globals/{name}"), &format!("(function (module, require) {{{source}}})"))
}
