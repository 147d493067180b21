//! Refuses an enum that SWC would expand to an enormous size. The memory limit does not cover the compiler.

use std::ops::Range;

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use crate::program::{
    fault::Fault,
    tree::{bare, property, range},
};

const MAX_BYTES: usize = 64 << 20;

pub(super) fn check_size(module: &Module, source_bytes: usize) -> Result<(), Fault> {
    let mut found = Definitions::default();
    module.visit_with(&mut found);
    let Definitions { mut by_name, mut wanted, longest_name } = found;
    // SWC writes the name of an enum or namespace at each use of one of its members.
    if longest_name.len().saturating_mul(source_bytes / 8) > MAX_BYTES {
        return Err(Fault::limit("the name of an enum or namespace is too long", longest_name.start));
    }
    // SWC evaluates enum members, and `B = A + A, C = B + B, …` doubles a string each time. An upper bound on a value's
    // length is the size of the definitions that members refer to, times the product of their reference counts.
    let (mut bytes, mut repeats, mut has_text) = (0usize, wanted.len(), false);
    while let Some(name) = wanted.pop() {
        for definition in by_name.remove(&name).unwrap_or_default() {
            bytes += definition.bytes;
            repeats = repeats.saturating_mul(definition.references.len().max(1));
            has_text |= definition.has_text;
            wanted.extend(definition.references);
        }
    }
    if has_text && bytes.saturating_mul(repeats) > MAX_BYTES {
        return Err(Fault::limit("an enum joins too many strings", longest_name.start));
    }
    Ok(())
}

#[derive(Default)]
struct Definitions {
    /// The values of variables and enum members, whatever their scope.
    by_name: FxHashMap<Atom, Vec<Definition>>,
    /// The names that enum members refer to.
    wanted: Vec<Atom>,
    /// The longest name of an enum or a namespace.
    longest_name: Range<usize>,
}

#[derive(Default)]
struct Definition {
    /// The names that the value is computed from.
    references: Vec<Atom>,
    has_text: bool,
    bytes: usize,
}

impl Definition {
    fn of(value: &Expr) -> Self {
        let mut definition = Self { bytes: range(value).len(), ..Self::default() };
        let mut pending = vec![value];
        while let Some(expr) = pending.pop().map(bare) {
            let member = expr.as_member().or_else(|| expr.as_opt_chain()?.base.as_member());
            let name = expr.as_ident().map(|name| &*name.sym).or_else(|| property(member?));
            definition.references.extend(name.map(Atom::from));
            definition.has_text |= matches!(expr, Expr::Lit(Lit::Str(_)) | Expr::Tpl(_));
            match expr {
                Expr::Tpl(it) => pending.extend(it.exprs.iter().map(|part| &**part)),
                Expr::Unary(it) => pending.push(&it.arg),
                Expr::Bin(it) => pending.extend([&*it.left, &*it.right]),
                _ => {}
            }
        }
        definition
    }
}

impl Definitions {
    fn note_name(&mut self, name: Option<Range<usize>>) {
        self.longest_name = std::cmp::max_by_key(self.longest_name.clone(), name.unwrap_or_default(), Range::len);
    }
}

impl Visit for Definitions {
    fn visit_decl(&mut self, decl: &Decl) {
        self.note_name(decl.as_ts_enum().map(|it| range(&it.id)).or(decl.as_ts_module().map(|it| range(&it.id))));
        decl.visit_children_with(self);
    }

    fn visit_ts_namespace_decl(&mut self, inner: &TsNamespaceDecl) {
        self.note_name(Some(range(&inner.id)));
        inner.visit_children_with(self);
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        if let (Some(name), Some(value)) = (variable.name.as_ident(), &variable.init) {
            self.by_name.entry(name.sym.clone()).or_default().push(Definition::of(value));
        }
        variable.visit_children_with(self);
    }

    fn visit_ts_enum_member(&mut self, member: &TsEnumMember) {
        if let Some(value) = &member.init {
            let name = match &member.id {
                TsEnumMemberId::Ident(name) => name.sym.clone(),
                TsEnumMemberId::Str(name) => Atom::from(name.value.to_string_lossy()),
            };
            let definition = Definition::of(value);
            self.wanted.extend(definition.references.iter().cloned());
            self.by_name.entry(name).or_default().push(definition);
        }
        member.visit_children_with(self);
    }
}
