//! Turns `let` into `var` where nothing could tell the difference.
//!
//! QuickJS checks every use of a `let` for being initialised, which takes a third of the time of a tight loop.

use std::ops::Range;

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::edit::Edits;
use super::parse::Parsed;
use super::tree::range;

pub(super) fn unchecked(parsed: &Parsed, edits: &mut Edits) {
    let has = |word| parsed.text[parsed.range.clone()].contains(word);
    if !has("let") || !(has("for") || has("while")) || has("eval") {
        return;
    }
    let mut walk = Walk::default();
    parsed.module.visit_with(&mut walk);
    let declarations = |id: &Atom| parsed.survey.usage(&Ident::from(id.clone())).declarations;
    walk.names.retain(|id, name| name.is_plain() && declarations(id) == name.scopes.len());
    for (start, _) in walk.declarations.iter().filter(|(_, ids)| ids.iter().all(|id| walk.names.contains_key(id))) {
        edits.replace(*start..start + "let".len(), "var");
    }
}

/// One `let` of a name.
struct Scope {
    block: Range<usize>,
    /// Where the name is declared, through the end of its initialiser.
    declarator: Range<usize>,
    function: usize,
}

#[derive(Default)]
struct Name {
    scopes: Vec<Scope>,
    /// Each offset at which the name stands, with its function.
    uses: Vec<(usize, usize)>,
}

impl Name {
    /// Whether no scope lies in another, and each use follows an initialiser in its own function and block.
    fn is_plain(&mut self) -> bool {
        self.scopes.sort_by_key(|scope| scope.block.start);
        let is_initialised = |&(at, function): &(usize, usize)| {
            self.scopes[..self.scopes.partition_point(|scope| scope.block.start <= at)].last().is_some_and(|scope| {
                scope.function == function
                    && (at == scope.declarator.start || (scope.declarator.end..scope.block.end).contains(&at))
            })
        };
        self.scopes.windows(2).all(|pair| pair[0].block.end <= pair[1].block.start)
            && self.uses.iter().all(is_initialised)
    }
}

#[derive(Default)]
struct Walk {
    names: FxHashMap<Atom, Name>,
    /// Where each candidate starts, with the names that it declares.
    declarations: Vec<(usize, Vec<Atom>)>,
    /// One past the start of the innermost function or class.
    function: usize,
}

impl Walk {
    fn consider(&mut self, variables: &VarDecl, block: Range<usize>) {
        // The script's own code uses `tools` and the built-in classes, which a hoisted variable would hide.
        let is_own = |name: &&BindingIdent| name.sym.starts_with(char::is_lowercase) && name.sym != "tools";
        let name = |variable: &VarDeclarator| {
            Some(variable.init.as_ref().and(variable.name.as_ident().filter(is_own))?.sym.clone())
        };
        let ids: Option<Vec<Atom>> = variables.decls.iter().map(name).collect();
        let Some(ids) = ids.filter(|_| variables.kind == VarDeclKind::Let && !variables.declare) else { return };
        for (id, variable) in ids.iter().zip(&variables.decls) {
            let scope = Scope { block: block.clone(), declarator: range(variable), function: self.function };
            self.names.entry(id.clone()).or_default().scopes.push(scope);
        }
        self.declarations.push((range(variables).start, ids));
    }

    fn block<'a>(&mut self, stmts: impl Iterator<Item = &'a Stmt>, block: Range<usize>) {
        stmts.filter_map(|stmt| stmt.as_decl()?.as_var()).for_each(|variables| self.consider(variables, block.clone()));
    }

    fn function(&mut self, function: &(impl swc_common::Spanned + VisitWith<Self>)) {
        let outer = std::mem::replace(&mut self.function, range(function).start + 1);
        function.visit_children_with(self);
        self.function = outer;
    }
}

impl Visit for Walk {
    fn visit_ident(&mut self, name: &Ident) {
        self.names.entry(name.sym.clone()).or_default().uses.push((range(name).start, self.function));
    }

    fn visit_module(&mut self, module: &Module) {
        self.block(module.body.iter().filter_map(ModuleItem::as_stmt), 0..usize::MAX);
        module.visit_children_with(self);
    }

    fn visit_stmts(&mut self, stmts: &[Stmt]) {
        if let (Some(first), Some(last)) = (stmts.first(), stmts.last()) {
            self.block(stmts.iter(), range(first).start..range(last).end);
        }
        stmts.visit_children_with(self);
    }

    fn visit_for_stmt(&mut self, stmt: &ForStmt) {
        if let Some(VarDeclOrExpr::VarDecl(variables)) = &stmt.init {
            self.consider(variables, range(stmt));
        }
        stmt.visit_children_with(self);
    }

    fn visit_function(&mut self, function: &Function) {
        self.function(function);
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        self.function(arrow);
    }

    fn visit_class(&mut self, class: &Class) {
        self.function(class);
    }

    fn visit_getter_prop(&mut self, getter: &GetterProp) {
        self.function(getter);
    }

    fn visit_setter_prop(&mut self, setter: &SetterProp) {
        self.function(setter);
    }
}
