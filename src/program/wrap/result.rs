//! How a program ends: the value of its last expression, and the async functions that must have finished.

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::*;

use crate::program::{
    edit::Edits,
    flow::{has_open_loop, never_ends},
    parse::Parsed,
    tree::{Body, Callable, bare, callee, declaration, last_statement, named_member, range, root, top_level_functions},
};

type Functions<'a> = FxHashMap<&'a Atom, Callable<'a>>;

/// Passes the program's last expression to `$ptc.last`, even if it is inside a final block, `if` or `try`.
pub(super) fn keep_last_value(parsed: &Parsed, edits: &mut Edits) {
    let functions = top_level_functions(&parsed.module).map(|(name, it)| (&name.sym, it)).collect();
    let mut pending = Vec::from_iter(last_statement(&parsed.module));
    while let Some(stmt) = pending.pop() {
        match stmt {
            Stmt::Expr(stmt) => {
                let value = operands(&stmt.expr).last().filter(|it| is_result(it));
                let Some(value) = value else { continue };
                let call = bare(value).as_await_expr().map_or(&**value, |it| &it.arg);
                let is_own_call = called_function(call, &functions).is_some() || calls_own_method(call, &parsed.module);
                let semicolon = edits.take_semicolon(range(value).end);
                edits.wrap(range(value), " $ptc.last(", format!(",{is_own_call}){semicolon}"));
            }
            Stmt::Block(block) => match object_end(block) {
                Some((end, depth)) => {
                    // A block may have a semicolon before its `}`, but an object may not, so the braces are rewritten.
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
        let function = called_function(promise, &functions)?;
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

/// The `f` of `f()`, which may be followed by `then`, `catch` and `finally`.
fn first_callee(mut call: &Expr) -> Option<&Expr> {
    loop {
        let called = callee(bare(call).as_call()?)?;
        match named_member(called) {
            Some((promise, "then" | "catch" | "finally")) => call = promise,
            _ => return Some(called),
        }
    }
}

/// The program's own function that `call` calls, ignoring any `then`, `catch` and `finally` after it.
fn called_function<'a>(call: &'a Expr, functions: &Functions<'a>) -> Option<Callable<'a>> {
    let called = first_callee(call)?;
    Callable::of(called).or_else(|| functions.get(&called.as_ident()?.sym).copied())
}

/// Whether `call` starts with a method that the program defines, as `new Job().run()`, `Job.run()` and `job.run()` do.
fn calls_own_method(call: &Expr, module: &Module) -> bool {
    let Some((receiver, method)) = first_callee(call).and_then(named_member) else { return false };
    let declarations = || module.body.iter().filter_map(declaration);
    let is_named = |key: &PropName| key.as_ident().is_some_and(|key| key.sym == method);
    let mut variables = declarations().filter_map(Decl::as_var).flat_map(|it| &it.decls);
    let variable = variables.find(|it| it.name.as_ident().is_some_and(|name| receiver.is_ident_ref_to(&*name.sym)));
    let class = match variable.and_then(|it| it.init.as_deref()).map_or(receiver, bare) {
        Expr::Object(object) => {
            return object.props.iter().filter_map(PropOrSpread::as_prop).any(|it| match &**it {
                Prop::Method(MethodProp { key, .. }) | Prop::KeyValue(KeyValueProp { key, .. }) => is_named(key),
                _ => false,
            });
        }
        Expr::New(instance) => bare(&instance.callee),
        class => class,
    };
    let classes = declarations().filter_map(Decl::as_class).filter(|it| class.is_ident_ref_to(&*it.ident.sym));
    classes.flat_map(|it| &it.class.body).any(|member| match member {
        ClassMember::Method(ClassMethod { key, .. }) | ClassMember::ClassProp(ClassProp { key, .. }) => is_named(key),
        _ => false,
    })
}
