//! The script that the engine runs: a program, and the modules that it imports.

use std::fmt::Write;

use serde_json::json;

use super::{
    explain::{self, Explanation},
    fault::Refusal,
    hint,
    preflight::CallSite,
    source::{self, cite},
    unit::{Unit, with_swc},
    wrap::resolve::{ModuleSource, Resolver, module_name},
};
use crate::failure::Position;

/// The most stack frames in modules that an error's message lists.
const MAX_MODULE_FRAMES: usize = 4;

/// A source that is ready to run.
#[derive(Debug)]
pub(crate) struct Program {
    code: String,
    /// The modules, and then the program itself.
    parts: Vec<Part>,
    max_depth: usize,
    call_sites: Vec<CallSite>,
    long_integers: Vec<String>,
}

#[derive(Debug)]
struct Part {
    /// The offset of the unit's code in the script.
    start: usize,
    /// `None` for the program.
    file: Option<String>,
    unit: Unit,
}

/// A position in the program or in one of its modules.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Location {
    part: usize,
    pub position: Position,
}

/// Turns `source`, and those of `modules` that it imports, into a script. Needs a stack of
/// [`STACK_BYTES`](super::STACK_BYTES).
pub(crate) fn prepare(source: &str, modules: &[ModuleSource], max_depth: usize) -> Result<Program, Refusal> {
    let mut main = Unit::new(source, max_depth, Resolver { modules, importer: None })?;
    let (mut needed, mut is_included) = (main.links.needed.clone(), vec![false; modules.len()]);
    let (mut code, mut parts) = (String::new(), Vec::new());
    while let Some(index) = needed.pop() {
        if std::mem::replace(&mut is_included[index], true) {
            continue;
        }
        let ModuleSource { file, source } = modules[index];
        let unit = Unit::new(source, max_depth, Resolver { modules, importer: Some(index) })
            .map_err(|refusal| refusal.in_module(file, source))?;
        needed.extend(&unit.links.needed);
        let opening = if parts.is_empty() { "($ptc=>$ptc.runWithModules([" } else { "" };
        _ = write!(code, "{opening}[{},{},", json!(module_name(file)), json!(file));
        let start = code.len();
        _ = write!(code, "{}],", unit.code);
        parts.push(Part { start, file: Some(file.to_owned()), unit });
    }
    let may_check = parts.iter().all(|part| part.unit.call_sites.is_some());
    let call_sites = main.call_sites.take().filter(|_| may_check).unwrap_or_default();
    let (before, after) = if parts.is_empty() { ("", "") } else { ("],", "))") };
    let start = code.len() + before.len();
    code.extend([before, &std::mem::take(&mut main.code), after]);
    parts.push(Part { start, file: None, unit: main });
    let long_integers = parts.iter().flat_map(|part| part.unit.long_integers.clone()).collect();
    Ok(Program { code, parts, max_depth, call_sites, long_integers })
}

impl Program {
    /// A script whose value is a function that returns a promise. The engine calls it once, with the object that
    /// `js/prelude/script.js` describes. The script uses `with`, so it must not be evaluated in strict mode.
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

    /// Whether any code was rewritten to correct the engine.
    pub(crate) fn is_corrected(&self) -> bool {
        self.parts.iter().any(|part| !part.unit.undos.is_empty())
    }

    /// `piece` without its engine corrections, if it is a part of [`code`](Self::code) that has any.
    pub(crate) fn uncorrected(&self, piece: &str) -> Option<String> {
        let found = piece.contains("$ptc").then(|| self.code.find(piece))??;
        let Part { start, unit, .. } = self.parts.iter().rfind(|part| part.start <= found)?;
        let (mut done, end) = (found - start, found - start + piece.len());
        let (code, mut plain) = (&self.code[*start..], String::new());
        for (range, text) in &unit.undos {
            if range.start >= done && range.end <= end {
                plain.extend([&code[done..range.start], text]);
                done = range.end;
            }
        }
        Some(plain + &code[done..end])
    }

    /// Where a line and byte column of [`code`](Self::code) came from. Generated code has no location.
    pub(crate) fn locate(&self, line: u32, column: u32) -> Option<Location> {
        let offset = source::line_range(&self.code, line)?.start + column.saturating_sub(1) as usize;
        let part = self.parts.iter().rposition(|part| part.start <= offset)?;
        let Part { start, unit, .. } = &self.parts[part];
        Some(Location { part, position: Position::of(&unit.source, unit.map.origin(offset - start)?) })
    }

    /// The file of the module that `location` is in, or `None` for the program.
    pub(crate) fn file(&self, location: Location) -> Option<&str> {
        self.parts[location.part].file.as_deref()
    }

    /// Improves the engine's message for an uncaught error, whose `stack` is innermost first. Frames in modules are
    /// added to the message as lines, and the positions of the program's own frames are returned.
    pub(crate) fn explain(&self, name: &str, message: &str, mut stack: Vec<Location>) -> (Explanation, Vec<Position>) {
        let explain_in = |part: usize, at| {
            let explained =
                with_swc(|| explain::error(&self.parts[part].unit.source, self.max_depth, name, message, at));
            (part, explained.unwrap_or_else(|| Explanation::plain(message, at)))
        };
        let (part, mut explanation) = match stack.first() {
            Some(first) => explain_in(first.part, Some(first.position)),
            None if self.parts.len() == 1 => explain_in(0, None),
            // Without a stack, the program and each module are searched. A position is used only if just one gives any.
            None => {
                let mut placed =
                    (0..self.parts.len()).map(|it| explain_in(it, None)).filter(|it| it.1.position.is_some());
                placed.next().filter(|_| placed.next().is_none()).unwrap_or((0, Explanation::plain(message, None)))
            }
        };
        if self.parts[part].file.is_some() && explanation.hint.as_deref() == Some(hint::NO_COMMONJS) {
            explanation.hint = Some(hint::USE_EXPORT.to_owned());
        }
        if let Some(position) = explanation.position {
            stack.splice(..stack.len().min(1), [Location { part, position }]);
        }
        stack.dedup_by_key(|it| (it.part, it.position.line));
        let in_modules = stack.iter().filter_map(|&it| Some((self.file(it)?, it)));
        for (file, Location { part, position }) in in_modules.take(MAX_MODULE_FRAMES) {
            _ = write!(explanation.message, "\n  at {}", cite(file, &self.parts[part].unit.source, position));
        }
        (explanation, stack.into_iter().filter(|&it| self.file(it).is_none()).map(|it| it.position).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_code_that_is_affected_is_corrected() {
        for (source, is_corrected) in [
            ("for (let i = 0; i < 3; i++) { kept.push(() => i); continue }", true),
            ("for (let i = 0; i < 3; i++) { if (i) continue }", false),
            ("for (const n of [1]) { const row = n; kept.push(() => row); continue }", false),
            ("for (const n of [1]) try { const row = n; kept.push(row, () => n) } catch {}", false),
            ("try { for (const n of [1]) { const row = n; kept.push(() => row) } } catch {}", false),
            ("for (const n of [1]) try { const row = n; kept.push(() => row) } finally {}", false),
        ] {
            assert_eq!(super::prepare(source, &[], 100).unwrap().is_corrected(), is_corrected, "{source}");
        }
    }
}
