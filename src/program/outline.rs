//! What a model is shown of a module: its exported declarations, with their comments and without their bodies.

use rustc_hash::FxHashSet;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::{
    edit::Edits,
    fault::Refusal,
    parse::Parsed,
    tree::{Callable, declaration, declared_names, is_type_only, range},
    unit::{Unit, with_swc},
    wrap::resolve::{ModuleSource, Resolver},
};
use crate::text::clip;

/// An outline cuts a variable's value after this many bytes, because a long value is data rather than a signature.
const VALUE_BYTES: usize = 200;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    /// The comment at the top of the file, if it does not belong to a declaration.
    pub comment: String,
    pub exports: Vec<String>,
    /// The names of the modules in `export * from`.
    pub star_exports: Vec<String>,
    pub declarations: String,
}

/// Checks the syntax and the imports of `modules[index]`, and outlines it. Needs the same stack as a program.
pub(crate) fn outline(modules: &[ModuleSource], index: usize, max_depth: usize) -> Result<Outline, Refusal> {
    let Unit { source, links, .. } =
        Unit::new(modules[index].source, max_depth, Resolver { modules, importer: Some(index) })?;
    let variables = links.exports.iter().map(|(_, variable)| &**variable).collect();
    let read = with_swc(|| Parsed::fenced(&source, max_depth).map(|parsed| read(&parsed, &variables)));
    let (comment, declarations) = read.and_then(Result::ok).unwrap_or_default();
    let again = links.requests.iter().flat_map(|it| &it.exports).map(|(name, _)| name);
    Ok(Outline {
        comment,
        exports: links.exports.iter().map(|(name, _)| name).chain(again).cloned().collect(),
        star_exports: links.requests.iter().filter(|it| it.star).map(|it| it.from.clone()).collect(),
        declarations,
    })
}

/// The file's comment and its declarations. Types are included even if private, because signatures refer to them.
fn read(parsed: &Parsed, exported: &FxHashSet<&str>) -> (String, String) {
    let (mut file_comment, mut shown, mut done) = (None, String::new(), parsed.range.start);
    for item in &parsed.module.body {
        let is_exported = |decl: &Decl| declared_names(decl).iter().any(|name| exported.contains(&**name));
        let is_shown = item.as_module_decl().is_some_and(|it| !it.is_import())
            || declaration(item).is_some_and(|decl| is_type_only(decl) || is_exported(decl));
        let gap = parsed.text[done..range(item).start].replace("\r\n", "\n");
        // A comment belongs to the item unless a blank line separates them, or it is on the previous item's last line.
        let gap = if file_comment.is_some() { gap.split_once('\n').map_or("", |it| it.1) } else { &gap };
        let (earlier, comment) = if is_shown { gap.rsplit_once("\n\n").unwrap_or(("", gap)) } else { (gap, "") };
        file_comment.get_or_insert_with(|| earlier.trim().to_owned());
        if is_shown {
            let mut bodies = Bodies { text: parsed.text, edits: Edits::default() };
            item.visit_with(&mut bodies);
            let (signature, ..) = bodies.edits.apply(comment, parsed.text, range(item), "\n");
            shown.extend(
                signature.lines().map(str::trim_end).filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]),
            );
        }
        done = range(item).end;
    }
    (file_comment.unwrap_or_default(), shown)
}

/// Cuts function bodies, private members and long values.
struct Bodies<'a> {
    text: &'a str,
    edits: Edits,
}

impl Visit for Bodies<'_> {
    fn visit_function_body(&mut self, body: &FunctionBody) {
        self.edits.replace(range(body), "");
    }

    fn visit_arrow_function_body(&mut self, body: &ArrowFunctionBody) {
        self.edits.replace(range(body), "…");
    }

    fn visit_class_member(&mut self, member: &ClassMember) {
        let text = &self.text[range(member)];
        if text.starts_with("private ")
            || member.is_private_prop()
            || member.is_private_method()
            || member.is_static_block()
        {
            self.edits.replace(range(member), "");
        }
        member.visit_children_with(self);
    }

    fn visit_expr(&mut self, value: &Expr) {
        let whole = range(value);
        if whole.len() <= VALUE_BYTES || Callable::of(value).is_some() || value.is_class() || has_methods(value) {
            value.visit_children_with(self);
        } else {
            self.edits.replace(whole.clone(), clip(&self.text[whole], VALUE_BYTES).into_owned());
        }
    }
}

fn has_methods(value: &Expr) -> bool {
    let is_method = |it: &Prop| it.is_method() || it.as_key_value().is_some_and(|it| Callable::of(&it.value).is_some());
    value
        .as_object()
        .is_some_and(|object| object.props.iter().filter_map(PropOrSpread::as_prop).any(|it| is_method(it)))
}
