//! Replaces the syntax of modules, which a function body cannot hold, and lists what it imported and exported.

use std::fmt::Write;

use rustc_hash::FxHashSet;
use serde::Serialize;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::resolve::Resolver;
use crate::{
    program::{
        edit::Edits,
        fault::Fault,
        hint,
        parse::Parsed,
        tree::{callee, declared_names, imported_name, is_type_only, range, string},
    },
    text::member,
};

/// The variable that holds an unnamed default export, or a program's final unnamed function.
pub(super) const DEFAULT: &str = "$ptc$default";

#[derive(Debug, Default)]
pub(in crate::program) struct Links {
    /// The indices of the host's modules that the source may load.
    pub needed: Vec<usize>,
    /// What is loaded before the source runs, in order.
    pub requests: Vec<Request>,
    /// Each exported name, with the variable that holds it.
    pub exports: Vec<(String, String)>,
    /// The declarations of the variables that are imported from `"tools"`.
    pub(super) declarations: String,
}

/// One `import` or `export … from`, in the form that `js/prelude/modules.js` reads.
#[derive(Debug, Default, Serialize)]
pub(in crate::program) struct Request {
    pub from: String,
    /// Each variable, the export that it stands for (none for the whole module), and whether that must exist.
    imports: Vec<(String, Option<String>, bool)>,
    /// Each name that is exported again, and the export that it stands for.
    pub exports: Vec<(String, Option<String>)>,
    /// Whether this is `export * from`.
    pub star: bool,
}

pub(in crate::program) fn replace(parsed: &Parsed, resolver: Resolver, edits: &mut Edits) -> Result<Links, Fault> {
    let mut linker = Linker { parsed, resolver, edits, links: Links::default() };
    let items = || parsed.module.body.iter().filter_map(ModuleItem::as_module_decl);
    let exported: FxHashSet<_> = items().flat_map(exported_variables).map(|(_, variable)| &*variable.sym).collect();
    for item in items() {
        linker.link(item, &exported)?;
        linker.remove_keywords(item);
    }
    if parsed.text.contains("import") || parsed.text.contains("require") {
        parsed.module.visit_with(&mut linker);
    }
    Ok(linker.links)
}

/// The names and variables of `export { a, b as c }` and `export default a`.
fn exported_variables(item: &ModuleDecl) -> Vec<(String, &Ident)> {
    match item {
        ModuleDecl::ExportNamed(list @ NamedExport { src: None, type_only: false, .. }) => {
            let values = list.specifiers.iter().filter_map(ExportSpecifier::as_named).filter(|it| !it.is_type_only);
            let variables = values.filter_map(|it| match &it.orig {
                ModuleExportName::Ident(variable) => Some((exported_name(it), variable)),
                ModuleExportName::Str(_) => None,
            });
            variables.collect()
        }
        ModuleDecl::ExportDefaultExpr(it) => Vec::from_iter(it.expr.as_ident().map(|it| ("default".to_owned(), it))),
        _ => Vec::new(),
    }
}

fn exported_name(specifier: &ExportNamedSpecifier) -> String {
    specifier.exported.as_ref().unwrap_or(&specifier.orig).atom().to_string()
}

struct Linker<'a> {
    parsed: &'a Parsed<'a>,
    resolver: Resolver<'a>,
    edits: &'a mut Edits,
    links: Links,
}

impl Linker<'_> {
    fn link(&mut self, item: &ModuleDecl, exported: &FxHashSet<&str>) -> Result<(), Fault> {
        match item {
            ModuleDecl::Import(import) if !import.type_only => self.import(import, exported)?,
            ModuleDecl::ExportAll(ExportAll { src, type_only: false, .. }) => {
                self.request(src, Request { star: true, ..Request::default() })?;
            }
            ModuleDecl::ExportNamed(NamedExport { src: Some(src), specifiers, type_only: false, .. }) => {
                let exports = specifiers.iter().filter_map(|specifier| match specifier {
                    ExportSpecifier::Named(it) if !it.is_type_only => {
                        Some((exported_name(it), Some(it.orig.atom().to_string())))
                    }
                    ExportSpecifier::Namespace(it) => Some((it.name.atom().to_string(), None)),
                    _ => None,
                });
                self.request(src, Request { exports: exports.collect(), ..Request::default() })?;
            }
            ModuleDecl::ExportDecl(ExportDecl { decl, .. }) if !is_type_only(decl) => {
                self.links.exports.extend(declared_names(decl).iter().map(|name| (name.to_string(), name.to_string())));
            }
            ModuleDecl::ExportNamed(_) => {
                // An exported name that is not a declared variable must be a type, so it is skipped.
                let values =
                    exported_variables(item).into_iter().filter(|it| self.parsed.survey.usage(it.1).declarations > 0);
                self.links.exports.extend(values.map(|(name, variable)| (name, variable.sym.to_string())));
            }
            _ => {}
        }
        Ok(())
    }

    fn import(&mut self, import: &ImportDecl, exported: &FxHashSet<&str>) -> Result<(), Fault> {
        // As in TypeScript, an import is dropped if none of its names is used as a value. A name that is only
        // exported again may be a type, so it need not exist.
        let binding = |it: &ImportSpecifier| {
            let (variable, is_used) = (&*it.local().sym, self.parsed.survey.usage(it.local()).is_mentioned());
            let export = imported_name(it).map(|name| name.to_string());
            (!it.is_type_only() && (is_used || exported.contains(variable)))
                .then(|| (variable.to_owned(), export, is_used))
        };
        let imports: Vec<_> = import.specifiers.iter().filter_map(binding).collect();
        if import.src.value == *"tools" {
            for (variable, export, _) in imports {
                let export = export.as_deref().map(member).unwrap_or_default();
                _ = write!(self.links.declarations, "const {variable}=$ptc.require('tools'){export};");
            }
        } else if !imports.is_empty() || import.specifiers.is_empty() {
            self.request(&import.src, Request { imports, ..Request::default() })?;
        }
        Ok(())
    }

    fn request(&mut self, specifier: &Str, request: Request) -> Result<(), Fault> {
        let text = specifier.value.to_string_lossy();
        let Some(from) = self.resolve(&text) else {
            let message = self.resolver.unknown(&text);
            return Err(Fault::syntax(&message, Some(range(specifier).start)).with_hint(hint::for_message(&message)));
        };
        self.links.requests.push(Request { from, ..request });
        Ok(())
    }

    /// The name of the module that `specifier` stands for, which is then among the needed ones.
    fn resolve(&mut self, specifier: &str) -> Option<String> {
        if specifier == "tools" {
            return Some(specifier.to_owned());
        }
        let index = self.resolver.find(specifier)?;
        self.links.needed.push(index);
        Some(self.resolver.name(index).to_owned())
    }

    /// Removes `import` or `export` from `item`, and keeps what it declares.
    fn remove_keywords(&mut self, item: &ModuleDecl) {
        let whole = range(item);
        let (value, name) = match item {
            ModuleDecl::ExportDecl(export) if is_type_only(&export.decl) => return,
            ModuleDecl::ExportDecl(export) => return self.edits.replace(whole.start..range(&export.decl).start, ";"),
            ModuleDecl::ExportDefaultExpr(export) => (range(&export.expr), None),
            ModuleDecl::ExportDefaultDecl(ExportDefaultDecl { decl, .. }) => match decl {
                DefaultDecl::TsInterfaceDecl(_) => return,
                DefaultDecl::Fn(FnExpr { ident, .. }) | DefaultDecl::Class(ClassExpr { ident, .. }) => {
                    self.edits.wrap(whole.clone(), "", ";");
                    (range(decl), ident.as_ref().map(|name| &*name.sym))
                }
            },
            _ => return self.edits.replace(whole, ";"),
        };
        self.edits.replace(whole.start..value.start, name.map_or(format!(";{DEFAULT}="), |_| ";".to_owned()));
        self.links.exports.push(("default".to_owned(), name.unwrap_or(DEFAULT).to_owned()));
    }
}

/// Replaces `import(…)`, `require(…)` and `import.meta`.
impl Visit for Linker<'_> {
    fn visit_call_expr(&mut self, call: &CallExpr) {
        call.visit_children_with(self);
        let is_require = callee(call).is_some_and(|it| self.parsed.survey.is_global(it, "require"));
        let Some(argument) = call.args.first().filter(|_| is_require || call.callee.is_import()) else { return };
        let name = string(&argument.expr).and_then(|specifier| self.resolve(specifier));
        if let Some(name) = &name {
            self.edits.replace(range(argument), serde_json::Value::from(&**name).to_string());
        }
        match name {
            None if is_require => return,
            // An unknown module makes `import()` reject at run time, because the program may catch the error.
            None if let Some(specifier) = string(&argument.expr) => {
                let message = serde_json::Value::from(self.resolver.unknown(specifier));
                return self.edits.replace(range(call), format!("$ptc.refuseImport({message})"));
            }
            // The name is known only at run time, so any module may be needed.
            None => self.links.needed.extend(0..self.resolver.modules.len()),
            // `require` cannot wait for a module, so the module is loaded beforehand.
            Some(from) if is_require && from != "tools" => {
                self.links.requests.push(Request { from, ..Request::default() })
            }
            Some(_) => {}
        }
        self.edits.replace(range(&call.callee), if is_require { "$ptc.require" } else { "$ptc.import" });
    }

    fn visit_meta_prop_expr(&mut self, meta: &MetaPropExpr) {
        if meta.kind == MetaPropKind::ImportMeta {
            self.edits
                .replace(range(meta), if self.resolver.importer.is_some() { "$ptc.moduleMeta" } else { "$ptc.meta" });
        }
    }
}
