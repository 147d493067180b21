//! Makes a scope end by `break` where it would end by an exception or a `return`.
//!
//! QuickJS gives closures their own copy of a scope's variables only when the scope ends normally or by `break`. So
//! the scope catches each exception itself and breaks, and the exception is thrown again outside:
//!
//! ```js
//! { let thrown; exit: try {
//!     { try { … } catch (error) { thrown = [error]; break exit } }
//! } finally { if (thrown) throw thrown[0] } }
//! ```

use std::ops::Range;

use swc_ecma_ast::*;

use crate::program::{
    edit::Edits,
    tree::{Callable, bound_names, is_type_only, range},
};

/// Starts each guard (the added `try`). QuickJS reports some errors at the last name that it read, and this name maps
/// back to the start of the guarded statement.
const MARK: &str = "$ptc;";

/// The label that a corrected scope breaks to, and the variable that holds its exception. Both are named after the
/// scope's offset.
pub(super) struct Exit(pub usize);

impl Exit {
    /// Wraps the statement that holds the scope, so that the saved exception is thrown again after it. Throwing from
    /// `finally` also discards any error from closing a loop's iterator, as JavaScript does after an exception.
    pub(super) fn rethrow_after(&self, edits: &mut Edits, whole: Range<usize>) {
        let name = format!("$ptc$exit{}", self.0);
        edits.wrap(whole, format!("{{let {name};{name}:try{{"), format!("}}finally{{if({name})throw {name}[0]}}}}"));
    }

    fn catch(&self) -> String {
        format!("}}catch($ptc$error){{$ptc$exit{0}=[$ptc$error];break $ptc$exit{0}}}", self.0)
    }

    /// Wraps `statements` in a guard: a `try` that saves an exception and breaks. They must declare no variables of the
    /// scope, which the guard would hide.
    pub(super) fn guard(&self, edits: &mut Edits, statements: Range<usize>) {
        edits.wrap(statements, format!(" try{{{MARK}"), self.catch());
    }

    /// Guards the scope of a `catch` clause's parameter. The exit's label must lie outside that scope, so the clause is
    /// nested in a new `catch` that throws the exception on to it.
    pub(super) fn guard_handler(&self, edits: &mut Edits, handler: &CatchClause) {
        self.guard(edits, range(&handler.body));
        edits.wrap(range(&handler.body), "{", "}");
        edits.wrap(range(handler), "try{throw $ptc$caught}", "");
        self.rethrow_after(edits, range(handler));
        edits.wrap(range(handler), "catch($ptc$caught)", "");
    }

    /// Guards the statements of a block or a `case`. Declarations must stay outside the guards to stay in their scope.
    pub(super) fn guard_list(&self, edits: &mut Edits, text: &str, list: &[Stmt], self_capturing: &[usize]) {
        let declares = |stmt: &Stmt| stmt.as_decl().is_some_and(is_lexical);
        for run in list.chunk_by(|a, b| !declares(a) && !declares(b)) {
            let whole = range(&run[0]).start..range(&run[run.len() - 1]).end;
            match run[0].as_decl().filter(|decl| is_lexical(decl)) {
                None => self.guard(edits, whole),
                Some(Decl::Class(class)) => {
                    let close = format!("{}let {}=$ptc$value;", self.catch(), class.ident.sym);
                    edits.wrap(whole, ";try{var $ptc$value=", close);
                }
                Some(Decl::Var(variables)) => self.guard_variables(edits, text, variables, self_capturing),
                Some(_) => {}
            }
        }
    }

    /// Computes each variable's value inside a guard, and declares the variable after it.
    fn guard_variables(&self, edits: &mut Edits, text: &str, variables: &VarDecl, self_capturing: &[usize]) {
        let (kind, catch, mut done) = (variables.kind, self.catch(), range(variables).start);
        for variable in &variables.decls {
            let whole = range(variable);
            // A pattern is destructured inside the guard, and its variables are then declared again as copies. That is
            // wrong if a call in the pattern could read them, or if a closure captures one that can change.
            let can_copy = || {
                !text[range(&variable.name)].contains('(')
                    && (kind == VarDeclKind::Const || !self_capturing.contains(&whole.start))
            };
            match (&variable.name, variable.init.as_ref().filter(|value| Callable::of(value).is_none())) {
                (Pat::Ident(name), Some(value)) => {
                    // The value is written as a property of the same name, so that an anonymous class gets that name.
                    let name = &name.sym;
                    edits.replace(done..range(value).start, format!(";try{{{MARK}var $ptc$value={{['{name}']:"));
                    edits.wrap(whole.clone(), "", format!("}}{catch}{kind} {name}=$ptc$value.{name};"));
                }
                (pattern, Some(_)) if can_copy() => {
                    let names = bound_names(pattern).iter().map(|name| format!("{name},")).collect::<String>();
                    edits.replace(done..whole.start, format!(";try{{{MARK}{kind} "));
                    edits.wrap(
                        whole.clone(),
                        "",
                        format!(";var $ptc$value={{{names}}}{catch}{kind}{{{names}}}=$ptc$value;"),
                    );
                }
                _ => edits.replace(done..whole.start, format!(";{MARK}{kind} ")),
            }
            done = whole.end;
        }
    }
}

/// Whether `decl` declares variables in the block that holds it.
pub(super) fn is_lexical(decl: &Decl) -> bool {
    !is_type_only(decl) && decl.as_var().is_none_or(|variables| variables.kind != VarDeclKind::Var)
}

/// Turns a `return` into a `break` to the place that [`return_after`] adds.
pub(super) fn defer_return(edits: &mut Edits, stmt: Range<usize>, value: Option<Range<usize>>, is_awaited: bool) {
    let name = format!("$ptc$return{}", stmt.start);
    let empty = if value.is_none() { "[]" } else { "" };
    edits.replace(stmt.start..stmt.start + "return".len(), format!("{{var {name}={empty}"));
    if let Some(value) = value {
        edits.wrap(value, if is_awaited { "[await(" } else { "[(" }, ")]");
    }
    edits.wrap(stmt, "", format!(";break {name}}}"));
}

/// Adds the real `return` after `outermost_loop`, for the deferred one at the offset `at`.
pub(super) fn return_after(edits: &mut Edits, outermost_loop: Range<usize>, at: usize) {
    let (name, done) = (format!("$ptc$return{at}"), format!("$ptc$done{at}"));
    edits.wrap(outermost_loop, format!("{{{done}:{{{name}:{{"), format!(";break {done}}}return {name}[0]}}}}"));
}
