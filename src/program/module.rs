//! Turns a module into the body of a function: imports, exports, the entry and the last value.

use std::fmt::Write;

use swc_ecma_ast::*;

use super::edit::Edits;
use super::entry::{self, Entry};
use super::parse::Parsed;
use super::tree::{Callable, bare, callee, is_type_only, range};
use super::{Fault, hint};
use crate::text::clip;

/// The script's own variables.
pub(super) const HOST: &str = "$ptc";
pub(super) const RECEIVER: &str = "$ptc$this";
pub(super) const NAMESPACE: &str = "$ptc$module";
pub(super) const IMPORT: &str = "$ptc$import";
const VALUE: &str = "$ptc$value";
const START: &str = "$ptc$start";

/// The text around the program.
pub(super) struct Wrapper {
    pub head: String,
    pub tail: String,
}

pub(super) fn wrap(parsed: &Parsed, entry: &Entry, started: &[&Expr], edits: &mut Edits) -> Result<Wrapper, Fault> {
    let mut imports = String::new();
    let mut needs_namespace = parsed.survey.needs_rewrite && super::rewrite::loads_modules(parsed);
    for item in parsed.module.body.iter().filter_map(ModuleItem::as_module_decl) {
        if let ModuleDecl::Import(import) = item {
            needs_namespace |= bind(parsed, import, &mut imports)?;
        }
        unlink(item, edits)?;
    }

    let mut tail = String::from("\n;");
    let mut awaited = None;
    let mut call = |name: &str, function: Option<Callable>| {
        let takes_tools = function.is_some_and(entry::takes_tools);
        needs_namespace |= takes_tools;
        let arguments = if takes_tools { format!("{NAMESPACE}({HOST},'tools')") } else { String::new() };
        _ = write!(tail, "return typeof {name}=='function'?{name}({arguments}):{name}");
    };
    match *entry {
        Entry::Named(name, function) => call(&name.sym, function),
        Entry::Item(item, function) => {
            // `unlink` has seen to a default export.
            if let ModuleItem::Stmt(stmt) = item {
                edits.insert(range(stmt).start, format!(";{VALUE}="));
            }
            call(VALUE, function);
        }
        Entry::None => {
            let values = last_statement(parsed).map(last_values).unwrap_or_default();
            for value in &values {
                match *value {
                    Last::Value(value) => {
                        edits.insert(range(value).start, format!(" {VALUE}="));
                        awaited = Some(range(bare(value)));
                    }
                    Last::Object { block, end, depth } => {
                        edits.insert(range(block).start, format!(";{VALUE}="));
                        // The statement in the block may have, or have been given, a semicolon.
                        edits.insert_first(end, "}".repeat(depth));
                        edits.replace(end..range(block).end, ";");
                    }
                }
            }
            if let Some(name) = entry::forgotten(parsed) {
                let note = format!("'`{}` is defined but never called.'", name.sym);
                _ = write!(tail, "{HOST}.lastValue(({VALUE}=await {VALUE})===void 0?{note}:{VALUE})");
            } else if !values.is_empty() {
                _ = write!(tail, "{HOST}.lastValue(await {VALUE})");
            }
        }
    }
    tail.push_str("})");

    let mut head = String::new();
    for promise in started.iter().map(range).filter(|promise| Some(promise) != awaited.as_ref()) {
        edits.insert(promise.start, format!(" {START}("));
        edits.insert(promise.end, ")");
        if head.is_empty() {
            head = format!("({})", include_str!("started.js").trim_end().trim_end_matches(';'));
        }
    }
    _ = write!(head, "(async function({HOST},{START},{VALUE},{RECEIVER}){{'use strict';");
    if needs_namespace {
        _ = write!(head, "const {NAMESPACE}={}", include_str!("modules.js"));
        _ = write!(head, "const {IMPORT}=async name=>{NAMESPACE}({HOST},name);");
    }
    // The program starts on a line of its own, where QuickJS counts columns from 1.
    _ = writeln!(head, "{imports}");
    Ok(Wrapper { head, tail })
}

/// The top-level statement whose value may be the result.
pub(super) fn last_statement<'a>(parsed: &'a Parsed) -> Option<&'a Stmt> {
    let is_hoisted = |item: &ModuleItem| super::tree::declaration(item).is_some_and(Decl::is_fn_decl);
    parsed.module.body.iter().rfind(|item| entry::runs(item) && !is_hoisted(item))?.as_stmt()
}

/// Something that a program may end with.
enum Last<'a> {
    Value(&'a Expr),
    /// An object literal that the grammar reads as a block. Its last value stops at `end`, inside `depth` braces.
    Object {
        block: &'a BlockStmt,
        end: usize,
        depth: usize,
    },
}

fn last_values(stmt: &Stmt) -> Vec<Last<'_>> {
    let mut values = Vec::new();
    let mut pending = vec![stmt];
    while let Some(stmt) = pending.pop() {
        match stmt {
            Stmt::Expr(stmt) => {
                values.extend(operands(&stmt.expr).last().filter(|it| is_result(it)).map(|it| Last::Value(it)));
            }
            Stmt::Block(block) => match object_end(block) {
                Some((end, depth)) => values.push(Last::Object { block, end, depth }),
                None => pending.extend(block.stmts.last()),
            },
            Stmt::If(stmt) => {
                // The braces of a branch are never an object's.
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
    values
}

/// The parts of `a, b, c`.
#[expect(clippy::borrowed_box, reason = "a sequence holds its parts in boxes")]
fn operands(expr: &Box<Expr>) -> &[Box<Expr>] {
    expr.as_seq().map_or(std::slice::from_ref(expr), |it| &it.exprs)
}

/// The `end` and `depth` of a block such as `{ a, b }`, `{ a: 1, b }` or `{ a: { b: 1 } }`.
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

/// A timer's id means nothing to the reader, and to print is not to give a value.
fn is_result(value: &Expr) -> bool {
    let called = value.as_call().and_then(callee).and_then(super::tree::root);
    !called.is_some_and(|name| matches!(&*name.sym, "setTimeout" | "setInterval" | "setImmediate" | "console"))
}

/// Declares the variables of `import`, which are hoisted. Tells whether they need the module's namespace.
fn bind(parsed: &Parsed, import: &ImportDecl, declarations: &mut String) -> Result<bool, Fault> {
    // As in TypeScript, an import that is not used as a value is no import at all.
    let mut used = import.specifiers.iter().filter(|it| parsed.survey.usage(it.local()).is_mentioned()).peekable();
    if import.type_only || (used.peek().is_none() && !import.specifiers.is_empty()) {
        return Ok(false);
    }
    if import.src.value != *"tools" {
        return Err(unknown_module(&import.src));
    }
    let mut needs_namespace = false;
    for specifier in used.filter(|specifier| !specifier.is_type_only()) {
        let value = match imported_name(specifier).as_deref() {
            None => {
                needs_namespace = true;
                format!("{NAMESPACE}({HOST},'tools')")
            }
            Some("default" | "tools") => format!("{HOST}.tools"),
            Some("ToolCallError") => format!("{HOST}.ToolCallError"),
            Some(tool) => format!("{HOST}.tools{}", crate::text::member(tool)),
        };
        _ = write!(declarations, "const {}={value};", specifier.local().sym);
    }
    Ok(needs_namespace)
}

/// The export that `specifier` names; none for `* as name`.
pub(super) fn imported_name(specifier: &ImportSpecifier) -> Option<String> {
    match specifier {
        ImportSpecifier::Named(it) => {
            Some(it.imported.as_ref().map_or_else(|| it.local.sym.to_string(), |name| name.atom().to_string()))
        }
        ImportSpecifier::Default(_) => Some("default".to_owned()),
        ImportSpecifier::Namespace(_) => None,
    }
}

fn unknown_module(name: &Str) -> Fault {
    let text = name.value.to_string_lossy();
    let message = format!("cannot import {:?}: the only module is \"tools\"", clip(&text, 100));
    Fault::syntax(message, Some(range(name).start)).with_hint(hint::for_module(&text))
}

/// Removes the syntax of modules from `item`, and keeps what it declares.
fn unlink(item: &ModuleDecl, edits: &mut Edits) -> Result<(), Fault> {
    let whole = range(item);
    match item {
        ModuleDecl::ExportDecl(export) if is_type_only(&export.decl) => {}
        ModuleDecl::ExportDecl(export) => edits.replace(whole.start..range(&export.decl).start, ";"),
        ModuleDecl::ExportDefaultExpr(export) => {
            edits.replace(whole.start..range(&export.expr).start, format!(";{VALUE}="));
        }
        ModuleDecl::ExportDefaultDecl(ExportDefaultDecl { decl, .. }) => match decl {
            DefaultDecl::TsInterfaceDecl(_) => {}
            DefaultDecl::Fn(FnExpr { ident: Some(_), .. }) | DefaultDecl::Class(ClassExpr { ident: Some(_), .. }) => {
                edits.replace(whole.start..range(decl).start, ";");
            }
            DefaultDecl::Fn(_) | DefaultDecl::Class(_) => {
                edits.replace(whole.start..range(decl).start, format!(";{VALUE}="));
                edits.insert(whole.end, ";");
            }
        },
        ModuleDecl::ExportAll(ExportAll { src, type_only: false, .. })
        | ModuleDecl::ExportNamed(NamedExport { src: Some(src), type_only: false, .. })
            if src.value != *"tools" =>
        {
            return Err(unknown_module(src));
        }
        _ => edits.replace(whole, ";"),
    }
    Ok(())
}
