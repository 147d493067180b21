//! Small questions about syntax trees.

use std::ops::Range;

use swc_atoms::Atom;
use swc_common::{BytePos, Spanned};
use swc_ecma_ast::*;
use swc_ecma_utils::find_pat_ids;

/// Converts a byte offset to SWC's position. SWC counts from 1, and uses 0 for nodes that have no position.
pub(super) fn byte_pos(offset: usize) -> BytePos {
    BytePos(offset as u32 + 1)
}

pub(super) fn offset(at: BytePos) -> usize {
    at.0.saturating_sub(1) as usize
}

pub(super) fn range(node: &impl Spanned) -> Range<usize> {
    let span = node.span();
    offset(span.lo)..offset(span.hi)
}

/// `expr` without the parentheses and type assertions around it.
pub(super) fn bare(mut expr: &Expr) -> &Expr {
    loop {
        expr = match expr {
            Expr::Paren(outer) => &outer.expr,
            Expr::TsAs(outer) => &outer.expr,
            Expr::TsSatisfies(outer) => &outer.expr,
            Expr::TsNonNull(outer) => &outer.expr,
            Expr::TsConstAssertion(outer) => &outer.expr,
            Expr::TsTypeAssertion(outer) => &outer.expr,
            _ => return expr,
        };
    }
}

/// The text of a string literal, or of a template without substitutions.
pub(super) fn string(expr: &Expr) -> Option<&str> {
    match bare(expr) {
        Expr::Lit(Lit::Str(text)) => text.value.as_str(),
        Expr::Tpl(template) if template.exprs.is_empty() => template.quasis.first()?.cooked.as_ref()?.as_str(),
        _ => None,
    }
}

/// The `b` of `a.b` or `a["b"]`.
pub(super) fn property(member: &MemberExpr) -> Option<&str> {
    match &member.prop {
        MemberProp::Ident(name) => Some(&name.sym),
        MemberProp::Computed(key) => string(&key.expr),
        MemberProp::PrivateName(_) => None,
    }
}

/// The `a` and `b` of `a.b`.
pub(super) fn named_member(expr: &Expr) -> Option<(&Expr, &str)> {
    let member = bare(expr).as_member()?;
    Some((bare(&member.obj), property(member)?))
}

pub(super) fn callee(call: &CallExpr) -> Option<&Expr> {
    call.callee.as_expr().map(|callee| bare(callee))
}

/// The `a` of `a.b[c].d`.
pub(super) fn root(mut expr: &Expr) -> Option<&Ident> {
    while let Expr::Member(member) = bare(expr) {
        expr = &member.obj;
    }
    bare(expr).as_ident()
}

/// The declaration that `item` makes, exported or not.
pub(super) fn declaration(item: &ModuleItem) -> Option<&Decl> {
    match item {
        ModuleItem::Stmt(Stmt::Decl(decl)) => Some(decl),
        ModuleItem::ModuleDecl(ModuleDecl::ExportDecl(export)) => Some(&export.decl),
        _ => None,
    }
}

/// Whether `decl` leaves nothing behind at run time.
pub(super) fn is_type_only(decl: &Decl) -> bool {
    match decl {
        Decl::TsInterface(_) | Decl::TsTypeAlias(_) => true,
        Decl::Fn(function) => function.function.body.is_none(),
        Decl::Class(class) => class.declare,
        Decl::Var(variables) => variables.declare,
        Decl::TsEnum(members) => members.declare,
        Decl::TsModule(module) => module.declare || module.global,
        Decl::Using(_) => false,
    }
}

/// Whether `item` is code that runs, unlike a type, an import or an empty statement.
pub(super) fn runs(item: &ModuleItem) -> bool {
    match (declaration(item), item) {
        (Some(decl), _) => !is_type_only(decl),
        (None, ModuleItem::Stmt(Stmt::Expr(stmt))) => string(&stmt.expr) != Some("use strict"),
        (None, ModuleItem::Stmt(stmt)) => !stmt.is_empty(),
        (None, ModuleItem::ModuleDecl(item)) => item.is_export_default_expr() || item.is_export_default_decl(),
    }
}

/// The last top-level statement that runs. Function declarations are hoisted, so they do not count.
pub(super) fn last_statement(module: &Module) -> Option<&Stmt> {
    module.body.iter().rfind(|item| runs(item) && !declaration(item).is_some_and(Decl::is_fn_decl))?.as_stmt()
}

pub(super) fn top_level_functions(module: &Module) -> impl Iterator<Item = (&Ident, Callable<'_>)> {
    module.body.iter().filter_map(declaration).flat_map(Callable::declared)
}

/// The variables that `pattern` declares.
pub(super) fn bound_names(pattern: &Pat) -> Vec<Atom> {
    find_pat_ids(pattern)
}

/// The variables, the function, the class or the enum that `decl` declares.
pub(super) fn declared_names(decl: &Decl) -> Vec<Atom> {
    match decl {
        Decl::Fn(FnDecl { ident, .. }) | Decl::Class(ClassDecl { ident, .. }) => vec![ident.sym.clone()],
        Decl::TsEnum(it) => vec![it.id.sym.clone()],
        Decl::Var(variables) => variables.decls.iter().flat_map(|it| bound_names(&it.name)).collect(),
        _ => Vec::new(),
    }
}

/// The export that `specifier` imports, or `None` for `* as name`.
pub(super) fn imported_name(specifier: &ImportSpecifier) -> Option<Atom> {
    match specifier {
        ImportSpecifier::Named(it) => {
            Some(it.imported.as_ref().map_or(it.local.sym.clone(), |name| name.atom().into_owned()))
        }
        ImportSpecifier::Default(_) => Some("default".into()),
        ImportSpecifier::Namespace(_) => None,
    }
}

/// A function or an arrow function.
#[derive(Clone, Copy)]
pub(super) enum Callable<'a> {
    Function(&'a Function),
    Arrow(&'a ArrowExpr),
}

pub(super) enum Body<'a> {
    Statements(&'a [Stmt]),
    Value(&'a Expr),
}

impl<'a> Callable<'a> {
    pub(super) fn of(expr: &'a Expr) -> Option<Self> {
        match bare(expr) {
            Expr::Fn(function) => Some(Self::Function(&function.function)),
            Expr::Arrow(arrow) => Some(Self::Arrow(arrow)),
            _ => None,
        }
    }

    /// The functions that `decl` names.
    pub(super) fn declared(decl: &'a Decl) -> impl Iterator<Item = (&'a Ident, Self)> {
        let function = decl.as_fn_decl().filter(|_| !is_type_only(decl));
        let variables = decl.as_var().into_iter().flat_map(|variables| &variables.decls);
        function.map(|function| (&function.ident, Self::Function(&function.function))).into_iter().chain(
            variables.filter_map(|variable| Some((&variable.name.as_ident()?.id, Self::of(variable.init.as_ref()?)?))),
        )
    }

    pub(super) fn range(self) -> Range<usize> {
        match self {
            Self::Function(function) => range(function),
            Self::Arrow(arrow) => range(arrow),
        }
    }

    pub(super) fn is_async(self) -> bool {
        match self {
            Self::Function(function) => function.is_async,
            Self::Arrow(arrow) => arrow.is_async,
        }
    }

    pub(super) fn first_parameter(self) -> Option<&'a Pat> {
        match self {
            Self::Function(function) => function.params.first().map(|parameter| &parameter.pat),
            Self::Arrow(arrow) => arrow.params.first(),
        }
    }

    /// What runs when the function is called: nothing, for a generator.
    pub(super) fn body(self) -> Option<Body<'a>> {
        match self {
            Self::Function(function) if function.is_generator => None,
            Self::Function(function) => Some(Body::Statements(&function.body.as_ref()?.stmts)),
            Self::Arrow(arrow) => Some(match &*arrow.body {
                ArrowFunctionBody::FunctionBody(body) => Body::Statements(&body.stmts),
                ArrowFunctionBody::Expr(value) => Body::Value(value),
            }),
        }
    }
}
