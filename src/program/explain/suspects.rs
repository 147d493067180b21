//! The operations that may have thrown an error that QuickJS reports at some offset.
//!
//! QuickJS notes a position at each variable, first argument, right operand, `new`, `throw` and expression statement,
//! and reports the last one noted. The walk in this file notes the same positions, in the order of evaluation.

use std::ops::Range;

use rustc_hash::FxHashMap;
use swc_common::Spanned;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use crate::program::tree::{Callable, bare, named_member, offset, property, range, root, top_level_functions};

const NOWHERE: usize = usize::MAX - 1;

/// An operation that throws if its operand, the subject, is of the wrong kind.
pub(super) struct Suspect {
    pub action: Action,
    pub subject: Operand,
    /// The offset to report for this operation.
    pub offset: usize,
    /// The operation is a destructuring that also unpacks values inside the subject, so one of those may be at fault.
    pub has_parts: bool,
}

pub(super) enum Action {
    /// Calls the subject. The operand is the first argument, unless that is a function literal.
    Call(Option<Operand>),
    Construct,
    Iterate,
    /// Reads or writes a property, whose name may be computed.
    Access(Option<String>),
    /// Takes the properties of the subject.
    Unpack,
}

/// What an explanation needs to know of an expression.
pub(super) struct Operand {
    pub range: Range<usize>,
    /// The `a` of `a.b.c`.
    pub root: Option<String>,
    /// The `c` of `a.b.c`.
    pub property: Option<String>,
    /// Where the start of the chain came from, if it is not a variable: the `f()` of `f().b.c`.
    pub source: Option<Source>,
}

/// Where a value came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Function,
    AsyncFunction,
    Promise,
    Other,
}

#[derive(Default)]
pub(super) struct Findings {
    pub suspects: Vec<Suspect>,
    /// Where each variable's value came from. Variables of one name count as one, whatever their scope.
    pub variables: FxHashMap<String, Source>,
    /// The name and offset of each assignment to a variable. QuickJS reports a failed one at a later position.
    pub assigned: Vec<(String, usize)>,
    /// The offsets of the `throw`s without `new`, whose value may have no stack.
    pub plain_throws: Vec<usize>,
    /// The ranges of the regular expression literals. QuickJS gives no position for a syntax error in one.
    pub patterns: Vec<Range<usize>>,
}

/// Finds the operations whose errors QuickJS would report at the offset `at`, or with no position if `at` is `None`.
pub(super) fn find(module: &Module, text: &str, at: Option<usize>) -> Findings {
    let window = at.map_or(NOWHERE..usize::MAX, |at| window(text, at));
    let mut walk = Walk { window, noted: NOWHERE, declaring: None, findings: Findings::default() };
    // A function can be called before its declaration, so the top-level ones are recorded first.
    for (name, function) in top_level_functions(module) {
        walk.findings.variables.insert(name.sym.to_string(), of_function(function));
    }
    module.visit_with(&mut walk);
    walk.findings
}

/// The range of text that QuickJS reports as `at`, because it updates its column only at a word or after a space.
fn window(text: &str, at: usize) -> Range<usize> {
    let is_letter = |c: char| c.is_alphabetic() || matches!(c, '_' | '$');
    let rest = text[at..].trim_start_matches(|c: char| is_letter(c) || c.is_numeric());
    let rest = rest.trim_start_matches(|c: char| !is_letter(c) && !c.is_whitespace());
    at..(text.len() - rest.len()).max(at + 1)
}

fn of_function(function: Callable) -> Source {
    match function {
        Callable::Function(Function { is_async: true, is_generator: false, .. })
        | Callable::Arrow(ArrowExpr { is_async: true, .. }) => Source::AsyncFunction,
        _ => Source::Function,
    }
}

fn assignment(name: &Ident) -> (String, usize) {
    (name.sym.to_string(), range(name).start)
}

struct Walk {
    window: Range<usize>,
    noted: usize,
    /// Where the variables of the pattern being visited get their value.
    declaring: Option<Source>,
    findings: Findings,
}

impl Walk {
    fn note(&mut self, node: &impl Spanned) {
        self.noted = offset(node.span().lo);
    }

    fn suspect(&mut self, action: impl FnOnce(&Self) -> Action, subject: &Expr, at: &impl Spanned) {
        const MAX_SUSPECTS: usize = 32;
        if self.window.contains(&self.noted) && self.findings.suspects.len() < MAX_SUSPECTS {
            let (action, subject) = (action(self), self.operand(subject));
            self.findings.suspects.push(Suspect { action, subject, offset: range(at).start, has_parts: false });
        }
    }

    /// Records the destructuring of `value`, or of each of its items, by `pattern` as a suspect.
    fn destructure(&mut self, pattern: &Pat, value: &Expr, is_item: bool) {
        let is_nested = |part: &Pat| part.is_array() || part.is_object();
        let (action, is_nested) = match pattern {
            Pat::Array(it) => (Action::Iterate, it.elems.iter().flatten().any(is_nested)),
            Pat::Object(it) => {
                (Action::Unpack, it.props.iter().filter_map(|it| it.as_key_value()).any(|it| is_nested(&it.value)))
            }
            _ => return,
        };
        let first = self.findings.suspects.len();
        self.suspect(|_| action, value, value);
        self.findings.suspects[first..].iter_mut().for_each(|it| it.has_parts = is_item || is_nested);
    }

    fn operand(&self, expr: &Expr) -> Operand {
        let mut base = bare(expr);
        while let Expr::Member(member) = base {
            base = bare(&member.obj);
        }
        Operand {
            range: range(bare(expr)),
            root: root(expr).map(|name| name.sym.to_string()),
            property: named_member(expr).map(|(_, name)| name.to_owned()),
            source: (!base.is_ident()).then(|| self.source(base)),
        }
    }

    fn source(&self, value: &Expr) -> Source {
        let callee = |value| bare(value).as_call().and_then(crate::program::tree::callee);
        let is_tool = |callee: &Expr| callee.is_member() && root(callee).is_some_and(|name| name.sym == "tools");
        let is_async = |callee: &Expr| {
            let declared = callee.as_ident().and_then(|name| self.findings.variables.get(&*name.sym));
            declared == Some(&Source::AsyncFunction)
                || named_member(callee).is_some_and(|(it, name)| it.is_ident_ref_to("Promise") || name == "then")
        };
        let takes_async = |call: &CallExpr| {
            call.args.first().and_then(|it| Callable::of(&it.expr)).map(of_function) == Some(Source::AsyncFunction)
        };
        match bare(value) {
            Expr::Call(call) if takes_async(call) || callee(value).is_some_and(|it| is_tool(it) || is_async(it)) => {
                Source::Promise
            }
            _ => Callable::of(value).map_or(Source::Other, of_function),
        }
    }

    /// Visits a function. The positions noted inside it do not affect the code around it.
    fn function(&mut self, function: &(impl Spanned + VisitWith<Self>)) {
        let outer = self.noted;
        self.note(function);
        function.visit_children_with(self);
        self.noted = outer;
    }

    fn loop_head(&mut self, head: &ForHead) {
        match head.as_pat().and_then(|it| it.as_ident()) {
            Some(name) => self.findings.assigned.push(assignment(name)),
            None => head.visit_with(self),
        }
    }

    fn call(&mut self, callee: &Expr, arguments: &[ExprOrSpread], whole: &impl Spanned) {
        callee.visit_with(self);
        self.noted = arguments.first().map_or(range(whole).end - 1, |first| range(first).start);
        arguments.visit_with(self);
        let first = arguments.first().map(|first| &*first.expr).filter(|first| Callable::of(first).is_none());
        let name = bare(callee).as_member().map_or(callee.span(), |member| member.prop.span());
        self.suspect(|walk| Action::Call(first.map(|first| walk.operand(first))), callee, &name);
        match (named_member(callee), first) {
            (Some((_, "all" | "allSettled" | "fromEntries" | "groupBy")), Some(first)) => {
                self.suspect(|_| Action::Iterate, first, first);
            }
            (Some((_, "keys" | "values" | "entries")), Some(first)) => self.suspect(|_| Action::Unpack, first, first),
            _ => {}
        }
    }
}

impl Visit for Walk {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Ident(name) => self.note(name),
            Expr::Lit(Lit::Regex(pattern)) => self.findings.patterns.push(range(pattern)),
            Expr::Bin(it) if !it.op.may_short_circuit() => {
                it.left.visit_with(self);
                self.note(&it.right);
                it.right.visit_with(self);
            }
            Expr::Call(CallExpr { callee: Callee::Expr(callee), args, .. }) => self.call(callee, args, expr),
            Expr::New(it) => {
                self.note(&it.callee);
                it.callee.visit_with(self);
                it.args.visit_with(self);
                self.suspect(|_| Action::Construct, &it.callee, it);
                if let Some(first) = it.args.iter().flatten().next() {
                    self.suspect(|_| Action::Iterate, &first.expr, first);
                }
            }

            _ => expr.visit_children_with(self),
        }
    }

    fn visit_opt_call(&mut self, call: &OptCall) {
        self.call(&call.callee, &call.args, call);
    }

    fn visit_member_expr(&mut self, member: &MemberExpr) {
        member.visit_children_with(self);
        self.suspect(|_| Action::Access(property(member).map(String::from)), &member.obj, &member.prop);
    }

    fn visit_expr_or_spread(&mut self, item: &ExprOrSpread) {
        item.expr.visit_with(self);
        if item.spread.is_some() {
            self.suspect(|_| Action::Iterate, &item.expr, &item.expr);
        }
    }

    fn visit_for_of_stmt(&mut self, stmt: &ForOfStmt) {
        let pattern = stmt.left.as_var_decl().and_then(|variables| variables.decls.first()).map(|it| &it.name);
        pattern.inspect(|pattern| self.destructure(pattern, &stmt.right, true));
        stmt.right.visit_with(self);
        pattern.inspect(|pattern| self.destructure(pattern, &stmt.right, true));
        if !pattern.is_some_and(Pat::is_array) {
            self.suspect(|_| Action::Iterate, &stmt.right, &stmt.right);
        }
        self.loop_head(&stmt.left);
        stmt.body.visit_with(self);
    }

    fn visit_for_in_stmt(&mut self, stmt: &ForInStmt) {
        stmt.right.visit_with(self);
        self.loop_head(&stmt.left);
        stmt.body.visit_with(self);
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        self.declaring = variable.init.as_ref().map(|value| self.source(value));
        variable.name.visit_with(self);
        self.declaring = None;
        // QuickJS compiles a pattern before its value, so a failed destructuring is reported at the last position noted
        // before the declarator.
        if let Some(value) = &variable.init {
            self.destructure(&variable.name, value, false);
            value.visit_with(self);
        }
    }

    fn visit_binding_ident(&mut self, name: &BindingIdent) {
        let source = self.findings.variables.entry(name.sym.to_string()).or_insert(Source::Other);
        *source = self.declaring.unwrap_or(*source);
    }

    fn visit_assign_target(&mut self, target: &AssignTarget) {
        match target.as_ident() {
            Some(name) => {
                self.note(name);
                self.findings.assigned.push(assignment(name));
            }
            None => target.visit_children_with(self),
        }
    }

    fn visit_update_expr(&mut self, update: &UpdateExpr) {
        self.findings.assigned.extend(update.arg.as_ident().map(assignment));
        update.visit_children_with(self);
    }

    fn visit_function(&mut self, function: &Function) {
        self.function(function);
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        self.function(arrow);
    }

    fn visit_stmt(&mut self, stmt: &Stmt) {
        if matches!(stmt, Stmt::Throw(it) if !bare(&it.arg).is_new()) {
            self.findings.plain_throws.push(range(stmt).start);
        }
        // Code that `corrections` adds before a statement is reported at the start of that statement.
        if matches!(stmt, Stmt::Expr(_) | Stmt::Throw(_)) || range(stmt).start == self.window.start {
            self.note(stmt);
        }
        stmt.visit_children_with(self);
    }
}
