//! Evaluates JavaScript source.

use rquickjs::{Ctx, Function, context::EvalOptions};

use super::exception::PROGRAM;

/// Evaluates a script whose value is a function. Stack traces show the script under `name`.
pub(super) fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    // Only a program's script is not strict: it binds imports by `with`, and turns strict mode on inside that.
    options.strict = name != PROGRAM;
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(source, options)
}
