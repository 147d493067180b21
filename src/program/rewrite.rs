//! Rewrites the expressions that Node runs and a QuickJS script would not.

use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::edit::Edits;
use super::module::{HOST, IMPORT, NAMESPACE, RECEIVER};
use super::parse::Parsed;
use super::tree::{callee, named_member, range, string};

/// Methods that programs give whole arrays to, where QuickJS allows a call only 65,535 arguments.
const VARIADIC: [&str; 9] =
    ["max", "min", "hypot", "push", "unshift", "concat", "splice", "fromCharCode", "fromCodePoint"];

/// A quick test that spares most programs a walk.
pub(super) fn may_apply(call: &CallExpr) -> bool {
    call.callee.is_import() || requires_tools(call) || spread_method(call).is_some() || applied_method(call).is_some()
}

/// Whether the rewritten program may need the namespace of `"tools"`.
pub(super) fn loads_modules(parsed: &Parsed) -> bool {
    let code = &parsed.text[parsed.range.clone()];
    code.contains("import") || code.contains("require")
}

pub(super) fn calls(parsed: &Parsed, edits: &mut Edits) {
    if parsed.survey.needs_rewrite {
        parsed.module.visit_with(&mut Rewriter { parsed, edits });
    }
}

fn requires_tools(call: &CallExpr) -> bool {
    callee(call).is_some_and(|callee| callee.is_ident_ref_to("require"))
        && matches!(&call.args[..], [name] if string(&name.expr) == Some("tools"))
}

fn variadic_method(expr: &Expr) -> Option<&MemberExpr> {
    expr.as_member().filter(|member| member.prop.as_ident().is_some_and(|name| VARIADIC.contains(&&*name.sym)))
}

/// The `a.push` of `a.push(...b)`.
fn spread_method(call: &CallExpr) -> Option<&MemberExpr> {
    variadic_method(call.callee.as_expr()?).filter(|_| call.args.iter().any(|it| it.spread.is_some()))
}

/// The `Math.max` of `Math.max.apply(null, values)`.
fn applied_method(call: &CallExpr) -> Option<&MemberExpr> {
    let member = call.callee.as_expr()?.as_member()?;
    let is_plain = matches!(&call.args[..], [this, values] if this.spread.is_none() && values.spread.is_none());
    let method = variadic_method(&member.obj).filter(|_| is_plain && member.prop.is_ident_with("apply"))?;
    let owner = named_member(&method.obj).filter(|(_, name)| *name == "prototype").map_or(&*method.obj, |it| it.0);
    owner.is_ident().then_some(method)
}

struct Rewriter<'a> {
    parsed: &'a Parsed<'a>,
    edits: &'a mut Edits,
}

impl Visit for Rewriter<'_> {
    fn visit_call_expr(&mut self, call: &CallExpr) {
        let whole = range(call);

        if call.callee.is_import() {
            self.edits.replace(range(&call.callee), IMPORT);
        } else if requires_tools(call) && callee(call).is_some_and(|it| self.parsed.survey.is_global(it, "require")) {
            self.edits.replace(whole, format!("{NAMESPACE}({HOST},'tools')"));
        } else if let (Some(method), Some(first)) = (spread_method(call), call.args.first()) {
            self.edits.insert(whole.start, format!(" {HOST}.spread(({RECEIVER}="));
            self.edits.insert(range(&method.obj).end, ")");
            self.edits.replace(range(method).end..range(first).start, format!(",{RECEIVER},["));
            self.edits.replace(whole.end - 1..whole.end, "])");
        } else if let (Some(method), Some(this)) = (applied_method(call), call.args.first()) {
            self.edits.insert(whole.start, format!(" {HOST}.spread("));
            self.edits.replace(range(method).end..range(this).start, ",");
        }
        call.visit_children_with(self);
    }

    fn visit_meta_prop_expr(&mut self, meta: &MetaPropExpr) {
        if meta.kind == MetaPropKind::ImportMeta {
            self.edits.replace(range(meta), "Object({main:true})");
        }
    }
}
