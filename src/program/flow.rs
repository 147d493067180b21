//! Questions about where control can go from a statement.

use swc_ecma_ast::*;

use super::tree::bare;

/// Whether `stmt` may return from its function, or loop for ever. An exception does not count: it fails the run.
pub(super) fn may_leave(stmt: &Stmt) -> bool {
    never_ends(stmt) || contains(stmt, Stmt::is_return_stmt)
}

/// Whether `stmt` is a loop that only an error can end.
pub(super) fn never_ends(stmt: &Stmt) -> bool {
    let is_true = |test: &Expr| match bare(test) {
        Expr::Lit(Lit::Bool(literal)) => literal.value,
        Expr::Lit(Lit::Num(literal)) => literal.value != 0.0,
        _ => false,
    };
    let endless_body = match stmt {
        Stmt::While(WhileStmt { test, body, .. }) | Stmt::DoWhile(DoWhileStmt { test, body, .. }) => {
            is_true(test).then_some(body)
        }
        Stmt::For(it) => it.test.as_deref().is_none_or(is_true).then_some(&it.body),
        _ => None,
    };
    endless_body.is_some_and(|body| !contains(body, |stmt| stmt.is_break_stmt() || stmt.is_return_stmt()))
}

/// Whether `stmt` holds a loop whose number of rounds is not set by a counter or a collection.
pub(super) fn has_open_loop(stmt: &Stmt) -> bool {
    contains(stmt, |stmt| match stmt {
        Stmt::While(_) | Stmt::DoWhile(_) => true,
        Stmt::For(it) => it.update.is_none(),
        Stmt::ForOf(it) => it.is_await,
        _ => false,
    })
}

/// Whether a loop such as `for (let i = 0; i < 3; i++)` is sure to enter its body.
pub(super) fn is_entered(it: &ForStmt) -> bool {
    let Some(VarDeclOrExpr::VarDecl(variables)) = &it.init else { return false };
    let ([counter], Some(Expr::Bin(test))) = (&variables.decls[..], it.test.as_deref().map(bare)) else { return false };
    let number = |expr: &Expr| Some(bare(expr).as_lit()?.as_num()?.value);
    let is_counter = counter.name.as_ident().is_some_and(|name| test.left.is_ident_ref_to(&*name.sym));
    let (Some(first), Some(bound)) = (counter.init.as_deref().and_then(number), number(&test.right)) else {
        return false;
    };
    is_counter
        && match test.op {
            BinaryOp::Lt => first < bound,
            BinaryOp::LtEq => first <= bound,
            BinaryOp::Gt => first > bound,
            BinaryOp::GtEq => first >= bound,
            _ => false,
        }
}

/// Whether `body` holds a `break` or a `continue`.
pub(super) fn may_jump(body: &Stmt) -> bool {
    contains(body, |stmt| stmt.is_break_stmt() || stmt.is_continue_stmt())
}

/// Whether `stmt` or a statement in it, outside any function, is `wanted`.
fn contains(stmt: &Stmt, wanted: fn(&Stmt) -> bool) -> bool {
    let within = |stmt: &Stmt| contains(stmt, wanted);
    let within_block = |block: &BlockStmt| block.stmts.iter().any(within);
    wanted(stmt)
        || match stmt {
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
            _ => false,
        }
}
