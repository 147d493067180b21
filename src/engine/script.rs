//! Evaluates JavaScript source.

use rquickjs::{Ctx, Function, context::EvalOptions};

/// Evaluates a strict script whose value is a function. Stack traces show it under `name`.
pub(super) fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(source, options)
}
