//! From the source that a model wrote to the JavaScript that runs, and back.
//!
//! The source is parsed once, and the script is the source's own text with a few edits. Only TypeScript that cannot
//! simply be cut out takes a detour through `lower`.

mod counters;
mod edit;
mod entry;
mod erase;
mod explain;
mod hint;
mod lower;
mod module;
mod parse;
mod rewrite;
mod sites;
mod source;
mod started;
mod tree;

use std::panic::{UnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use self::edit::{Edits, Mapped};
pub(crate) use self::explain::Explanation;
use self::parse::Parsed;
pub(crate) use self::source::{Position, excerpt};
use crate::literal::Literal;

/// Why a source cannot run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
    pub position: Option<Position>,
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RefusalKind {
    Syntax,
    Limit,
}

/// A call that certainly runs, and whose failure certainly fails the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallSite {
    pub tool: String,
    pub arguments: Literal,
    pub position: Position,
}

/// A source made ready to run.
#[derive(Debug)]
pub(crate) struct Program {
    source: String,
    max_depth: usize,
    /// The JavaScript between the source and the script, if there was any.
    lowered: Option<Mapped>,
    script: Mapped,
    call_sites: Vec<CallSite>,
}

/// Parses `source` and turns it into a script. Needs a stack of 256 MiB, of which ordinary programs touch little.
pub(crate) fn prepare(source: &str, max_depth: usize) -> Result<Program, Refusal> {
    with_swc(|| Program::new(source, max_depth))
        .unwrap_or_else(|| Err(Fault::syntax("the program could not be parsed", None)))
        .map_err(|fault| fault.into_refusal(source))
}

/// Runs `work` so that a panic in SWC does not cost the worker, and its thread's interner keeps nothing.
fn with_swc<T>(work: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    let result = catch_unwind(work).ok();
    swc_atoms::hstr::global_atom_store_gc();
    result
}

impl Program {
    fn new(source: &str, max_depth: usize) -> Result<Self, Fault> {
        let source = source::with_plain_line_ends(source);
        let parsed = Parsed::new(&source, source::code_range(&source)?, max_depth)?;
        let (lowered, (script, sites)) = match erase::types(&parsed) {
            Some(edits) => (None, finish(&parsed, edits)?),
            None => {
                let lowered = lower::to_javascript(parsed)?;
                let finished = Parsed::new(&lowered.text, 0..lowered.text.len(), max_depth.saturating_mul(2))
                    .and_then(|parsed| finish(&parsed, Edits::default()))
                    .map_err(|fault| Fault { offset: fault.offset.and_then(|at| lowered.origin(at)), ..fault })?;
                (Some(lowered), finished)
            }
        };
        let mut program = Self { source, max_depth, lowered, script, call_sites: Vec::new() };
        program.call_sites = program.place(sites);
        Ok(program)
    }

    /// A script whose value is one strict async function, to be called once with the host object and awaited.
    pub(crate) fn code(&self) -> &str {
        &self.script.text
    }

    /// In source order.
    pub(crate) fn call_sites(&self) -> &[CallSite] {
        &self.call_sites
    }

    /// Where a line and byte column of `code()` came from, unless they are not the program's own text.
    pub(crate) fn locate(&self, line: u32, column: u32) -> Option<Position> {
        let offset = source::line_range(self.code(), line)?.start + column.saturating_sub(1) as usize;
        Some(Position::of(&self.source, self.source_offset(self.script.origin(offset)?)?))
    }

    /// Improves on the engine's account of an uncaught error.
    pub(crate) fn explain(&self, name: &str, message: &str, at: Option<Position>) -> Explanation {
        with_swc(|| explain::error(&self.source, self.max_depth, name, message, at)).unwrap_or_else(|| Explanation {
            message: message.to_owned(),
            hint: None,
            position: at,
        })
    }

    fn source_offset(&self, offset: usize) -> Option<usize> {
        self.lowered.as_ref().map_or(Some(offset), |lowered| lowered.origin(offset))
    }

    fn place(&self, sites: Vec<sites::Site>) -> Vec<CallSite> {
        let mut sites: Vec<_> =
            sites.into_iter().filter_map(|site| Some((self.source_offset(site.offset)?, site))).collect();
        sites.sort_by_key(|&(offset, _)| offset);
        let mut cursor = source::Cursor::new(&self.source);
        sites
            .into_iter()
            .map(|(offset, site)| CallSite { tool: site.tool, arguments: site.arguments, position: cursor.go(offset) })
            .collect()
    }
}

/// Makes the script from a tree whose types `edits` already remove.
fn finish(parsed: &Parsed, mut edits: Edits) -> Result<(Mapped, Vec<sites::Site>), Fault> {
    let entry = entry::find(parsed);
    let started = started::find(parsed);
    let wrapper = module::wrap(parsed, &entry, &started, &mut edits)?;
    rewrite::calls(parsed, &mut edits);
    counters::unchecked(parsed, &mut edits);
    let script = edits.apply(&wrapper.head, parsed.text, parsed.range.clone(), &wrapper.tail);
    Ok((script, sites::find(parsed, &entry, &started)))
}

/// A refusal whose place is still a byte offset.
#[derive(Debug)]
struct Fault {
    kind: RefusalKind,
    message: String,
    offset: Option<usize>,
    hint: Option<&'static str>,
}

impl Fault {
    fn syntax(message: impl Into<String>, offset: Option<usize>) -> Self {
        Self { kind: RefusalKind::Syntax, message: message.into(), offset, hint: None }
    }

    fn limit(message: impl Into<String>, offset: usize) -> Self {
        Self { kind: RefusalKind::Limit, ..Self::syntax(message, Some(offset)) }
    }

    fn with_hint(self, hint: impl Into<Option<&'static str>>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    fn into_refusal(self, source: &str) -> Refusal {
        Refusal {
            kind: self.kind,
            message: match self.kind {
                RefusalKind::Syntax => format!("SyntaxError: {}", self.message),
                RefusalKind::Limit => self.message,
            },
            position: self.offset.map(|offset| Position::of(&source::with_plain_line_ends(source), offset)),
            hint: self.hint.map(String::from),
        }
    }
}
