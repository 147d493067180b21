//! Calls of the program's own async functions that its top level makes and does not wait for.
//!
//! The script waits for them at its end, so one that can never finish is not taken for a success.

use rustc_hash::FxHashMap;
use swc_ecma_ast::*;

use super::parse::Parsed;
use super::sites::never_ends;
use super::tree::{Body, Callable, bare, callee, declaration, named_member};

/// Their promises, in source order.
pub(super) fn find<'a>(parsed: &'a Parsed) -> Vec<&'a Expr> {
    let items = &parsed.module.body;
    let is_fixed = |name: &Ident| parsed.survey.usage(name).declarations == 1 && !parsed.survey.usage(name).is_written;
    let declared = items.iter().filter_map(declaration).flat_map(Callable::declared);
    let tasks: FxHashMap<_, _> = declared.map(|(name, it)| (&name.sym, is_fixed(name) && is_task(it))).collect();
    let starts_task = |promise: &&Expr| match first_callee(promise) {
        Some(Expr::Ident(name)) => tasks.get(&name.sym) == Some(&true),
        other => other.and_then(Callable::of).is_some_and(is_task),
    };
    items.iter().filter_map(|item| dropped(item.as_stmt()?)).filter(starts_task).collect()
}

/// The value that `stmt` computes and ignores.
pub(super) fn dropped(stmt: &Stmt) -> Option<&Expr> {
    Some(match bare(&stmt.as_expr()?.expr) {
        Expr::Unary(it) if it.op == UnaryOp::Void => bare(&it.arg),
        value => value,
    })
}

/// The `f` of `f().then(g).catch(h)`.
fn first_callee(mut promise: &Expr) -> Option<&Expr> {
    loop {
        let called = callee(promise.as_call()?)?;
        match named_member(called) {
            Some((earlier, "then" | "catch" | "finally")) => promise = earlier,
            _ => return Some(called),
        }
    }
}

/// Whether `function` is async and meant to finish, which a worker that serves a queue for ever is not.
fn is_task(function: Callable) -> bool {
    function.is_async()
        && match function.body() {
            Some(Body::Statements(body)) => !body.iter().any(never_ends),
            body => body.is_some(),
        }
}
