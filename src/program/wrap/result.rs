//! How a program ends: the value of its last expression, and the async functions that must have finished.

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::*;

use crate::program::{
    edit::Edits,
    flow::{has_open_loop, never_ends},
    parse::Parsed,
    tree::{Body, Callable, bare, callee, last_statement, named_member, range, root, top_level_functions},
};

type Functions<'a> = FxHashMap<&'a Atom, Callable<'a>>;

/// Passes the program's last expression to `$ptc.last`. It may end a final block, `if` or `try`.
pub(super) fn keep_last_value(parsed: &Parsed, edits: &mut Edits) {
    let functions = top_level_functions(&parsed.module).map(|(name, it)| (&name.sym, it)).collect();
    let mut pending = Vec::from_iter(last_statement(&parsed.module));
    while let Some(stmt) = pending.pop() {
        match stmt {
            Stmt::Expr(stmt) => {
                let value = operands(&stmt.expr).last().filter(|it| is_result(it));
                let Some(value) = value else { continue };
                let call = bare(value).as_await_expr().map_or(&**value, |it| &it.arg);
                let is_own_call = called_function(call, &["catch", "finally"], &functions).is_some();
                let semicolon = edits.take_semicolon(range(value).end);
                edits.wrap(range(value), " $ptc.last(", format!(",{is_own_call}){semicolon}"));
            }
            Stmt::Block(block) => match object_end(block) {
                Some((end, depth)) => {
                    // The fields may end in a semicolon, so the closing braces are written anew before it.
                    edits.take_semicolon(end);
                    edits.wrap(range(block).start..end, ";$ptc.last(", "}".repeat(depth) + ")");
                    edits.replace(end..range(block).end, ";");
                }
                None => pending.extend(block.stmts.last()),
            },
            Stmt::If(stmt) => {
                // The braces of a branch are never an object literal.
                let branches = [Some(&*stmt.cons), stmt.alt.as_deref()].into_iter().flatten();
                pending.extend(branches.filter_map(|it| it.as_block().map_or(Some(it), |block| block.stmts.last())));
            }
            Stmt::Try(stmt) => {
                pending.extend(stmt.block.stmts.last());
                pending.extend(stmt.handler.as_ref().and_then(|handler| handler.body.stmts.last()));
            }
            _ => {}
        }
    }
}

/// The parts of `a, b, c`.
#[expect(clippy::borrowed_box, reason = "a sequence holds its parts in boxes")]
fn operands(expr: &Box<Expr>) -> &[Box<Expr>] {
    expr.as_seq().map_or(std::slice::from_ref(expr), |it| &it.exprs)
}

/// For a block that was meant as an object, such as `{ a, b }` or `{ a: { b: 1 } }`: where its last value ends, and
/// how many braces are open there.
fn object_end(block: &BlockStmt) -> Option<(usize, usize)> {
    let [only] = &block.stmts[..] else { return None };
    match only.as_labeled().map(|field| &*field.body) {
        Some(Stmt::Block(inner)) if inner.stmts.is_empty() => Some((range(inner).end, 1)),
        Some(Stmt::Block(inner)) => object_end(inner).map(|(end, depth)| (end, depth + 1)),
        value => {
            let fields = &value.unwrap_or(only).as_expr()?.expr;
            let mut shorthands = operands(fields).iter().skip(usize::from(value.is_some()));
            shorthands.all(|it| it.is_ident()).then(|| (range(fields).end, 1))
        }
    }
}

/// Whether `value` is worth showing. The id of a timer is not, and `console` methods return nothing.
fn is_result(value: &Expr) -> bool {
    let called = value.as_call().and_then(callee).and_then(root);
    !called.is_some_and(|name| matches!(&*name.sym, "setTimeout" | "setInterval" | "setImmediate" | "console"))
}

/// The calls of the program's own async functions that its top level makes and does not await, in source order.
/// If one of them never finishes, the run has stalled.
pub(in crate::program) fn unawaited_tasks<'a>(parsed: &'a Parsed) -> Vec<&'a Expr> {
    let is_fixed = |name: &Ident| parsed.survey.usage(name).is_fixed();
    let functions = top_level_functions(&parsed.module).filter(|it| is_fixed(it.0)).map(|(name, it)| (&name.sym, it));
    let (functions, last) = (functions.collect(), last_statement(&parsed.module));
    let task = |stmt: &'a Stmt| {
        let promise = ignored_value(stmt)?;
        let function = called_function(promise, &["then", "catch", "finally"], &functions)?;
        // A function that serves a queue in the background is expected to be left waiting when the program ends.
        let may_wait = if last.is_some_and(|last| std::ptr::eq(last, stmt)) { never_ends } else { has_open_loop };
        let is_server = matches!(function.body()?, Body::Statements(body) if body.iter().any(may_wait));
        (function.is_async() && !is_server).then_some(promise)
    };
    parsed.module.body.iter().filter_map(ModuleItem::as_stmt).filter_map(task).collect()
}

/// The value that `stmt` computes and ignores.
pub(in crate::program) fn ignored_value(stmt: &Stmt) -> Option<&Expr> {
    Some(match bare(&stmt.as_expr()?.expr) {
        Expr::Unary(it) if it.op == UnaryOp::Void => bare(&it.arg),
        value => value,
    })
}

/// The program's own function `f`, if `call` is `f()` followed by any of these `methods`.
fn called_function<'a>(mut call: &'a Expr, methods: &[&str], functions: &Functions<'a>) -> Option<Callable<'a>> {
    loop {
        let called = callee(bare(call).as_call()?)?;
        match named_member(called) {
            Some((promise, method)) if methods.contains(&method) => call = promise,
            _ => return Callable::of(called).or_else(|| functions.get(&called.as_ident()?.sym).copied()),
        }
    }
}
