//! Replaces the syntax of modules, which a function body cannot hold.

use std::fmt::Write;

use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use crate::{
    program::{
        edit::Edits,
        fault::Fault,
        hint,
        parse::Parsed,
        tree::{callee, imported_name, is_type_only, range, string},
    },
    text::{clip, member},
};

/// Records the edits, and gives the declarations of the imported variables. An unnamed default export is assigned to
/// the variable `default`.
pub(super) fn replace(parsed: &Parsed, default: &str, edits: &mut Edits) -> Result<String, Fault> {
    let mut declarations = String::new();
    for item in parsed.module.body.iter().filter_map(ModuleItem::as_module_decl) {
        if let ModuleDecl::Import(import) = item {
            declare(parsed, import, &mut declarations)?;
        }
        remove_keywords(item, default, edits)?;
    }
    if parsed.text.contains("import") || parsed.text.contains("require") {
        parsed.module.visit_with(&mut Expressions { parsed, edits });
    }
    Ok(declarations)
}

fn declare(parsed: &Parsed, import: &ImportDecl, declarations: &mut String) -> Result<(), Fault> {
    // As in TypeScript, an import is dropped if none of its names is used as a value.
    let mut used = import.specifiers.iter().filter(|it| parsed.survey.usage(it.local()).is_mentioned()).peekable();
    if import.type_only || (used.peek().is_none() && !import.specifiers.is_empty()) {
        return Ok(());
    }
    if import.src.value != *"tools" {
        return Err(unknown_module(&import.src));
    }
    for specifier in used.filter(|specifier| !specifier.is_type_only()) {
        let export = imported_name(specifier).map(|name| member(&name)).unwrap_or_default();
        _ = write!(declarations, "const {}=$ptc.require('tools'){export};", specifier.local().sym);
    }
    Ok(())
}

fn unknown_module(name: &Str) -> Fault {
    let text = name.value.to_string_lossy();
    let message = format!("cannot import {:?}: the only module is \"tools\"", clip(&text, 100));
    Fault::syntax(message, Some(range(name).start)).with_hint(hint::for_module(&text))
}

/// Removes `import` or `export` from `item`, and keeps what it declares.
fn remove_keywords(item: &ModuleDecl, default: &str, edits: &mut Edits) -> Result<(), Fault> {
    let whole = range(item);
    match item {
        ModuleDecl::ExportDecl(export) if is_type_only(&export.decl) => {}
        ModuleDecl::ExportDecl(export) => edits.replace(whole.start..range(&export.decl).start, ";"),
        ModuleDecl::ExportDefaultExpr(export) => {
            edits.replace(whole.start..range(&export.expr).start, format!(";{default}="));
        }
        ModuleDecl::ExportDefaultDecl(ExportDefaultDecl { decl, .. }) => match decl {
            DefaultDecl::TsInterfaceDecl(_) => {}
            DefaultDecl::Fn(FnExpr { ident: Some(_), .. }) | DefaultDecl::Class(ClassExpr { ident: Some(_), .. }) => {
                edits.replace(whole.start..range(decl).start, ";");
            }
            DefaultDecl::Fn(_) | DefaultDecl::Class(_) => {
                edits.replace(whole.start..range(decl).start, format!(";{default}="));
                edits.wrap(whole, "", ";");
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

/// Replaces `import(…)`, `import.meta` and `require("tools")`.
struct Expressions<'a> {
    parsed: &'a Parsed<'a>,
    edits: &'a mut Edits,
}

impl Visit for Expressions<'_> {
    fn visit_call_expr(&mut self, call: &CallExpr) {
        let name = call.args.first().and_then(|it| string(&it.expr));
        if call.callee.is_import() {
            self.edits.replace(range(&call.callee), "$ptc.import");
        } else if name == Some("tools") && callee(call).is_some_and(|it| self.parsed.survey.is_global(it, "require")) {
            self.edits.replace(range(&call.callee), "$ptc.require");
        }
        call.visit_children_with(self);
    }

    fn visit_meta_prop_expr(&mut self, meta: &MetaPropExpr) {
        if meta.kind == MetaPropKind::ImportMeta {
            self.edits.replace(range(meta), "$ptc.meta");
        }
    }
}
