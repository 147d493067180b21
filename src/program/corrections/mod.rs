//! Rewrites the code on which QuickJS and Node disagree. Code that is not affected stays as it is.
//!
//! | QuickJS | Correction |
//! |---|---|
//! | `continue` keeps the variables of `for (let …;;)` for the next iteration, and knows only a loop's last label | `continue` becomes a `break` from the labelled body |
//! | A scope that is left by an exception or a `return` shares its variables with the next entry | [`scopes`] leaves it by `break` first |
//! | After an exception, `for await` does not wait for the iterator to close | `asyncLoop` in `js/prelude/script.js` |
//! | A call takes at most 65,535 arguments | [`spreads`] |
//!
//! `tests/it/programs/corrections.rs` shows that the engine still needs each of them.

mod scopes;
mod spreads;

use std::{mem, ops::Range};

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use self::scopes::Exit;
use super::{
    edit::Edits,
    flow::may_jump,
    parse::Parsed,
    tree::{bound_names, declared_names, range},
};

pub(super) fn apply(parsed: &Parsed, edits: &mut Edits) {
    if ["for", "while", "...", "apply"].iter().any(|word| parsed.text.contains(word)) {
        let (captures, frame) = Default::default();
        parsed.module.visit_with(&mut Corrector { text: parsed.text, edits, captures, frame });
    }
}

struct Corrector<'a> {
    text: &'a str,
    edits: &'a mut Edits,
    /// For each name, the start offset of the latest function or class member that mentions it, among those visited.
    captures: FxHashMap<Atom, usize>,
    frame: Frame,
}

/// What surrounds the current node within its own function.
#[derive(Default)]
struct Frame {
    start: usize,
    is_async_generator: bool,
    /// The enclosing loops, outermost first.
    loops: Vec<Loop>,
    /// A `try` inside a loop can stop an exception from here, so the current scope may be entered again after one.
    is_caught: bool,
    /// A `finally`, or an iterator that fails to close, can cancel a `return` from here.
    is_return_cancellable: bool,
    /// The `return`s that can be cancelled, with the range of each one's value.
    returns: Vec<(Range<usize>, Option<Range<usize>>)>,
    /// The offsets of the `return`s that were rewritten as a `break` from the outermost loop, to return after it.
    deferred_returns: Vec<usize>,
    /// The offsets of the declarators that hold a closure over their own variables, such as `let a = [() => a]`.
    self_capturing: Vec<usize>,
}

struct Loop {
    labels: Vec<Atom>,
    continues: Vec<Range<usize>>,
    is_continued_by_outer_label: bool,
}

impl Corrector<'_> {
    fn enter_function(&mut self, start: usize, is_async_generator: bool, node: &impl VisitWith<Self>) {
        let outer = mem::replace(&mut self.frame, Frame { start, is_async_generator, ..Frame::default() });
        node.visit_children_with(self);
        self.frame = outer;
    }

    /// Whether a closure between `start` and the current node mentions one of `names`.
    fn is_captured(&self, names: impl IntoIterator<Item = Atom>, start: usize) -> bool {
        names.into_iter().any(|name| self.captures.get(&name).is_some_and(|&closure| closure >= start))
    }

    /// Gives an [`Exit`] for the scope that was just visited, if the scope needs correcting: a closure captures one of
    /// its `names`, and a loop may enter it again after an exception. Also defers the scope's cancellable `return`s.
    fn exit_for(&mut self, names: impl IntoIterator<Item = Atom>, start: usize) -> Option<Exit> {
        if !self.frame.is_caught || !self.is_captured(names, start) {
            return None;
        }
        while let Some((stmt, value)) = self.frame.returns.pop_if(|(stmt, _)| stmt.start >= start) {
            self.frame.deferred_returns.push(stmt.start);
            scopes::defer_return(self.edits, stmt, value, self.frame.is_async_generator);
        }
        Some(Exit(start))
    }

    /// Corrects a block or a `switch` that was just visited.
    fn correct_block<'a>(&mut self, whole: Range<usize>, lists: impl Iterator<Item = &'a [Stmt]> + Clone) {
        let declarations = || lists.clone().flatten().filter_map(Stmt::as_decl);
        // A block with `using` is not corrected: `using` must see the exception, to combine it with a disposal error.
        if !self.frame.is_caught || declarations().any(Decl::is_using) {
            return;
        }
        let names = declarations().filter(|decl| scopes::is_lexical(decl)).flat_map(declared_names);
        if let Some(exit) = self.exit_for(names, whole.start) {
            lists.for_each(|list| exit.guard_list(self.edits, self.text, list, &self.frame.self_capturing));
            exit.rethrow_after(self.edits, whole);
        }
    }

    /// Visits and corrects a loop. `whole` includes its labels.
    fn correct_loop(&mut self, whole: Range<usize>, labels: Vec<Atom>, stmt: &Stmt, body: &Stmt) {
        let outer = self.frame.is_return_cancellable;
        self.frame.is_return_cancellable |= self.frame.is_caught && matches!(stmt, Stmt::ForOf(_));
        self.frame.loops.push(Loop { labels, continues: Vec::new(), is_continued_by_outer_label: false });
        stmt.visit_children_with(self);
        self.frame.is_return_cancellable = outer;
        let Some(visited) = self.frame.loops.pop() else { return };

        let head = match stmt {
            Stmt::For(it) => it.init.as_ref().and_then(VarDeclOrExpr::as_var_decl),
            Stmt::ForIn(ForInStmt { left, .. }) | Stmt::ForOf(ForOfStmt { left, .. }) => left.as_var_decl(),
            _ => None,
        };
        let variables = head.filter(|it| it.kind != VarDeclKind::Var).into_iter().flat_map(|it| &it.decls);
        let names: Vec<_> = variables.flat_map(|it| bound_names(&it.name)).collect();
        let start = whole.start;
        let is_shared = stmt.is_for_stmt() && self.is_captured(names.clone(), start);
        if (is_shared || visited.is_continued_by_outer_label) && !visited.continues.is_empty() {
            visited.continues.into_iter().for_each(|it| self.edits.replace(it, format!("break $ptc$next{start};")));
            self.edits.wrap(range(body), format!("{{$ptc$next{start}:"), "}");
        }
        if let Some(exit) = self.exit_for(names, start) {
            exit.guard(self.edits, range(body));
            exit.rethrow_after(self.edits, whole.clone());
        }
        if let Stmt::ForOf(ForOfStmt { is_await: true, right, .. }) = stmt {
            let it = format!("$ptc$loop{start}");
            self.edits.wrap(range(right), format!(" {it}.over("), ")");
            let close =
                format!("}}catch($ptc$error){{if({it}.closing)try{{await {it}.closing}}catch{{}}throw $ptc$error}}}}");
            self.edits.wrap(whole.clone(), format!("{{const {it}=$ptc.asyncLoop();try{{"), close);
        }
        if self.frame.loops.is_empty() {
            self.frame.deferred_returns.drain(..).for_each(|at| scopes::return_after(self.edits, whole.clone(), at));
        }
    }
}

impl Visit for Corrector<'_> {
    fn visit_ident(&mut self, name: &Ident) {
        if self.frame.start > 0 {
            let latest = self.captures.entry(name.sym.clone()).or_default();
            *latest = self.frame.start.max(*latest);
        }
    }

    fn visit_function(&mut self, function: &Function) {
        self.enter_function(range(function).start, function.is_async && function.is_generator, function);
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        self.enter_function(range(arrow).start, false, arrow);
    }

    fn visit_class_member(&mut self, member: &ClassMember) {
        self.enter_function(range(member).start, false, member);
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        call.visit_children_with(self);
        spreads::correct(call, self.edits);
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        variable.visit_children_with(self);
        if self.frame.is_caught && self.is_captured(bound_names(&variable.name), range(variable).start) {
            self.frame.self_capturing.push(range(variable).start);
        }
    }

    fn visit_stmt(&mut self, labelled: &Stmt) {
        let (mut stmt, mut labels) = (labelled, Vec::new());
        while let Stmt::Labeled(it) = stmt {
            labels.push(it.label.sym.clone());
            stmt = &it.body;
        }
        match stmt {
            Stmt::For(ForStmt { body, .. })
            | Stmt::ForIn(ForInStmt { body, .. })
            | Stmt::ForOf(ForOfStmt { body, .. })
            | Stmt::While(WhileStmt { body, .. })
            | Stmt::DoWhile(DoWhileStmt { body, .. }) => self.correct_loop(range(labelled), labels, stmt, body),
            _ => stmt.visit_children_with(self),
        }
    }

    fn visit_continue_stmt(&mut self, stmt: &ContinueStmt) {
        let label = stmt.label.as_ref().map(|label| &label.sym);
        if let Some(target) = self.frame.loops.iter_mut().rfind(|it| label.is_none_or(|name| it.labels.contains(name)))
        {
            target.continues.push(range(stmt));
            target.is_continued_by_outer_label |= label.is_some() && label != target.labels.last();
        }
    }

    fn visit_return_stmt(&mut self, stmt: &ReturnStmt) {
        stmt.visit_children_with(self);
        if self.frame.is_return_cancellable {
            self.frame.returns.push((range(stmt), stmt.arg.as_ref().map(range)));
        }
    }

    fn visit_block_stmt(&mut self, block: &BlockStmt) {
        block.visit_children_with(self);
        self.correct_block(range(block), std::iter::once(&block.stmts[..]));
    }

    fn visit_switch_stmt(&mut self, switch: &SwitchStmt) {
        switch.visit_children_with(self);
        self.correct_block(range(switch), switch.cases.iter().map(|case| &case.cons[..]));
    }

    fn visit_try_stmt(&mut self, stmt: &TryStmt) {
        let outer = (self.frame.is_caught, self.frame.is_return_cancellable);
        let is_in_loop = !self.frame.loops.is_empty();
        let is_caught_later = outer.0 || (is_in_loop && stmt.finalizer.iter().flat_map(|it| &it.stmts).any(may_jump));
        self.frame.is_return_cancellable |= is_caught_later && stmt.finalizer.is_some();
        self.frame.is_caught = is_caught_later || (is_in_loop && stmt.handler.is_some());
        self.visit_block_stmt(&stmt.block);
        self.frame.is_caught = is_caught_later;
        if let Some(handler) = &stmt.handler {
            handler.visit_children_with(self);
            if let Some(exit) = self.exit_for(handler.param.iter().flat_map(bound_names), range(handler).start) {
                exit.guard_handler(self.edits, handler);
            }
        }
        (self.frame.is_caught, self.frame.is_return_cancellable) = outer;
        stmt.finalizer.visit_with(self);
    }
}
