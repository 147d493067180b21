//! Compiles TypeScript that has a meaning at run time, such as enums, namespaces and decorators, with SWC.

use rustc_hash::{FxHashMap, FxHashSet};
use swc_atoms::Atom;
use swc_common::errors::{HANDLER, Handler};
use swc_common::sync::Lrc;
use swc_common::{BytePos, GLOBALS, Globals, LineCol, Mark, SyntaxContext};
use swc_ecma_ast::{Decl, Id, Ident, Program, TsEnumDecl};
use swc_ecma_codegen::Emitter;
use swc_ecma_codegen::text_writer::JsWriter;
use swc_ecma_transforms_base::fixer::fixer;
use swc_ecma_transforms_base::helpers::{HELPERS, Helpers, inject_helpers};
use swc_ecma_transforms_base::rename::rename_with_config;
use swc_ecma_transforms_base::{hygiene, resolver};
use swc_ecma_transforms_proposal::decorator_2023_11::decorator_2023_11;
use swc_ecma_transforms_typescript::{Config, typescript};
use swc_ecma_visit::{Visit, VisitMut, VisitMutWith, VisitWith};

use super::enums;
use crate::program::{
    edit::{Origin, Segment, SourceMap},
    fault::Fault,
    parse::Parsed,
    tree::offset,
};

pub(super) fn to_javascript(parsed: Parsed) -> Result<(String, SourceMap), Fault> {
    enums::check_size(&parsed.module, parsed.range.len())?;
    let mut program = Program::Module(parsed.module);
    let mut code = Vec::new();
    let mut marks = Vec::new();
    let handler = Handler::with_emitter_writer(Box::new(std::io::sink()), None);
    let written = GLOBALS.set(&Globals::new(), || {
        let (unresolved, top_level) = (Mark::new(), Mark::new());
        let config = Config {
            native_class_properties: true,
            no_empty_export: true,
            ts_enum_is_mutable: true,
            ..Config::default()
        };
        program.visit_mut_with(&mut Reset);
        program.mutate(resolver(unresolved, top_level, true));
        let original = Names::of(&program);
        HANDLER.set(&handler, || program.mutate(typescript(config, unresolved, top_level)));
        HELPERS.set(&Helpers::new(false), || {
            HANDLER.set(&handler, || program.mutate(decorator_2023_11()));
            program.mutate(inject_helpers(unresolved));
        });
        avoid_clashes(&mut program, &original);
        program.mutate(fixer(None));
        let files = Lrc::new(swc_common::SourceMap::default());
        let mut writer = JsWriter::new(files.clone(), "\n", &mut code, Some(&mut marks));
        // Write no indentation, whose total size would grow with the square of the nesting depth.
        writer.set_indent_str("");
        Emitter { cfg: Default::default(), cm: files, comments: None, wr: writer }.emit_program(&program)
    });
    let text = written.ok().and_then(|()| String::from_utf8(code).ok()).filter(|_| !handler.has_errors());
    let text = text.ok_or_else(|| Fault::syntax("the TypeScript could not be compiled", None))?;
    let map = SourceMap(vec![segments(&text, &marks, parsed.text.len())]);
    Ok((text, map))
}

/// Renames what could clash with the program's variables: SWC's temporaries, which start with `_`, and an enum or a
/// namespace whose name is also that of another variable. SWC's own `hygiene` pass would rename any of the program's
/// variables, and so change the `name` of its functions.
fn avoid_clashes(program: &mut Program, original: &Names) {
    let mut variables_named = FxHashMap::<&Atom, usize>::default();
    original.all.iter().for_each(|id| *variables_named.entry(&id.0).or_default() += 1);
    let hidden: FxHashSet<_> =
        original.objects.iter().map(|id| &id.0).filter(|name| variables_named[name] > 1).collect();
    let clashes = |id: &Id| match original.all.contains(id) {
        true => original.objects.contains(id) && hidden.contains(&id.0),
        false => id.0.starts_with('_') || hidden.contains(&id.0),
    };
    let with_new_name = |id: Id| (id.clone(), Atom::from(format!("{}$ptc{}", id.0, id.1.as_u32())));
    let renames: FxHashMap<_, _> = Names::of(program).all.into_iter().filter(clashes).map(with_new_name).collect();
    program.mutate(rename_with_config(&renames, hygiene::Config { keep_class_names: true, ..Default::default() }));
}

#[derive(Default)]
struct Names {
    all: FxHashSet<Id>,
    /// The enums and namespaces.
    objects: FxHashSet<Id>,
}

impl Names {
    fn of(program: &Program) -> Self {
        let mut names = Self::default();
        program.visit_with(&mut names);
        names
    }
}

impl Visit for Names {
    fn visit_ident(&mut self, name: &Ident) {
        self.all.insert(name.to_id());
    }

    fn visit_decl(&mut self, decl: &Decl) {
        let name = decl.as_ts_enum().map(|it| &it.id).or_else(|| decl.as_ts_module()?.id.as_ident());
        self.objects.extend(name.map(Ident::to_id));
        decl.visit_children_with(self);
    }
}

/// Turns the ascending lines and UTF-16 columns of `marks` into offsets in `text`.
fn segments(text: &str, marks: &[(BytePos, LineCol)], source_length: usize) -> Vec<Segment> {
    let mut rest = text.chars();
    let (mut line, mut column) = (0, 0);
    let marks = marks.iter().filter(|(origin, _)| !origin.is_dummy() && offset(*origin) <= source_length);
    marks
        .map(|&(origin, target)| {
            while (line, column) < (target.line, target.col)
                && let Some(c) = rest.next()
            {
                (line, column) = if c == '\n' { (line + 1, 0) } else { (line, column + c.len_utf16() as u32) };
            }
            Segment { start: text.len() - rest.as_str().len(), origin: Origin::Replaces(offset(origin)) }
        })
        .collect()
}

struct Reset;

impl VisitMut for Reset {
    /// Makes a `const enum` a plain one, so that SWC does not copy a long value to each use.
    fn visit_mut_ts_enum_decl(&mut self, decl: &mut TsEnumDecl) {
        decl.is_const = false;
        decl.visit_mut_children_with(self);
    }

    /// Removes the marks of an earlier run of the resolver, which are valid only in that run.
    fn visit_mut_syntax_context(&mut self, context: &mut SyntaxContext) {
        *context = SyntaxContext::empty();
    }
}
