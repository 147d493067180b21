//! Evaluates JavaScript source.

use rquickjs::{Ctx, Function, context::EvalOptions};

use super::exception::PROGRAM;

/// Evaluates a strict script whose value is a function. Stack traces show it under `name`.
pub(super) fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    // A program's own code is strict, but the code around it uses `with` to bind imports.
    options.strict = name != PROGRAM;
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(source, options)
}
