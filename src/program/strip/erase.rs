//! Cuts the common kinds of TypeScript out of the text, which is faster than compiling them.

use std::ops::Range;

use swc_common::Spanned;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use crate::program::{
    edit::Edits,
    parse::Parsed,
    tree::{is_type_only, range},
};

/// The edits that turn the text into JavaScript, or `None` if some of its TypeScript needs SWC's compiler.
pub(super) fn types(parsed: &Parsed) -> Option<Edits> {
    let mut eraser = Eraser { text: parsed.text, edits: Edits::default(), must_compile: false };
    parsed.module.visit_with(&mut eraser);
    (!eraser.must_compile).then_some(eraser.edits)
}

struct Eraser<'a> {
    text: &'a str,
    edits: Edits,
    must_compile: bool,
}

impl Eraser<'_> {
    fn cut(&mut self, range: Range<usize>) {
        // Without the space, `a!in b` would become `ain b`.
        self.edits.replace(range, " ");
    }

    /// Cuts what follows the operand in `operand as T` or `operand!`.
    fn cut_suffix(&mut self, whole: &impl Spanned, operand: &Expr) {
        operand.visit_with(self);
        self.cut(range(operand).end..range(whole).end);
    }

    /// Cuts the `?` or `!` before an annotation.
    fn cut_mark(&mut self, annotation: Option<&TsTypeAnn>) {
        let before = annotation.map(|annotation| &self.text[..range(annotation).start]);
        match before.and_then(|before| before.strip_suffix(['?', '!'])) {
            Some(before) => self.cut(before.len()..before.len() + 1),
            None => self.must_compile = true,
        }
    }

    /// Adds a semicolon to a statement that ended in a type, so that it does not join the next line.
    fn terminate(&mut self, node: &impl Spanned) {
        let end = range(node).end;
        if self.edits.ends_at(end) && !self.text[..end].ends_with(';') {
            self.edits.wrap(range(node), "", ";");
        }
    }
}

impl Visit for Eraser<'_> {
    fn visit_ts_type_ann(&mut self, annotation: &TsTypeAnn) {
        self.must_compile |= !self.text[range(annotation)].starts_with(':');
        self.cut(range(annotation));
    }

    fn visit_ts_type_param_decl(&mut self, parameters: &TsTypeParamDecl) {
        self.cut(range(parameters));
    }

    fn visit_ts_type_param_instantiation(&mut self, arguments: &TsTypeParamInstantiation) {
        self.cut(range(arguments));
    }

    fn visit_ts_as_expr(&mut self, cast: &TsAsExpr) {
        self.cut_suffix(cast, &cast.expr);
    }

    fn visit_ts_satisfies_expr(&mut self, cast: &TsSatisfiesExpr) {
        self.cut_suffix(cast, &cast.expr);
    }

    fn visit_ts_const_assertion(&mut self, cast: &TsConstAssertion) {
        // `<const>x` parses to the same node as `x as const`, but has no suffix to cut, so it needs the compiler.
        self.must_compile |= cast.span.lo != cast.expr.span().lo;
        self.cut_suffix(cast, &cast.expr);
    }

    fn visit_ts_non_null_expr(&mut self, assertion: &TsNonNullExpr) {
        self.cut_suffix(assertion, &assertion.expr);
    }

    fn visit_bin_expr(&mut self, binary: &BinExpr) {
        // `a + b as T * c` means `(a + b) * c`, so cutting the cast would change the grouping.
        self.must_compile |= matches!(*binary.left, Expr::TsAs(_) | Expr::TsSatisfies(_) | Expr::TsConstAssertion(_));
        binary.visit_children_with(self);
    }

    fn visit_binding_ident(&mut self, name: &BindingIdent) {
        if name.optional {
            self.cut_mark(name.type_ann.as_deref());
        }
        name.type_ann.visit_with(self);
    }

    fn visit_pat(&mut self, pattern: &Pat) {
        self.must_compile |= matches!(
            pattern,
            Pat::Array(ArrayPat { optional: true, .. }) | Pat::Object(ObjectPat { optional: true, .. })
        );
        pattern.visit_children_with(self);
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        if variable.definite {
            self.cut_mark(variable.name.as_ident().and_then(|name| name.type_ann.as_deref()));
        }
        variable.visit_children_with(self);
    }

    fn visit_arrow_expr(&mut self, arrow: &ArrowExpr) {
        // The cut must not leave a line break after `async` or `return`, or before `=>`.
        let before = |node: &TsTypeAnn| &self.text[..range(node).start];
        let after = |node: &TsTypeParamDecl| &self.text[range(node).end..];
        self.must_compile |= arrow.return_type.as_deref().is_some_and(|node| !before(node).ends_with(')'))
            || arrow.type_params.as_deref().is_some_and(|node| !after(node).starts_with('('));
        arrow.visit_children_with(self);
    }

    fn visit_function(&mut self, function: &Function) {
        self.must_compile |= function.this_param.is_some() || function.body.is_none();
        function.visit_children_with(self);
    }

    fn visit_class(&mut self, class: &Class) {
        self.must_compile |= class.is_abstract || !class.implements.is_empty();
        class.visit_children_with(self);
    }

    fn visit_class_member(&mut self, member: &ClassMember) {
        self.must_compile |= has_typescript_modifier(member);
        member.visit_children_with(self);
        self.terminate(member);
    }

    fn visit_stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Decl(decl) if is_type_only(decl) => self.edits.replace(range(stmt), ";"),
            Stmt::Decl(_) | Stmt::Expr(_) | Stmt::Return(_) | Stmt::Throw(_) => {
                stmt.visit_children_with(self);
                self.terminate(stmt);
            }
            _ => stmt.visit_children_with(self),
        }
    }

    fn visit_module_decl(&mut self, item: &ModuleDecl) {
        match item {
            ModuleDecl::ExportDecl(export) if is_type_only(&export.decl) => self.edits.replace(range(item), ";"),
            ModuleDecl::ExportDefaultDecl(ExportDefaultDecl { decl: DefaultDecl::TsInterfaceDecl(_), .. })
            | ModuleDecl::TsNamespaceExport(_) => self.edits.replace(range(item), ";"),
            ModuleDecl::TsImportEquals(_) | ModuleDecl::TsExportAssignment(_) => self.must_compile = true,
            _ => {
                item.visit_children_with(self);
                self.terminate(item);
            }
        }
    }

    fn visit_decl(&mut self, decl: &Decl) {
        self.must_compile |= matches!(decl, Decl::TsEnum(_) | Decl::TsModule(_));
        if !self.must_compile {
            decl.visit_children_with(self);
        }
    }

    fn visit_ts_type_assertion(&mut self, _: &TsTypeAssertion) {
        self.must_compile = true;
    }

    fn visit_decorator(&mut self, _: &Decorator) {
        self.must_compile = true;
    }

    fn visit_ts_instantiation(&mut self, _: &TsInstantiation) {
        self.must_compile = true;
    }
}

fn has_typescript_modifier(member: &ClassMember) -> bool {
    match member {
        ClassMember::Constructor(it) => {
            it.accessibility.is_some() || it.body.is_none() || it.params.iter().any(|it| it.is_ts_param_prop())
        }
        ClassMember::Method(ClassMethod { accessibility, is_abstract, is_optional, is_override, .. })
        | ClassMember::PrivateMethod(PrivateMethod { accessibility, is_abstract, is_optional, is_override, .. }) => {
            accessibility.is_some() || *is_abstract || *is_optional || *is_override
        }
        ClassMember::ClassProp(it) => {
            it.accessibility.is_some()
                || [it.is_abstract, it.is_optional, it.is_override, it.readonly, it.declare, it.definite]
                    .contains(&true)
        }
        ClassMember::PrivateProp(it) => it.is_optional || it.is_override || it.readonly || it.definite,
        ClassMember::TsIndexSignature(_) | ClassMember::AutoAccessor(_) => true,
        ClassMember::Empty(_) | ClassMember::StaticBlock(_) => false,
    }
}
