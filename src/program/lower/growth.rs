//! Refuses the rare source on which SWC's transforms would take far more time or memory than its size suggests.

use std::ops::Range;

use rustc_hash::FxHashMap;
use swc_atoms::Atom;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use crate::program::{
    Fault,
    tree::{bare, property, range},
};

const MAX_BYTES: usize = 64 << 20;
/// Renaming takes time in the square of this.
const MAX_DECLARATIONS: usize = 10_000;

pub(super) fn check(module: &Module, source_bytes: usize) -> Result<(), Fault> {
    let mut found = Definitions::default();
    module.visit_with(&mut found);
    let Definitions { mut by_name, mut wanted, first_enum, declarations, longest_name } = found;
    if declarations > MAX_DECLARATIONS {
        let message =
            format!("with enums, namespaces or class modifiers, at most {MAX_DECLARATIONS} names can be declared");
        return Err(Fault::limit(message, 0));
    }
    // The name is written out at each use of a member.
    if longest_name.len().saturating_mul(source_bytes / 8) > MAX_BYTES {
        return Err(Fault::limit("the name of an enum or namespace is too long", longest_name.start));
    }
    // Enums are evaluated, and `B = A + A, C = B + B, …` doubles a string at each member. A value is made of the
    // definitions that it reaches, each repeated at most the product of their references.
    let (mut bytes, mut repeats, mut has_text) = (0usize, wanted.len(), false);
    while let Some(name) = wanted.pop() {
        for definition in by_name.remove(&name).unwrap_or_default() {
            bytes += definition.bytes;
            repeats = repeats.saturating_mul(definition.joined.max(1));
            has_text |= definition.has_text;
            wanted.extend(definition.references);
        }
    }
    if has_text && bytes.saturating_mul(repeats) > MAX_BYTES {
        return Err(Fault::limit("an enum joins too many strings", first_enum.unwrap_or_default()));
    }
    Ok(())
}

/// Variables and enum members, whatever their scope.
#[derive(Default)]
struct Definitions {
    by_name: FxHashMap<Atom, Vec<Definition>>,
    /// What the members of enums refer to.
    wanted: Vec<Atom>,
    first_enum: Option<usize>,
    declarations: usize,
    /// Of an enum or a namespace.
    longest_name: Range<usize>,
}

#[derive(Default)]
struct Definition {
    references: Vec<Atom>,
    /// How many of the references may be joined as strings.
    joined: usize,
    has_text: bool,
    bytes: usize,
}

impl Definition {
    fn of(value: &Expr) -> Self {
        let mut definition = Self { bytes: range(value).len(), ..Self::default() };
        let mut pending = vec![(value, true)];
        while let Some((expr, is_joined)) = pending.pop() {
            let reference = match bare(expr) {
                Expr::Ident(name) => Some(&*name.sym),
                Expr::Member(member) => property(member),
                Expr::OptChain(chain) => chain.base.as_member().and_then(property),
                other => {
                    definition.has_text |= matches!(other, Expr::Lit(Lit::Str(_)) | Expr::Tpl(_));
                    match other {
                        Expr::Tpl(it) => pending.extend(it.exprs.iter().map(|part| (&**part, is_joined))),
                        Expr::Unary(it) => pending.push((&it.arg, false)),
                        Expr::Bin(it) => {
                            pending.extend(
                                [&*it.left, &*it.right].map(|side| (side, is_joined && it.op == BinaryOp::Add)),
                            );
                        }
                        _ => {}
                    }
                    None
                }
            };
            definition.joined += usize::from(is_joined && reference.is_some());
            definition.references.extend(reference.map(Atom::from));
        }
        definition
    }
}

impl Definitions {
    fn note_name(&mut self, name: Range<usize>) {
        self.longest_name = std::cmp::max_by_key(self.longest_name.clone(), name, Range::len);
    }
}

impl Visit for Definitions {
    fn visit_decl(&mut self, decl: &Decl) {
        self.declarations += usize::from(!decl.is_var());
        match decl {
            Decl::TsEnum(it) => self.note_name(range(&it.id)),
            Decl::TsModule(it) => self.note_name(range(&it.id)),
            _ => {}
        }
        decl.visit_children_with(self);
    }

    fn visit_ts_namespace_decl(&mut self, inner: &TsNamespaceDecl) {
        self.note_name(range(&inner.id));
        inner.visit_children_with(self);
    }

    fn visit_binding_ident(&mut self, _: &BindingIdent) {
        self.declarations += 1;
    }

    fn visit_simple_assign_target(&mut self, target: &SimpleAssignTarget) {
        if !target.is_ident() {
            target.visit_children_with(self);
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        self.declarations += usize::from(expr.is_fn_expr() || expr.is_class());
        expr.visit_children_with(self);
    }

    fn visit_decorator(&mut self, decorator: &Decorator) {
        self.declarations += 1;
        decorator.visit_children_with(self);
    }

    fn visit_class_member(&mut self, member: &ClassMember) {
        self.declarations += 1;
        member.visit_children_with(self);
    }

    fn visit_var_declarator(&mut self, variable: &VarDeclarator) {
        if let (Some(name), Some(value)) = (variable.name.as_ident(), &variable.init) {
            self.by_name.entry(name.sym.clone()).or_default().push(Definition::of(value));
        }
        variable.visit_children_with(self);
    }

    fn visit_ts_enum_member(&mut self, member: &TsEnumMember) {
        self.first_enum.get_or_insert(range(member).start);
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
