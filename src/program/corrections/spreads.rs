//! Sends calls that may have more than 65,535 arguments through `spread` in `js/prelude/language.js`.

use swc_ecma_ast::*;

use crate::program::{edit::Edits, tree::range};

/// The built-in methods that programs spread whole arrays into. A program's own method of such a name works as usual.
const VARIADIC: [&str; 9] =
    ["max", "min", "hypot", "push", "unshift", "concat", "splice", "fromCharCode", "fromCodePoint"];

pub(super) fn correct(call: &CallExpr, edits: &mut Edits) {
    let is_variadic = |member: &MemberExpr| VARIADIC.iter().any(|name| member.prop.is_ident_with(name));
    let (Some(method), Some(first)) = (call.callee.as_expr().and_then(|it| it.as_member()), call.args.first()) else {
        return;
    };
    let whole = range(call);
    if is_variadic(method) && call.args.iter().any(|it| it.spread.is_some()) {
        // `a.push(...b)` becomes `spread((receiver = a).push, receiver, [...b])`.
        let receiver = format!("$ptc.receiver{}", range(method).end);
        edits.wrap(range(&method.obj), format!(" $ptc.spread(({receiver}="), ")");
        edits.replace(range(method).end..range(first).start, format!(",{receiver},["));
        edits.replace(whole.end - 1..whole.end, "])");
    } else if method.prop.is_ident_with("apply") && method.obj.as_member().is_some_and(is_variadic) {
        edits.wrap(range(&method.obj), " $ptc.withLongApply(", ")");
    }
}
