//! Turns a program, which is written as a module, into the body of an async function.
//!
//! The function's parameter `$ptc` is the object that `js/prelude/script.js` describes.

pub(super) mod entry;
pub(super) mod imports;
pub(super) mod result;

use self::entry::Entry;
use super::{edit::Edits, fault::Fault, parse::Parsed, tree::range};

/// The variable that holds an unnamed default export or a final unnamed function.
const DEFAULT: &str = "$ptc$default";

/// Records the edits, and gives the text to put before and after the program.
pub(super) fn program(parsed: &Parsed, entry: &Entry, edits: &mut Edits) -> Result<(String, String), Fault> {
    let imports = imports::replace(parsed, DEFAULT, edits)?;
    for promise in result::unawaited_tasks(parsed) {
        edits.wrap(range(promise), " $ptc.mustFinish(", ")");
    }
    let call = |name: &str, function: Option<_>| {
        let arguments = if function.is_some_and(entry::takes_tools) { "$ptc.require('tools')" } else { "" };
        format!("return typeof {name}=='function'?{name}({arguments}):{name}")
    };
    let ending = match *entry {
        Entry::Named(name, function) => call(&name.sym, function),
        Entry::Item(item, function) => {
            if item.is_stmt() {
                edits.wrap(range(item), format!(";{DEFAULT}="), "");
            }
            call(DEFAULT, function)
        }
        Entry::None => {
            result::keep_last_value(parsed, edits);
            let note = |name: &swc_ecma_ast::Ident| format!("$ptc.note='`{}` is defined but never called.'", name.sym);
            entry::never_called(parsed).map(note).unwrap_or_default()
        }
    };
    // The program starts on a line of its own, because QuickJS counts the columns of the first line differently.
    Ok((format!("(async function($ptc,{DEFAULT}){{'use strict';{imports}\n"), format!("\n;{ending}}})")))
}
