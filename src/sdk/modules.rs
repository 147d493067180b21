//! What the SDK and `tool_help` say about the host's modules.

use super::prose::{comment, first_sentence, literal, words};
use crate::{
    modules::{Module, Modules},
    text::clip,
};

const HEADING: &str = "Modules to import by name; tool_help({names:[module]}) gives their signatures:";
/// The room for one module's exports in the list.
const EXPORTS_BYTES: usize = 400;
/// The most modules that a search gives.
const MAX_FOUND: usize = 3;

/// A line for each module, with its exports and its first sentence. If that exceeds `max_bytes`, only the names.
pub(super) fn list(modules: &Modules, max_bytes: usize) -> String {
    if modules.all().is_empty() {
        return String::new();
    }
    let line = |module: &Module| {
        let stars = module.outline.star_exports.iter().map(|from| format!("all of {}", quoted(from)));
        let exports = module.outline.exports.iter().cloned().chain(stars).collect::<Vec<_>>().join(", ");
        let sentence = first_sentence(&prose(&module.outline.comment));
        format!("\n{} {{{}}} {sentence}", quoted(module.name()), clip(&exports, EXPORTS_BYTES)).trim_end().to_owned()
    };
    let lines = HEADING.to_owned() + &modules.all().iter().map(line).collect::<String>();
    if comment(&lines).len() <= max_bytes {
        return lines;
    }
    format!("{HEADING} {}", clip(&modules.names().collect::<Vec<_>>().join(" "), max_bytes))
}

/// Whether `name` is that of `module` or of one of its exports.
pub(super) fn is_named(module: &Module, name: &str) -> bool {
    module.name() == name || module.outline.exports.iter().any(|export| export == name)
}

/// The modules that a lookup asks for, by `names` or by a search.
pub(super) fn select<'a>(modules: &'a Modules, names: &[String], query: Option<&str>) -> Vec<&'a Module> {
    let is_asked_for = |module: &&Module| names.iter().any(|name| is_named(module, name));
    let found = search(modules, query.unwrap_or_default()).into_iter().filter(|module| !is_asked_for(module));
    modules.all().iter().filter(is_asked_for).chain(found).collect()
}

/// The modules that mention at least half of the words of `query`, best first.
fn search<'a>(modules: &'a Modules, query: &str) -> Vec<&'a Module> {
    let wanted: Vec<_> = words(query).filter(|word| word.len() > 2).map(str::to_lowercase).collect();
    let with_score = |module: &'a Module| {
        let text = [module.name(), &module.outline.comment, &module.outline.declarations].join(" ").to_lowercase();
        (wanted.iter().filter(|word| text.contains(*word)).count(), module)
    };
    let mut found: Vec<_> =
        modules.all().iter().map(with_score).filter(|it| it.0 > 0 && 2 * it.0 >= wanted.len()).collect();
    found.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
    found.into_iter().take(MAX_FOUND).map(|(_, module)| module).collect()
}

/// The module's comment and declarations, within `max_bytes`.
pub(super) fn describe(module: &Module, max_bytes: usize) -> String {
    let heading = format!("Module {}. {}", quoted(module.name()), clip(&prose(&module.outline.comment), max_bytes / 4));
    clip(format!("{}\n{}", heading.trim_end(), module.outline.declarations).trim_end(), max_bytes).into_owned()
}

fn quoted(name: &str) -> String {
    literal(&name.into())
}

/// The text of a comment, without its slashes and stars.
fn prose(comment: &str) -> String {
    let lines = comment.lines().map(|line| line.trim().trim_end_matches("*/").trim_start_matches(['/', '*']).trim());
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}
