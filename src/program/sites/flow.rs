//! Whether the code after a statement is sure to run.

use swc_ecma_ast::*;

use crate::program::tree::bare;

/// Whether `stmt` may return from its function, or loop for ever. One that throws fails the run anyway.
pub(super) fn may_leave(stmt: &Stmt) -> bool {
    let is_true = |test: &Expr| matches!(bare(test), Expr::Lit(Lit::Bool(Bool { value: true, .. }) | Lit::Num(_)));
    let endless_body = match stmt {
        Stmt::While(WhileStmt { test, body, .. }) | Stmt::DoWhile(DoWhileStmt { test, body, .. }) => {
            is_true(test).then_some(body)
        }
        Stmt::For(it) => it.test.as_deref().is_none_or(is_true).then_some(&it.body),
        _ => None,
    };
    endless_body.is_some_and(|body| !contains(body, Stmt::is_break_stmt)) || contains(stmt, Stmt::is_return_stmt)
}

/// Whether part of a loop's body may be skipped.
pub(super) fn may_jump(body: &Stmt) -> bool {
    contains(body, |stmt| stmt.is_break_stmt() || stmt.is_continue_stmt())
}

/// Whether `stmt` or a statement in it, outside any function, is `wanted`.
fn contains(stmt: &Stmt, wanted: fn(&Stmt) -> bool) -> bool {
    let within = |stmt: &Stmt| contains(stmt, wanted);
    let within_block = |block: &BlockStmt| block.stmts.iter().any(within);
    match stmt {
        Stmt::Block(block) => within_block(block),
        Stmt::If(it) => within(&it.cons) || it.alt.as_deref().is_some_and(within),
        Stmt::Switch(it) => it.cases.iter().flat_map(|case| &case.cons).any(within),
        Stmt::Try(it) => {
            within_block(&it.block) || it.handler.iter().map(|it| &it.body).chain(&it.finalizer).any(within_block)
        }
        Stmt::With(WithStmt { body, .. })
        | Stmt::Labeled(LabeledStmt { body, .. })
        | Stmt::While(WhileStmt { body, .. })
        | Stmt::DoWhile(DoWhileStmt { body, .. })
        | Stmt::For(ForStmt { body, .. })
        | Stmt::ForIn(ForInStmt { body, .. })
        | Stmt::ForOf(ForOfStmt { body, .. }) => within(body),
        _ => wanted(stmt),
    }
}
