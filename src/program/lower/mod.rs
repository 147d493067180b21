//! Compiles TypeScript that has a meaning at run time, such as enums, namespaces and decorators, with SWC.

mod growth;

use swc_common::errors::{HANDLER, Handler};
use swc_common::sync::Lrc;
use swc_common::{BytePos, GLOBALS, Globals, LineCol, Mark, SourceMap, SyntaxContext};
use swc_ecma_ast::{Program, TsEnumDecl};
use swc_ecma_codegen::Emitter;
use swc_ecma_codegen::text_writer::JsWriter;
use swc_ecma_transforms_base::fixer::fixer;
use swc_ecma_transforms_base::helpers::{HELPERS, Helpers, inject_helpers};
use swc_ecma_transforms_base::hygiene::{self, hygiene_with_config};
use swc_ecma_transforms_base::resolver;
use swc_ecma_transforms_proposal::decorator_2023_11::decorator_2023_11;
use swc_ecma_transforms_typescript::{Config, typescript};
use swc_ecma_visit::{VisitMut, VisitMutWith};

use super::Fault;
use super::edit::{Mapped, Origin, Part};
use super::parse::Parsed;
use super::tree::offset;

pub(super) fn to_javascript(parsed: Parsed) -> Result<Mapped, Fault> {
    growth::check(&parsed.module, parsed.range.len())?;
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
        HANDLER.set(&handler, || program.mutate(typescript(config, unresolved, top_level)));
        HELPERS.set(&Helpers::new(false), || {
            HANDLER.set(&handler, || program.mutate(decorator_2023_11()));
            program.mutate(inject_helpers(unresolved));
        });
        program.mutate(hygiene_with_config(hygiene::Config { keep_class_names: true, ..Default::default() }));
        program.mutate(fixer(None));
        let files = Lrc::new(SourceMap::default());
        let mut writer = JsWriter::new(files.clone(), "\n", &mut code, Some(&mut marks));
        // Indentation would grow with the square of the nesting.
        writer.set_indent_str("");
        Emitter { cfg: Default::default(), cm: files, comments: None, wr: writer }.emit_program(&program)
    });
    let text = written.ok().and_then(|()| String::from_utf8(code).ok()).filter(|_| !handler.has_errors());
    let text = text.ok_or_else(|| Fault::syntax("the TypeScript could not be compiled", None))?;
    Ok(Mapped { parts: parts(&text, &marks, parsed.text.len()), text })
}

/// Turns the ascending lines and UTF-16 columns of `marks` into offsets in `text`.
fn parts(text: &str, marks: &[(BytePos, LineCol)], source_length: usize) -> Vec<Part> {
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
            Part { start: text.len() - rest.as_str().len(), origin: Origin::Replaces(offset(origin)) }
        })
        .collect()
}

struct Reset;

impl VisitMut for Reset {
    /// As a plain enum, its values are not copied to each use.
    fn visit_mut_ts_enum_decl(&mut self, decl: &mut TsEnumDecl) {
        decl.is_const = false;
        decl.visit_mut_children_with(self);
    }

    /// Undoes an earlier run of the resolver, whose marks are gone.
    fn visit_mut_syntax_context(&mut self, context: &mut SyntaxContext) {
        *context = SyntaxContext::empty();
    }
}
