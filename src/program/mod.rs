//! Turns the source that a model wrote into the JavaScript that runs, and maps positions back.
//!
//! [`parse`] builds the syntax tree. [`strip`], [`wrap`] and [`corrections`] then record edits to the source's own
//! text, and [`preflight`] lists the calls that can be checked in advance. After a failure, [`explain`] improves the
//! engine's message.

mod corrections;
mod edit;
mod explain;
mod fault;
mod flow;
mod hint;
mod parse;
mod preflight;
mod source;
mod strip;
mod tree;
mod wrap;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::{edit::SourceMap, fault::Fault, parse::Parsed, preflight::Site};
pub(crate) use self::{
    explain::Explanation,
    fault::{Refusal, RefusalKind},
    preflight::CallSite,
    source::excerpt,
};
use crate::failure::Position;

/// A source that is ready to run.
#[derive(Debug)]
pub(crate) struct Program {
    source: String,
    code: String,
    /// Leads from offsets in `code` to offsets in `source`.
    map: SourceMap,
    max_depth: usize,
    call_sites: Vec<CallSite>,
    long_integers: Vec<String>,
}

/// Parses `source` and turns it into a script. Needs a stack of 256 MiB, of which ordinary programs touch little.
pub(crate) fn prepare(source: &str, max_depth: usize) -> Result<Program, Refusal> {
    let source = source::with_plain_line_ends(source);
    let (code, map, sites, long_integers) = with_swc(|| translate(&source, max_depth))
        .unwrap_or_else(|| Err(Fault::syntax("the program could not be parsed", None)))
        .map_err(|fault| fault.into_refusal(&source))?;
    Ok(Program { call_sites: preflight::locate(sites, &source), source, code, map, max_depth, long_integers })
}

fn translate(source: &str, max_depth: usize) -> Result<(String, SourceMap, Vec<Site>, Vec<String>), Fault> {
    strip::with_javascript(Parsed::fenced(source, max_depth)?, max_depth, |parsed, mut edits, earlier| {
        let entry = wrap::entry::find(parsed);
        let (head, tail) = wrap::program(parsed, &entry, &mut edits)?;
        corrections::apply(parsed, &mut edits);
        let mut sites = preflight::find(parsed, &entry);
        sites.retain_mut(|site| earlier.origin(site.offset).map(|offset| site.offset = offset).is_some());
        let (code, map) = edits.apply(&head, parsed.text, parsed.range.clone(), &tail);
        Ok((code, map.after(earlier), sites, parsed.survey.long_integers.clone()))
    })
}

/// Runs `work`, or gives `None` if SWC panics in it. Then frees the names that SWC interned on this thread.
fn with_swc<T>(work: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    swc_atoms::hstr::global_atom_store_gc();
    result
}

impl Program {
    /// A script whose value is an async function. The engine calls it once, with the object that
    /// `js/prelude/script.js` describes.
    pub(crate) fn code(&self) -> &str {
        &self.code
    }

    /// The tool calls that the run cannot succeed without, in source order.
    pub(crate) fn call_sites(&self) -> &[CallSite] {
        &self.call_sites
    }

    /// The number literals of 2^53 or more, in decimal. JavaScript may have to round them.
    pub(crate) fn long_integers(&self) -> &[String] {
        &self.long_integers
    }

    /// The source position of a line and byte column of [`code`](Self::code). Code that we added has none.
    pub(crate) fn locate(&self, line: u32, column: u32) -> Option<Position> {
        let offset = source::line_range(&self.code, line)?.start + column.saturating_sub(1) as usize;
        Some(Position::of(&self.source, self.map.origin(offset)?))
    }

    /// Improves the engine's message and position for an uncaught error.
    pub(crate) fn explain(&self, name: &str, message: &str, at: Option<Position>) -> Explanation {
        with_swc(|| explain::error(&self.source, self.max_depth, name, message, at))
            .unwrap_or_else(|| Explanation::plain(message, at))
    }
}
