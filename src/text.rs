//! Small helpers for messages that a model or a person reads.

use std::{borrow::Cow, error::Error};

/// The candidate that `wanted` most likely misspells, if any is close.
pub(crate) fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 256;
    if wanted.len() > LONGEST_NAME {
        return None;
    }
    let wanted_key = fold(wanted);
    let wanted_stem = fold(stem(wanted));
    let tolerance = (wanted_stem.len() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            // A long shared prefix such as `mcp__server__` must not make unlike names look close.
            let candidate_stem = fold(stem(candidate));
            if candidate_stem.len().abs_diff(wanted_stem.len()) > tolerance {
                return None;
            }
            let distance = strsim::osa_distance(&wanted_stem, &candidate_stem);
            (distance <= tolerance && !are_opposites(&wanted_stem, &candidate_stem))
                .then(|| (distance, strsim::osa_distance(&wanted_key, &fold(candidate)), candidate))
        })
        .min()
        .map(|(.., candidate)| candidate)
}

/// Whether two [folded](fold) names differ only in a part that changes their meaning, as `minprice` and `maxprice` do.
pub(crate) fn are_opposites(one: &str, other: &str) -> bool {
    const PAIRS: &str = "min/max asc/desc first/last old/new upper/lower up/down on/off lt/gt get/set src/dst src/dest \
         row/col lat/lon lat/lng x/y in/out in/ex im/ex in/de en/de en/dis /un /no /not";
    let becomes = |from: &str, to: &str| {
        let rest_of_other = |at| other.strip_prefix(&one[..at])?.strip_prefix(to);
        one.match_indices(from).any(|(at, _)| rest_of_other(at) == Some(&one[at + from.len()..]))
    };
    PAIRS.split(' ').filter_map(|pair| pair.split_once('/')).any(|(a, b)| becomes(a, b) || becomes(b, a))
}

/// `name` in lower case and without `_` or `-`, so that a model's respellings of a name compare equal.
pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

/// A tool's name without its prefix: the part after the last `__`.
pub(crate) fn stem(name: &str) -> &str {
    name.rsplit_once("__").map_or(name, |(_, stem)| stem)
}

/// At most `max` bytes of `text`, cut between characters, and an ellipsis if anything is missing.
pub(crate) fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max)]).into()
}

/// An error's message, followed by those of its sources that it does not already hold.
pub(crate) fn with_causes(error: &dyn Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A number with its noun in the singular or plural: `1 call`, `2 calls`.
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A size in the largest binary unit that divides it.
pub(crate) fn byte_size(bytes: usize) -> String {
    [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|&(shift, _)| bytes > 0 && bytes.trailing_zeros() >= shift)
        .map_or_else(|| count(bytes, "byte"), |(shift, unit)| format!("{} {unit}", bytes >> shift))
}

/// Whether `name` can follow a dot, or be an unquoted key, in JavaScript.
pub(crate) fn is_identifier(name: &str) -> bool {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_part)
}

/// How a program reaches the property `name`: `.name` or `["odd-name"]`.
pub(crate) fn member(name: &str) -> String {
    if is_identifier(name) { format!(".{name}") } else { format!("[{}]", serde_json::Value::from(name)) }
}
