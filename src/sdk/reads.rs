//! Picks the tools whose signatures [`Presentation::Reads`](super::options::Presentation::Reads) shows.
//!
//! The choice affects only the text. Scheduling never relies on a tool's name.

use rustc_hash::FxHashSet;

use super::prose::words;
use crate::{
    text::stem,
    tool::{Access, Catalog, Tool},
};

const READING_VERBS: &str = "browse check count describe diff fetch find get grep info inspect list log lookup open query read retrieve \
     search show stat status view";
/// Verbs that mark a write, so that `create_search_index` does not count as a read because of `search`.
const WRITING_VERBS: &str = "add append apply cancel clear close copy create delete drop edit execute insert mark merge move patch post put \
     remove rename reset run save send set update upload write";

/// For each tool of the catalog, whether to show it as a read.
pub(super) fn reads(catalog: &Catalog) -> Vec<bool> {
    let has_hint = |tool: &Tool| tool.spec().annotations.as_ref().is_some_and(|it| it["readOnlyHint"].is_boolean());
    let hinted: FxHashSet<_> = catalog.tools().iter().filter(|it| has_hint(it)).map(|it| &it.spec().toolset).collect();
    let is_read = |tool: &Tool| match tool.fixed_access() {
        // `None` is a tool that reads or writes depending on its arguments.
        Some(Access::ReadOnly) | None => true,
        Some(_) => !hinted.contains(&tool.spec().toolset) && is_named_as_a_read(tool.name()),
    };
    catalog.tools().iter().map(|tool| is_read(tool)).collect()
}

/// Whether the first verb in `name`, after its server's prefix, is one of reading.
fn is_named_as_a_read(name: &str) -> bool {
    let is_in = |verbs: &str, word: &str| verbs.split(' ').any(|verb| verb.eq_ignore_ascii_case(word));
    let mut words = words(stem(name));
    words
        .find(|word| is_in(READING_VERBS, word) || is_in(WRITING_VERBS, word))
        .is_some_and(|it| is_in(READING_VERBS, it))
}
