//! The first walk of a tree: checks its depth, which makes later walks safe, and notes how names are used.

use swc_common::Spanned;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::meter::Excess;
use super::names::{Survey, Usage};
use crate::program::{
    fault::Fault,
    hint,
    tree::{bare, is_type_only, named_member, offset, root},
};

/// The most links in a chain such as `a + b + c`, `a.b().c()` or `else if`, which looks flat but is deep in the tree.
const MAX_LINKS: usize = 10_000;
/// The deepest nesting that fits on the stack, even if the host sets a higher limit.
const MAX_DEPTH: usize = 4_000;

impl Survey {
    pub(super) fn of(module: &Module, text: &str, max_depth: usize) -> Result<Self, Fault> {
        let mut walk = Walk {
            survey: Self::default(),
            text,
            max_depth: max_depth.min(MAX_DEPTH),
            depth: 0,
            links: 0,
            is_link: false,
            is_assigning: false,
            fault: None,
        };
        module.visit_with(&mut walk);
        walk.fault.map_or(Ok(walk.survey), Err)
    }
}

struct Walk<'a> {
    survey: Survey,
    text: &'a str,
    max_depth: usize,
    depth: usize,
    links: usize,
    /// Whether the next node is a link in its parent's chain, and so counts towards `links` and not `depth`.
    is_link: bool,
    /// The pattern being visited assigns to its variables instead of declaring them.
    is_assigning: bool,
    fault: Option<Fault>,
}

impl Walk<'_> {
    fn descend(&mut self, node: &impl Spanned, visit: impl FnOnce(&mut Self)) {
        let (depth, links) = (self.depth, self.links);
        *(if std::mem::take(&mut self.is_link) { &mut self.links } else { &mut self.depth }) += 1;
        if self.fault.is_none() {
            if self.depth > self.max_depth || self.links > MAX_LINKS {
                let excess = if self.links > MAX_LINKS { Excess::Operators } else { Excess::Nesting };
                self.fault = Some(excess.fault(self.max_depth, offset(node.span().lo)));
            } else {
                visit(self);
            }
        }
        (self.depth, self.links) = (depth, links);
    }

    fn usage(&mut self, name: &Ident) -> &mut Usage {
        self.survey.names.entry(name.to_id()).or_default()
    }

    fn mention(&mut self, name: &Ident) -> &mut Usage {
        let at = offset(name.span.lo);
        let usage = self.usage(name);
        usage.mentions = Some(usage.mentions.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        usage
    }

    fn declare(&mut self, name: &Ident) {
        self.usage(name).declarations += 1;
    }

    fn write(&mut self, target: &Expr) {
        if let Some(name) = root(target) {
            self.mention(name).is_written = true;
        }
    }

    /// Visits a value whose properties are read, but which is not itself handed to other code.
    fn read_through(&mut self, value: &Expr) {
        match bare(value) {
            Expr::Ident(name) if self.is_shallow(value) => _ = self.mention(name),
            _ => value.visit_with(self),
        }
        self.is_link = false;
    }

    /// Whether `value` is `name` or `(name as T)`. Deeper wrappers must be visited, so that their depth is counted.
    fn is_shallow(&mut self, value: &Expr) -> bool {
        match value.as_paren().map_or(value, |parenthesised| &parenthesised.expr) {
            Expr::Ident(_) => true,
            Expr::TsAs(cast) if cast.expr.is_ident() => {
                cast.type_ann.visit_with(self);
                true
            }
            _ => false,
        }
    }

    fn with_assigning(&mut self, is_assigning: bool, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_assigning, is_assigning);
        visit(self);
        self.is_assigning = outer;
    }

    fn refuse_decorated(&mut self, decorators: &[Decorator]) {
        if let Some(decorator) = decorators.first() {
            self.refuse("a parameter cannot be decorated", decorator, hint::DECORATOR);
        }
    }

    fn refuse(&mut self, message: &str, node: &impl Spanned, hint: &'static str) {
        self.fault.get_or_insert_with(|| Fault::syntax(message, Some(offset(node.span().lo))).with_hint(hint));
    }
}

impl Visit for Walk<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.descend(expr, |walk| {
            match expr {
                Expr::Ident(name) => walk.mention(name).escapes = true,
                Expr::Update(update) => walk.write(&update.arg),
                Expr::Unary(unary) if unary.op == UnaryOp::Delete => walk.write(&unary.arg),
                _ => {}
            }
            // In these nodes the first child is the rest of the chain.
            walk.is_link = matches!(expr, Expr::Bin(_) | Expr::Member(_) | Expr::OptChain(_) | Expr::TsNonNull(_))
                || expr.as_call().is_some_and(|call| call.callee.is_expr());
            walk.with_assigning(false, |walk| expr.visit_children_with(walk));
        });
    }

    fn visit_number(&mut self, number: &Number) {
        let Some(raw) = number.raw.as_ref().filter(|_| number.value >= (1u64 << 53) as f64) else { return };
        let text = raw.replace('_', "").to_ascii_lowercase();
        let in_radix = |(prefix, radix)| u128::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
        let converted = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(in_radix);
        self.survey.long_integers.push(converted.map_or(text, |integer| integer.to_string()));
    }

    fn visit_member_expr(&mut self, member: &MemberExpr) {
        self.read_through(&member.obj);
        member.prop.visit_with(self);
    }

    fn visit_call_expr(&mut self, call: &CallExpr) {
        let callee = call.callee.as_expr().and_then(|callee| named_member(callee));
        match (callee, &call.args[..]) {
            (Some((object, "keys")), [argument]) if object.is_ident_ref_to("Object") => {
                call.callee.visit_with(self);
                self.read_through(&argument.expr);
                call.type_args.visit_with(self);
            }
            _ => call.visit_children_with(self),
        }
    }

    fn visit_new_expr(&mut self, new: &NewExpr) {
        self.read_through(&new.callee);
        new.args.visit_with(self);
        new.type_args.visit_with(self);
    }

    fn visit_unary_expr(&mut self, unary: &UnaryExpr) {
        self.read_through(&unary.arg);
    }

    fn visit_bin_expr(&mut self, binary: &BinExpr) {
        binary.left.visit_with(self);
        match binary.op {
            BinaryOp::In | BinaryOp::InstanceOf => self.read_through(&binary.right),
            _ => binary.right.visit_with(self),
        }
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        variable.name.visit_with(self);
        match &variable.init {
            Some(value) if variable.name.is_object() => self.read_through(value),
            value => value.visit_with(self),
        }
    }

    fn visit_stmt(&mut self, stmt: &Stmt) {
        self.descend(stmt, |walk| stmt.visit_children_with(walk));
    }

    fn visit_if_stmt(&mut self, stmt: &IfStmt) {
        stmt.test.visit_with(self);
        stmt.cons.visit_with(self);
        self.is_link = stmt.alt.is_some();
        stmt.alt.visit_with(self);
    }

    fn visit_pat(&mut self, pattern: &Pat) {
        if let Pat::Expr(target) = pattern {
            self.write(target);
        }
        self.descend(pattern, |walk| pattern.visit_children_with(walk));
    }

    fn visit_ts_type(&mut self, node: &TsType) {
        self.descend(node, |walk| node.visit_children_with(walk));
    }

    fn visit_ts_entity_name(&mut self, name: &TsEntityName) {
        // An error is placed at the last part of `a.b.c`, because SWC recurses to find the span of the whole name.
        if let TsEntityName::TsQualifiedName(qualified) = name {
            self.descend(&qualified.right, |walk| qualified.left.visit_with(walk));
        }
    }

    fn visit_ts_namespace_body(&mut self, body: &TsNamespaceBody) {
        self.descend(body, |walk| body.visit_children_with(walk));
    }

    fn visit_binding_ident(&mut self, name: &BindingIdent) {
        if self.is_assigning {
            self.mention(name).is_written = true;
        } else {
            self.declare(name);
        }
        name.type_ann.visit_with(self);
    }

    fn visit_assign_target(&mut self, target: &AssignTarget) {
        match target {
            AssignTarget::Simple(SimpleAssignTarget::Member(member)) => self.write(&member.obj),
            AssignTarget::Simple(SimpleAssignTarget::Paren(ParenExpr { expr, .. }))
            | AssignTarget::Simple(SimpleAssignTarget::TsAs(TsAsExpr { expr, .. }))
            | AssignTarget::Simple(SimpleAssignTarget::TsNonNull(TsNonNullExpr { expr, .. })) => self.write(expr),
            _ => {}
        }
        self.with_assigning(true, |walk| target.visit_children_with(walk));
    }

    fn visit_for_head(&mut self, head: &ForHead) {
        self.with_assigning(head.is_pat(), |walk| head.visit_children_with(walk));
    }

    fn visit_prop(&mut self, property: &Prop) {
        if let Prop::Shorthand(name) = property {
            self.mention(name).escapes = true;
        }
        property.visit_children_with(self);
    }

    fn visit_decl(&mut self, decl: &Decl) {
        // Names inside a type do not exist at run time, so only the depth of a type is checked.
        let names = is_type_only(decl).then(|| std::mem::take(&mut self.survey.names));
        match decl {
            Decl::Fn(FnDecl { ident, .. }) | Decl::Class(ClassDecl { ident, .. }) => self.declare(ident),
            _ => {}
        }
        decl.visit_children_with(self);
        if let Some(names) = names {
            self.survey.names = names;
        }
    }

    fn visit_fn_expr(&mut self, function: &FnExpr) {
        if function.function.body.is_some() {
            function.ident.iter().for_each(|name| self.declare(name));
        }
        function.function.visit_with(self);
    }

    fn visit_class_expr(&mut self, class: &ClassExpr) {
        class.ident.iter().for_each(|name| self.declare(name));
        class.class.visit_with(self);
    }

    fn visit_import_specifier(&mut self, specifier: &ImportSpecifier) {
        self.declare(specifier.local());
        self.survey.linked.push(specifier.local().to_id());
    }

    fn visit_export_default_decl(&mut self, export: &ExportDefaultDecl) {
        self.survey.linked.extend(export.decl.as_fn_expr().and_then(|f| f.ident.as_ref()).map(Ident::to_id));
        export.visit_children_with(self);
    }

    fn visit_export_default_expr(&mut self, export: &ExportDefaultExpr) {
        // `export default f` does not count as a use of `f`, because an entry function is called only if it is unused.
        match &*export.expr {
            Expr::Ident(name) => self.survey.linked.push(name.to_id()),
            value => value.visit_with(self),
        }
    }

    fn visit_tpl(&mut self, template: &Tpl) {
        // A stray Markdown fence parses as an empty template followed by another template, so SWC accepts it.
        if self.text[offset(template.span.lo)..].starts_with("```") {
            self.refuse("unexpected code fence", template, hint::ONLY_CODE);
        }
        template.exprs.visit_with(self);
    }

    fn visit_param(&mut self, parameter: &Param) {
        self.refuse_decorated(&parameter.decorators);
        parameter.pat.visit_with(self);
    }

    fn visit_ts_param_prop(&mut self, parameter: &TsParamProp) {
        self.refuse_decorated(&parameter.decorators);
        parameter.param.visit_with(self);
    }
}
