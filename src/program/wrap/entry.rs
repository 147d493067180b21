//! Finds the function that a program defines and expects us to call, such as `main`.

use rustc_hash::FxHashSet;
use swc_ecma_ast::*;

use crate::program::{
    parse::Parsed,
    tree::{Callable, bare, declaration, last_statement, range, runs, top_level_functions},
};

/// What gives the result once the top level has run.
pub(in crate::program) enum Entry<'a> {
    /// Nothing is left to call.
    None,
    /// A variable to call, or to return if it holds no function. Its definition is included if it is known.
    Named(&'a Ident, Option<Callable<'a>>),
    /// An unnamed default export or last expression, to call, or to return if it is not a function.
    Item(&'a ModuleItem, Option<Callable<'a>>),
}

pub(in crate::program) fn find<'a>(parsed: &'a Parsed) -> Entry<'a> {
    let items = &parsed.module.body;
    let functions = || top_level_functions(&parsed.module);
    // A function that the program itself refers to is not called for it, because the function might then run twice.
    let unless_used = |name: &'a Ident, function: Option<Callable<'a>>| match function {
        Some(function) if parsed.survey.usage(name).is_mentioned_outside(&function.range()) => Entry::None,
        _ => Entry::Named(name, function),
    };
    let by_name = |name: &'a Ident| unless_used(name, functions().find(|it| it.0.sym == name.sym).map(|it| it.1));

    for item in items {
        match item.as_module_decl() {
            Some(ModuleDecl::ExportDefaultDecl(ExportDefaultDecl { decl: DefaultDecl::Fn(it), .. })) => {
                let function = Some(Callable::Function(&it.function));
                return it.ident.as_ref().map_or(Entry::Item(item, function), |name| unless_used(name, function));
            }
            Some(ModuleDecl::ExportDefaultExpr(export)) => {
                return export.expr.as_ident().map_or_else(|| Entry::Item(item, Callable::of(&export.expr)), by_name);
            }
            Some(ModuleDecl::ExportNamed(export)) if export.src.is_none() && !export.type_only => {
                if let Some(name) = export.specifiers.iter().find_map(exported_as_default) {
                    return by_name(name);
                }
            }
            _ => {}
        }
    }
    if let Some(last) = last_statement(&parsed.module).and_then(|stmt| bare(&stmt.as_expr()?.expr).as_ident())
        && let Some((name, function)) = functions().find(|(name, _)| name.sym == last.sym)
        && !needs_arguments(function)
        && is_only_use(parsed, last, function)
    {
        return Entry::Named(name, Some(function));
    }
    if let Some((name, function)) = functions().find(|(name, _)| name.sym == "main") {
        return unless_used(name, Some(function));
    }
    let mut running = items.iter().filter(|item| runs(item));
    let Some(last) = running.next_back() else { return Entry::None };
    if let ModuleItem::Stmt(Stmt::Expr(stmt)) = last
        && let Some(function) = Callable::of(&stmt.expr)
    {
        return Entry::Item(last, Some(function));
    }
    let mut functions = functions();
    match (running.next(), functions.next(), functions.next()) {
        (None, Some((name, function)), None) if !needs_arguments(function) => unless_used(name, Some(function)),
        _ => Entry::None,
    }
}

/// Whether nothing but `mention`, and `function` itself, refers to `function`.
fn is_only_use(parsed: &Parsed, mention: &Ident, function: Callable) -> bool {
    let (own, at) = (function.range(), range(mention));
    let is_clear_between = parsed.text.get(own.end..at.start).is_some_and(|text| !text.contains(&*mention.sym));
    let start = if is_clear_between { own.start } else { at.start };
    !parsed.survey.usage(mention).is_mentioned_outside(&(start..at.end))
}

/// An async function that nothing refers to, in a program that seems to call no tool without it.
pub(super) fn never_called<'a>(parsed: &'a Parsed) -> Option<&'a Ident> {
    let items = &parsed.module.body;
    let functions = || top_level_functions(&parsed.module);
    let (name, _) = functions()
        .filter(|(name, it)| it.is_async() && !parsed.survey.usage(name).is_mentioned_outside(&it.range()))
        .last()?;
    // If the program may call tools, the list of its calls is a more useful result than a note on the unused function.
    let imports = items.iter().filter_map(|item| item.as_module_decl()?.as_import()).flat_map(|it| &it.specifiers);
    let names = functions().map(|it| it.0).chain(imports.map(ImportSpecifier::local));
    let may_call: FxHashSet<&str> = names.map(|name| &*name.sym).chain(["tools"]).collect();
    let is_functions = |decl: &Decl| Callable::declared(decl).count() == decl.as_var().map_or(1, |it| it.decls.len());
    let mut words = items
        .iter()
        .filter(|item| runs(item) && !declaration(item).is_some_and(is_functions))
        .flat_map(|item| parsed.text[range(item)].split(|c| !Ident::is_valid_continue(c)));
    (!words.any(|word| may_call.contains(word))).then_some(name)
}

/// Whether `function` asks for the tools, as `(tools) => …` and `({ tools }) => …` do.
pub(super) fn takes_tools(function: Callable) -> bool {
    let is_tools = |property: &ObjectPatProp| property.as_assign().is_some_and(|it| it.key.sym == "tools");
    match function.first_parameter() {
        Some(Pat::Ident(name)) => name.sym == "tools",
        Some(Pat::Object(pattern)) => pattern.props.iter().any(is_tools),
        _ => false,
    }
}

fn needs_arguments(function: Callable) -> bool {
    let is_optional =
        |pattern: &Pat| pattern.is_assign() || pattern.is_rest() || pattern.as_ident().is_some_and(|it| it.optional);
    !takes_tools(function) && !function.first_parameter().is_none_or(is_optional)
}

fn exported_as_default(specifier: &ExportSpecifier) -> Option<&Ident> {
    match specifier.as_named()? {
        ExportNamedSpecifier { orig: ModuleExportName::Ident(name), exported: Some(exported), .. } => {
            (*exported.atom() == "default").then_some(name)
        }
        _ => None,
    }
}
