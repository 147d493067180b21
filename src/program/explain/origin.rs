//! Finds the tool whose result an expression comes from.
//!
//! The walk follows variables by name, in source order, through members, calls, loops and callbacks. A wrong answer
//! only shows the model a result that it did not need.

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::*;
use swc_ecma_utils::find_pat_ids;
use swc_ecma_visit::{Visit, VisitWith};

use crate::program::tree::{bare, named_member, range};

/// The tool behind the innermost chain of members and calls that contains `offset`.
pub(super) fn tool_at(module: &Module, offset: usize) -> Option<String> {
    let mut walk = Walk { offset, chain_start: None, found: None, variables: FxHashMap::default() };
    module.visit_with(&mut walk);
    walk.found.map(|tool| tool.to_string())
}

struct Walk {
    offset: usize,
    chain_start: Option<usize>,
    found: Option<Atom>,
    /// The tool that each variable's value came from.
    variables: FxHashMap<Atom, Option<Atom>>,
}

impl Walk {
    fn tool_of(&self, expr: &Expr) -> Option<Atom> {
        match bare(expr) {
            Expr::Ident(name) => self.variables.get(&name.sym)?.clone(),
            Expr::Await(it) => self.tool_of(&it.arg),
            Expr::Bin(it) => self.tool_of(&it.left),
            Expr::Array(it) => self.tool_of(&it.elems.first()?.as_ref()?.expr),
            Expr::Arrow(it) => self.tool_of(it.body.as_expr()?),
            Expr::Member(it) => self.tool_of(&it.obj),
            Expr::OptChain(it) => match &*it.base {
                OptChainBase::Member(member) => self.tool_of(&member.obj),
                OptChainBase::Call(call) => self.tool_of(&call.callee),
            },
            Expr::Call(CallExpr { callee: Callee::Expr(callee), args, .. }) => {
                let function = named_member(callee).filter(|(_, name)| *name == "raw").map_or(&**callee, |it| it.0);
                match named_member(function) {
                    Some((object, tool)) if object.is_ident_ref_to("tools") => Some(tool.into()),
                    // Try the first argument too, as in `JSON.parse(text)` or `ids.map(id => tools.get(id))`.
                    _ => self.tool_of(callee).or_else(|| self.tool_of(&args.first()?.expr)),
                }
            }
            _ => None,
        }
    }

    fn bind(&mut self, pattern: &Pat, value: &Expr) {
        // In `const [a, b] = await Promise.all([x, y])`, each variable has its own origin.
        let call = bare(value).as_await_expr().and_then(|it| bare(&it.arg).as_call());
        match (pattern, call.and_then(|call| call.args.first()?.expr.as_array())) {
            (Pat::Array(names), Some(values)) => {
                let pairs =
                    names.elems.iter().zip(&values.elems).filter_map(|(name, it)| name.as_ref().zip(it.as_ref()));
                pairs.for_each(|(name, value)| self.bind(name, &value.expr));
            }
            _ => {
                let tool = self.tool_of(value);
                self.variables.extend(find_pat_ids::<_, Id>(pattern).into_iter().map(|(name, _)| (name, tool.clone())));
            }
        }
    }
}

impl Visit for Walk {
    fn visit_expr(&mut self, expr: &Expr) {
        let range = range(expr);
        if range.start > self.offset {
            return;
        }
        if range.contains(&self.offset) && self.chain_start.replace(range.start) != Some(range.start) {
            self.found = self.tool_of(expr);
        }
        match expr {
            Expr::Assign(AssignExpr { left, right, .. }) if let Some(name) = left.as_ident() => {
                right.visit_with(self);
                self.bind(&name.clone().into(), right);
            }
            // A method such as `map` passes parts of its object to the callback.
            Expr::Call(CallExpr { callee: Callee::Expr(callee), args, .. }) => {
                callee.visit_with(self);
                for argument in args {
                    let parameters = argument.expr.as_arrow().into_iter().flat_map(|callback| &callback.params);
                    parameters.for_each(|parameter| self.bind(parameter, callee));
                    argument.visit_with(self);
                }
            }
            _ => expr.visit_children_with(self),
        }
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        variable.visit_children_with(self);
        variable.init.iter().for_each(|value| self.bind(&variable.name, value));
    }

    fn visit_for_of_stmt(&mut self, stmt: &ForOfStmt) {
        stmt.right.visit_with(self);
        stmt.left.as_var_decl().into_iter().flat_map(|it| &it.decls).for_each(|it| self.bind(&it.name, &stmt.right));
        stmt.body.visit_with(self);
    }
}
