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
/// In a field with more terms than this, each term has less weight, so that long descriptions do not dominate.
const SHORT_FIELD_TERMS: f32 = 30.0;
/// The weight of a word that only starts with the word that was asked for.
const PREFIX_WEIGHT: f32 = 0.4;
/// Matches that score below this share of the best are dropped.
const MIN_SHARE_OF_BEST: f32 = 0.3;
const MAX_QUERY_BYTES: usize = 1000;

/// How many of the best matches are checked for the words of the query.
const CHECKED_MATCHES: usize = 8;

/// The terms in alphabetical order, each with the tools that contain it.
pub(super) struct Index(Vec<(String, Vec<Posting>)>);

/// One term in one tool.
struct Posting {
    tool: usize,
    /// The weighted number of occurrences while the index is built, and then the term's score for the tool.
    score: f32,
    /// Whether the term occurs anywhere but in the description of a parameter.
    is_prominent: bool,
}

/// The result of a search.
pub(super) struct Matches {
    /// Positions in the catalog, best first.
    pub(super) tools: Vec<usize>,
    /// Whether the best tools between them contain more than half of the words that were asked for.
    pub(super) is_good: bool,
}

impl Index {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let mut postings: FxHashMap<String, Vec<Posting>> = FxHashMap::default();
        for (position, tool) in catalog.tools().iter().enumerate() {
            for (texts, weight) in fields(tool.spec()) {
                let is_prominent = weight > PARAMETER_TEXT_WEIGHT;
                let length = texts.iter().map(|text| text.len()).sum::<usize>() as f32 / 6.0;
                let weight = weight / (length / SHORT_FIELD_TERMS).max(1.0).sqrt();
                let posting = || Posting { tool: position, score: weight, is_prominent };
                for text in texts {
                    for_each_term(text, |term| match postings.get_mut(term) {
                        Some(tools) => match tools.last_mut() {
                            Some(last) if last.tool == position => last.score += weight,
                            _ => tools.push(posting()),
                        },
                        None => drop(postings.insert(term.to_owned(), vec![posting()])),
                    });
                }
            }
        }
        let mut terms: Vec<_> = postings.into_iter().collect();
        terms.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (_, tools) in &mut terms {
            let rarity = (1.0 + catalog.tools().len() as f32 / tools.len() as f32).ln();
            tools.iter_mut().for_each(|it| it.score = rarity * it.score / (it.score + SATURATION));
        }
        Self(terms)
    }

    /// Searches the tools whose position `admits` accepts.
    pub(super) fn search(&self, catalog: &Catalog, query: &str, admits: impl Fn(usize) -> bool) -> Matches {
        let mut asked = BTreeSet::new();
        for_each_term(&clip(query, MAX_QUERY_BYTES), |term| asked.extend([term.to_owned()]));
        let mut scores = vec![0.0_f32; catalog.tools().len()];
        for term in &asked {
            // For each query term, a tool scores only its best match, however many of its words begin with that term.
            let mut best = vec![0.0_f32; scores.len()];
            self.postings(term).for_each(|(it, weight)| best[it.tool] = best[it.tool].max(weight * it.score));
            scores.iter_mut().zip(best).for_each(|(score, worth)| *score += worth);
        }
        let mut found: Vec<usize> = (0..scores.len()).filter(|&tool| scores[tool] > 0.0 && admits(tool)).collect();
        let best = found.iter().map(|&tool| scores[tool]).fold(0.0, f32::max);

        // A query that is a tool's name, with or without its server's prefix, puts that tool first.
        for &tool in &found {
            let prefix = catalog.tools()[tool].name().strip_suffix(query.trim());
            if prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with("__")) {
                scores[tool] += best;
            }
        }
        found.retain(|&tool| scores[tool] >= best * MIN_SHARE_OF_BEST);
        found.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let top = &found[..found.len().min(CHECKED_MATCHES)];
        let is_covered = |term: &&String| self.postings(term).any(|(it, _)| it.is_prominent && top.contains(&it.tool));
        Matches { is_good: 2 * asked.iter().filter(is_covered).count() > asked.len(), tools: found }
    }

    /// The occurrences of `term` and of the terms that start with it, each with its weight.
    fn postings(&self, term: &str) -> impl Iterator<Item = (&Posting, f32)> {
        let from = self.0.partition_point(|(known, _)| known.as_str() < term);
        let matches = move |known: &str| known == term || (term.len() >= 3 && known.starts_with(term));
        self.0[from..].iter().take_while(move |(known, _)| matches(known)).flat_map(move |(known, postings)| {
            postings.iter().map(move |posting| (posting, if known == term { 1.0 } else { PREFIX_WEIGHT }))
        })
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

/// The part that the inflections of an English word share: `creat` for `create`, `creates`, `created` and `creating`.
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
