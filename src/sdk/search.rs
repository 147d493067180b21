//! Ranked search over names, descriptions and parameters (BM25, with a weight for each field).

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::prose::words;
use crate::{
    text::clip,
    tool::{Catalog, ToolSpec},
};

const NAME_WEIGHT: f32 = 4.0;
const DESCRIPTION_WEIGHT: f32 = 1.5;
const PARAMETER_WEIGHT: f32 = 0.6;
const PARAMETER_TEXT_WEIGHT: f32 = 0.25;
/// How quickly further occurrences of a term stop counting: BM25's `k1`.
const SATURATION: f32 = 1.5;
/// A field with more terms than this counts for less with each.
const SHORT_FIELD_TERMS: f32 = 30.0;
/// What a word is worth that only starts with the word that was asked for.
const PREFIX_WEIGHT: f32 = 0.4;
/// Matches that score below this share of the best are noise.
const MIN_SHARE_OF_BEST: f32 = 0.3;
const MAX_QUERY_BYTES: usize = 1000;

/// For each term in order, the tools that have it and its worth in each.
pub(super) struct Index(Vec<(String, Vec<(usize, f32)>)>);

impl Index {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let mut postings: FxHashMap<String, Vec<(usize, f32)>> = FxHashMap::default();
        for (position, tool) in catalog.tools().iter().enumerate() {
            for (texts, weight) in fields(tool.spec()) {
                let length = texts.iter().map(|text| text.len()).sum::<usize>() as f32 / 6.0;
                let weight = weight / (length / SHORT_FIELD_TERMS).max(1.0).sqrt();
                for text in texts {
                    for_each_term(text, |term| match postings.get_mut(term) {
                        Some(tools) => match tools.last_mut() {
                            Some((last, frequency)) if *last == position => *frequency += weight,
                            _ => tools.push((position, weight)),
                        },
                        None => drop(postings.insert(term.to_owned(), vec![(position, weight)])),
                    });
                }
            }
        }
        let mut terms: Vec<_> = postings.into_iter().collect();
        terms.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (_, tools) in &mut terms {
            let rarity = (1.0 + catalog.tools().len() as f32 / tools.len() as f32).ln();
            tools.iter_mut().for_each(|(_, worth)| *worth = rarity * *worth / (*worth + SATURATION));
        }
        Self(terms)
    }

    /// The positions of the tools that match and that `admits`, best first.
    pub(super) fn search(&self, catalog: &Catalog, query: &str, admits: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut asked = BTreeSet::new();
        for_each_term(&clip(query, MAX_QUERY_BYTES), |term| asked.extend([term.to_owned()]));
        let mut scores = vec![0.0_f32; catalog.tools().len()];
        for term in &asked {
            // A tool scores once for a term, however many words begin with it.
            let mut best = vec![0.0_f32; scores.len()];
            let from = self.0.partition_point(|(known, _)| known < term);
            let matches = |known: &str| known == term || (term.len() >= 3 && known.starts_with(term));
            for (known, tools) in self.0[from..].iter().take_while(|(known, _)| matches(known)) {
                let weight = if known == term { 1.0 } else { PREFIX_WEIGHT };
                tools.iter().for_each(|&(tool, worth)| best[tool] = best[tool].max(weight * worth));
            }
            scores.iter_mut().zip(best).for_each(|(score, worth)| *score += worth);
        }
        let mut found: Vec<usize> = (0..scores.len()).filter(|&tool| scores[tool] > 0.0 && admits(tool)).collect();
        let best = found.iter().map(|&tool| scores[tool]).fold(0.0, f32::max);

        // Who types a name, with or without its server's prefix, wants that tool first.
        for &tool in &found {
            let prefix = catalog.tools()[tool].name().strip_suffix(query.trim());
            if prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with("__")) {
                scores[tool] += best;
            }
        }
        found.retain(|&tool| scores[tool] >= best * MIN_SHARE_OF_BEST);
        found.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        found
    }
}

fn fields(spec: &ToolSpec) -> [(Vec<&str>, f32); 4] {
    let (mut parameters, mut texts) = (Vec::new(), Vec::new());
    let mut pending = vec![&spec.input_schema];
    while let Some(schema) = pending.pop() {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("description", Value::String(text)) => texts.push(text.as_str()),
                ("enum", Value::Array(values)) => parameters.extend(values.iter().filter_map(Value::as_str)),
                ("properties", Value::Object(properties)) => {
                    parameters.extend(properties.keys().map(String::as_str));
                    pending.extend(properties.values());
                }
                (_, Value::Array(values)) => pending.extend(values),
                _ => pending.push(value),
            }
        }
    }
    [
        (vec![&spec.name], NAME_WEIGHT),
        ([spec.description.as_str()].into_iter().chain(spec.toolset.as_deref()).collect(), DESCRIPTION_WEIGHT),
        (parameters, PARAMETER_WEIGHT),
        (texts, PARAMETER_TEXT_WEIGHT),
    ]
}

/// Visits the stem of each word. In scripts without spaces, each character and each pair of neighbours is a term.
fn for_each_term(text: &str, mut visit: impl FnMut(&str)) {
    let mut term = String::new();
    for mut rest in words(text) {
        while let Some(first) = rest.chars().next() {
            let end = if is_unspaced(first) { first.len_utf8() } else { rest.find(is_unspaced).unwrap_or(rest.len()) };
            if is_unspaced(first) {
                visit(&rest[..end]);
                if let Some(second) = rest[end..].chars().next().filter(|&c| is_unspaced(c)) {
                    visit(&rest[..end + second.len_utf8()]);
                }
            } else {
                term.clear();
                term.extend(rest[..end].chars().flat_map(char::to_lowercase));
                if !is_filler(&term) {
                    visit(stem(&term));
                }
            }
            rest = &rest[end..];
        }
    }
}

/// Thai, kana, Han and Hangul.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

fn is_filler(word: &str) -> bool {
    matches!(word, "a" | "an" | "and" | "for" | "i" | "in" | "is" | "it" | "my" | "of" | "on" | "or" | "the" | "to")
        || matches!(word, "are" | "from" | "how" | "that" | "this" | "what" | "which" | "with")
}

/// What the inflections of an English word share: `creat` for `create`, `creates`, `created` and `creating`.
fn stem<'a>(word: &'a str) -> &'a str {
    let without = |word: &'a str, endings: &[&str]| {
        endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() >= 3)).unwrap_or(word)
    };
    let singular = if word.ends_with("ss") { word } else { without(word, &["s"]) };
    let stem = without(singular, &["ing", "ied", "ed", "ie", "e", "y"]);
    match stem.as_bytes() {
        [_, _, .., a, b] if a == b && a.is_ascii_alphabetic() => &stem[..stem.len() - 1],
        _ => stem,
    }
}
