//! Translates one source, a program's or a module's, into JavaScript.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{
    corrections,
    edit::{Edits, SourceMap, Undo},
    fault::{Fault, Refusal},
    parse::Parsed,
    preflight::{self, CallSite},
    source, strip,
    wrap::{self, imports::Links, resolve::Resolver},
};

#[derive(Debug)]
pub(super) struct Unit {
    pub source: String,
    /// An expression whose value is a function.
    pub code: String,
    /// Leads from offsets in `code` to offsets in `source`.
    pub map: SourceMap,
    /// How to undo each correction, in the order of their places in `code`.
    pub undos: Vec<Undo>,
    pub links: Links,
    /// `None` if this source might change what `tools` means, so that no call can be checked in advance.
    pub call_sites: Option<Vec<CallSite>>,
    pub long_integers: Vec<String>,
}

impl Unit {
    pub(super) fn new(source: &str, max_depth: usize, resolver: Resolver) -> Result<Self, Refusal> {
        let source = source::with_plain_line_ends(source);
        let translate = |parsed: &Parsed, mut edits: Edits, earlier: SourceMap| {
            let entry = resolver.importer.is_none().then(|| wrap::entry::find(parsed));
            let links = wrap::imports::replace(parsed, resolver, &mut edits)?;
            let (head, tail) = wrap::function(parsed, entry.as_ref(), &links, &mut edits);
            edits.correcting(|edits| corrections::apply(parsed, edits));
            let sites = preflight::find(parsed, entry.as_ref());
            let call_sites = sites.map(|sites| preflight::locate(sites, &earlier, &source));
            let (code, map, undos) = edits.apply(&head, parsed.text, parsed.range.clone(), &tail);
            let (map, long_integers) = (map.after(earlier), parsed.survey.long_integers.clone());
            Ok(Self { source: source.clone(), code, map, undos, links, call_sites, long_integers })
        };
        with_swc(|| strip::with_javascript(Parsed::fenced(&source, max_depth)?, max_depth, translate))
            .unwrap_or_else(|| Err(Fault::syntax("the program could not be parsed", None)))
            .map_err(|fault| fault.into_refusal(&source))
    }
}

/// Runs `work`, or gives `None` if SWC panics in it. Then frees the names that SWC interned on this thread.
pub(super) fn with_swc<T>(work: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    swc_atoms::hstr::global_atom_store_gc();
    result
}
