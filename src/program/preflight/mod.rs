//! Finds the tool calls that a run cannot succeed without.
//!
//! A call is reported only if every run that gets past the code before it makes the call and fails when the call does.
//! Whatever this file does not understand is left to run time.

mod literal;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use swc_ecma_ast::*;

use super::{
    edit::SourceMap,
    flow::{is_entered, may_jump, may_leave},
    parse::{Parsed, Survey},
    source::Cursor,
    tree::{Body, Callable, bare, callee, declaration, imported_name, named_member, range},
    wrap::{entry::Entry, result},
};
use crate::{failure::Position, literal::Literal};

/// The deepest chain of calls between the program's own functions that preflight follows.
const MAX_FUNCTIONS: usize = 8;

/// A call that is sure to be made, and whose failure is sure to fail the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallSite {
    pub tool: String,
    pub arguments: Literal,
    pub position: Position,
}

/// A [`CallSite`] whose position is still a byte offset.
pub(super) struct Site {
    pub tool: String,
    pub arguments: Literal,
    pub offset: usize,
}

/// Puts `sites` in source order, and gives them positions. `map` leads from the parsed text to `source`.
pub(super) fn locate(mut sites: Vec<Site>, map: &SourceMap, source: &str) -> Vec<CallSite> {
    sites.retain_mut(|site| map.origin(site.offset).map(|offset| site.offset = offset).is_some());
    sites.sort_by_key(|site| site.offset);
    let mut cursor = Cursor::new(source);
    sites
        .into_iter()
        .map(|it| CallSite { tool: it.tool, arguments: it.arguments, position: cursor.go(it.offset) })
        .collect()
}

/// Finds the sites of a program, or gives `None` if the source might change what `tools` means. A module has no
/// `entry`, and is only checked for such changes.
pub(super) fn find(parsed: &Parsed, entry: Option<&Entry>) -> Option<Vec<Site>> {
    if parsed.text.contains("toJSON") || may_tamper(&parsed.survey) {
        return None;
    }
    let mut finder = Finder { survey: &parsed.survey, known: FxHashMap::default(), functions: 0, sites: Vec::new() };
    if parsed.text.contains("tools") {
        parsed.module.body.iter().try_for_each(|item| finder.learn(item))?;
        entry.and_then(|entry| finder.top_level(parsed, entry));
    }
    Some(finder.sites)
}

/// Whether the program might change what `tools` or `Promise` mean.
fn may_tamper(survey: &Survey) -> bool {
    survey.globals().any(|(name, usage)| match name {
        "globalThis" | "global" | "self" | "window" | "eval" | "Function" => true,
        "tools" | "Promise" => usage.is_written || usage.escapes,
        "Object" | "Array" => usage.is_written,
        _ => false,
    })
}

fn is_nonempty_array(expr: &Expr) -> bool {
    bare(expr).as_array().is_some_and(|array| array.elems.iter().flatten().any(|item| item.spread.is_none()))
}

/// What a top-level variable holds for the whole run.
enum Known<'a> {
    Tools,
    Tool(String),
    Function(Callable<'a>),
}

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// The code awaits the value, and fails if it is a rejected promise.
    Awaited,
    /// The value is ignored: a rejection fails the run, but nothing waits for the promise.
    Dropped,
    /// The value is stored or passed on, so other code may handle a rejection.
    Kept,
}

/// Whether the following code is sure to run. It is an `Option` so that `?` ends the search when it is not.
type Flow = Option<()>;

struct Finder<'a> {
    survey: &'a Survey,
    known: FxHashMap<Id, Known<'a>>,
    functions: usize,
    sites: Vec<Site>,
}

impl<'a> Finder<'a> {
    /// Records which variables of `item` hold `tools`, a tool or a function. Gives `None` if the program could change
    /// the tools through an imported variable.
    fn learn(&mut self, item: &'a ModuleItem) -> Option<()> {
        if let ModuleItem::ModuleDecl(ModuleDecl::Import(import)) = item
            && import.src.value == *"tools"
        {
            for specifier in &import.specifiers {
                let usage = self.survey.usage(specifier.local());
                match imported_name(specifier) {
                    Some(name) if name != "default" && name != "tools" => {
                        self.note(specifier.local(), Known::Tool(name.to_string()))
                    }
                    _ if usage.escapes || usage.is_written => return None,
                    _ => self.note(specifier.local(), Known::Tools),
                }
            }
        }
        let Some(decl) = declaration(item) else { return Some(()) };
        for (name, function) in Callable::declared(decl) {
            self.note(name, Known::Function(function));
        }
        for variable in decl.as_var().into_iter().flat_map(|variables| &variables.decls) {
            if let (Pat::Object(pattern), Some(value)) = (&variable.name, &variable.init)
                && self.is_tools(value)
            {
                for field in pattern.props.iter().filter_map(ObjectPatProp::as_assign).filter(|it| it.value.is_none()) {
                    self.note(&field.key, Known::Tool(field.key.sym.to_string()));
                }
            }
        }
        Some(())
    }

    fn note(&mut self, name: &Ident, value: Known<'a>) {
        if self.survey.usage(name).is_fixed() {
            self.known.insert(name.to_id(), value);
        }
    }

    fn lookup(&self, expr: &Expr) -> Option<&Known<'a>> {
        self.known.get(&bare(expr).as_ident()?.to_id())
    }

    fn is_tools(&self, expr: &Expr) -> bool {
        self.survey.is_global(expr, "tools") || matches!(self.lookup(expr), Some(Known::Tools))
    }

    /// The name of the tool that `expr` refers to, if it refers to one.
    fn tool(&self, expr: &Expr) -> Option<String> {
        let name = match (self.lookup(expr), named_member(expr)) {
            (Some(Known::Tool(name)), _) => name,
            (_, Some((object, name))) if self.is_tools(object) => name,
            _ => return None,
        };
        // Every object has these properties, so a call can succeed although no tool has the name.
        let is_inherited = name.starts_with("__")
            || ["ToolCallError", "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"]
                .contains(&name)
            || ["toLocaleString", "toString", "valueOf"].contains(&name);
        (!is_inherited).then(|| name.to_owned())
    }

    fn top_level(&mut self, parsed: &'a Parsed, entry: &Entry<'a>) -> Flow {
        let mut tasks = result::unawaited_tasks(parsed).into_iter().peekable();
        for item in &parsed.module.body {
            // The run succeeds only if these unawaited async functions finish, so their calls count as awaited.
            if let Some(promise) = item.as_stmt().and_then(result::ignored_value)
                && tasks.next_if(|&next| std::ptr::eq(next, promise)).is_some()
            {
                self.expr(promise, Use::Awaited);
                continue;
            }
            match item {
                ModuleItem::Stmt(stmt) => self.stmt(stmt)?,
                ModuleItem::ModuleDecl(ModuleDecl::ExportDecl(export)) => self.decl(&export.decl),
                ModuleItem::ModuleDecl(ModuleDecl::ExportDefaultExpr(export)) => self.expr(&export.expr, Use::Awaited),
                ModuleItem::ModuleDecl(_) => {}
            }
        }
        match *entry {
            Entry::Named(name, Some(function)) if self.survey.usage(name).is_fixed() => {
                self.known.remove(&name.to_id());
                self.function(function);
            }
            Entry::Item(_, Some(function)) => self.function(function),
            _ => {}
        }
        Some(())
    }

    /// Follows a call whose result is awaited.
    fn function(&mut self, function: Callable<'a>) {
        if self.functions < MAX_FUNCTIONS {
            self.functions += 1;
            match function.body() {
                Some(Body::Statements(body)) => _ = self.block(body),
                Some(Body::Value(value)) => self.expr(value, Use::Awaited),
                None => {}
            }
            self.functions -= 1;
        }
    }

    fn block(&mut self, body: &'a [Stmt]) -> Flow {
        body.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Flow {
        match stmt {
            Stmt::Expr(stmt) => self.expr(&stmt.expr, Use::Dropped),
            Stmt::Decl(decl) => self.decl(decl),
            Stmt::Block(block) => return self.block(&block.stmts),
            Stmt::Return(stmt) => {
                self.expr(stmt.arg.as_ref()?, Use::Awaited);
                return None;
            }
            Stmt::Throw(_) => return None,
            Stmt::Try(it) if it.handler.is_none() && !it.finalizer.iter().flat_map(|it| &it.stmts).any(may_leave) => {
                return self.block(&it.block.stmts);
            }
            Stmt::ForOf(it) if is_nonempty_array(&it.right) && !may_jump(&it.body) => {
                self.expr(&it.right, Use::Kept);
                return self.stmt(&it.body);
            }
            Stmt::For(it) if is_entered(it) && !may_jump(&it.body) => return self.stmt(&it.body),
            Stmt::If(IfStmt { test: head, .. })
            | Stmt::While(WhileStmt { test: head, .. })
            | Stmt::ForIn(ForInStmt { right: head, .. })
            | Stmt::ForOf(ForOfStmt { right: head, .. })
            | Stmt::Switch(SwitchStmt { discriminant: head, .. }) => self.expr(head, Use::Kept),
            _ => {}
        }
        (!may_leave(stmt)).then_some(())
    }

    fn decl(&mut self, decl: &'a Decl) {
        let variables = decl.as_var().into_iter().flat_map(|variables| &variables.decls);
        self.keep(variables.filter_map(|variable| variable.init.as_deref()));
    }

    fn keep(&mut self, values: impl IntoIterator<Item = &'a Expr>) {
        values.into_iter().for_each(|value| self.expr(value, Use::Kept));
    }

    /// Looks into the parts of `expr` that are always evaluated.
    fn expr(&mut self, expr: &'a Expr, usage: Use) {
        match bare(expr) {
            Expr::Await(it) => self.expr(&it.arg, Use::Awaited),
            Expr::Call(call) => self.call(call, usage),
            Expr::Unary(it) if it.op == UnaryOp::Void => self.expr(&it.arg, Use::Dropped),
            Expr::Unary(UnaryExpr { arg: first, .. }) | Expr::Cond(CondExpr { test: first, .. }) => {
                self.keep([&**first])
            }
            Expr::Bin(it) if it.op.may_short_circuit() => self.keep([&*it.left]),
            Expr::Bin(it) => self.keep([&*it.left, &*it.right]),
            Expr::Assign(it) if !it.op.may_short_circuit() => self.keep([&*it.right]),
            Expr::Member(it) => self.keep([&*it.obj]),
            Expr::OptChain(chain) => match &*chain.base {
                OptChainBase::Member(it) => self.keep([&*it.obj]),
                OptChainBase::Call(it) => self.keep([&*it.callee]),
            },
            Expr::Seq(SeqExpr { exprs, .. }) | Expr::Tpl(Tpl { exprs, .. }) => self.keep(exprs.iter().map(|it| &**it)),
            Expr::New(it) => self.keep(it.args.iter().flatten().map(|it| &*it.expr)),
            Expr::Array(it) => self.keep(it.elems.iter().flatten().map(|it| &*it.expr)),
            Expr::Object(it) => self.keep(it.props.iter().filter_map(|property| match property {
                PropOrSpread::Spread(it) => Some(&*it.expr),
                PropOrSpread::Prop(it) => it.as_key_value().map(|it| &*it.value),
            })),
            _ => {}
        }
    }

    fn call(&mut self, call: &'a CallExpr, usage: Use) {
        let Some(callee) = callee(call) else { return };

        let method = named_member(callee);
        let tool = self.tool(callee).or_else(|| self.tool(method.filter(|(_, name)| *name == "raw")?.0));
        match (tool, method, &call.args[..]) {
            (Some(tool), ..) if usage != Use::Kept => {
                let offset = callee.as_member().map_or(range(callee), |member| range(&member.prop)).start;
                self.sites.push(Site { tool, arguments: literal::of_arguments(&call.args), offset });
            }
            (None, Some((object, "all")), [ExprOrSpread { spread: None, expr }])
                if self.survey.is_global(object, "Promise")
                    && let Expr::Array(promises) = bare(expr) =>
            {
                for promise in promises.elems.iter().flatten() {
                    self.expr(&promise.expr, if promise.spread.is_some() { Use::Kept } else { usage });
                }
                return;
            }
            // With one argument, neither `then` nor `finally` handles a rejection.
            (None, Some((promise, "then" | "finally")), [ExprOrSpread { spread: None, .. }]) => {
                self.expr(promise, usage)
            }
            // Only an awaited call is followed, because a run can succeed although an unawaited function never finishes.
            (None, None, _)
                if usage == Use::Awaited
                    && let Some(function) = self.take_function(callee) =>
            {
                self.function(function);
            }
            _ => self.keep([callee]),
        }
        self.keep(call.args.iter().map(|argument| &*argument.expr));
    }

    /// The function that `callee` names. It is given only once, so that recursion ends and no site is listed twice.
    fn take_function(&mut self, callee: &'a Expr) -> Option<Callable<'a>> {
        let Some(&Known::Function(function)) = self.lookup(callee) else { return Callable::of(callee) };
        self.known.remove(&callee.as_ident()?.to_id());
        Some(function)
    }
}
