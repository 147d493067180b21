//! Turns a source, which is written as a module, into the body of an async function.
//!
//! The variable `$ptc` is the object that `js/prelude/script.js` and `js/prelude/modules.js` describe.

pub(super) mod entry;
pub(super) mod imports;
pub(super) mod resolve;
pub(super) mod result;

use serde_json::json;
use swc_ecma_ast::Ident;

use self::{
    entry::Entry,
    imports::{DEFAULT, Links},
};
use super::{edit::Edits, parse::Parsed, tree::range};

/// The text to put before and after the source. A program has an `entry`, and a module has none.
pub(super) fn function(parsed: &Parsed, entry: Option<&Entry>, links: &Links, edits: &mut Edits) -> (String, String) {
    let ending = entry.map(|entry| ending(parsed, entry, edits)).unwrap_or_default();
    // QuickJS reports some errors at the token after their cause, so add a last token that maps to the source's end.
    edits.wrap(parsed.range.clone(), "", "\n;");
    let head = format!("async function($ptc,{DEFAULT}){{'use strict';{}", links.declarations);
    // The source starts on a line of its own, because QuickJS counts the columns of the first line differently.
    if entry.is_some() && links.needed.is_empty() {
        return (format!("({head}\n"), format!("{ending}}})"));
    }
    // Imported variables are getters on the object of a `with`, so the importer sees later changes to their values.
    let exports = links.exports.iter().filter(|_| entry.is_none());
    let getters: String = exports.map(|(name, variable)| format!("[{},()=>{variable}],", json!(name))).collect();
    let link = format!("await $ptc$link([{getters}],{});", json!(links.requests));
    (format!("(function($ptc$scope,$ptc$link){{with($ptc$scope)return {head}{link}\n"), format!("{ending}}}}})"))
}

/// Records the edits that give a program its result, and gives the code to run after its top level.
fn ending(parsed: &Parsed, entry: &Entry, edits: &mut Edits) -> String {
    for promise in result::unawaited_tasks(parsed) {
        edits.wrap(range(promise), " $ptc.mustFinish(", ")");
    }
    let call = |name: &str, function: Option<_>| {
        let arguments = if function.is_some_and(entry::takes_tools) { "$ptc.require('tools')" } else { "" };
        format!("return typeof {name}=='function'?{name}({arguments}):{name}")
    };
    match *entry {
        Entry::Named(name, function) => call(&name.sym, function),
        Entry::Item(item, function) => {
            if item.is_stmt() {
                edits.wrap(range(item), format!(";{DEFAULT}="), "");
            }
            call(DEFAULT, function)
        }
        Entry::None => {
            result::keep_last_value(parsed, edits);
            let note = |name: &Ident| format!("$ptc.note='`{}` is defined but never called.'", name.sym);
            entry::never_called(parsed).map(note).unwrap_or_default()
        }
    }
}
