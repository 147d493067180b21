//! Keeps an integer that JavaScript had to round from reaching a tool.
//!
//! Above 2^53 a number cannot hold every integer, so the id 9007199254740995 silently becomes 9007199254740996. The
//! program sees the rounded value, as it would in Node. This table remembers the digits that each such number was
//! read from, and the encoder checks a call's arguments against it. Signs are ignored throughout.

use std::{collections::hash_map::Entry, ops::Range};

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;
/// No integer with fewer digits is ever rounded.
const LEAST_DIGITS: usize = 16;
/// JavaScript writes a number of more digits with an exponent.
const MOST_DIGITS: usize = 21;
/// Roughly the bytes of memory that a table entry takes besides its digits.
const ENTRY_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct LongIntegers {
    /// The digits that each large number was read from, keyed by the bits of its `f64`.
    sources: FxHashMap<u64, Source>,
    /// Digits that the program was given as a bigint or in a string. They are never refused, even if another id happens
    /// to round to the same digits.
    exact: FxHashSet<Box<str>>,
    bytes: usize,
}

/// The text that a number was read from.
pub(super) struct Source {
    pub(super) digits: Box<str>,
    /// Whether reading `digits` rounded them, or other digits became the same number.
    pub(super) is_rounded: bool,
}

impl LongIntegers {
    /// Records that `token`, a number as JSON writes it, became a JavaScript number. Floats are ignored.
    pub(super) fn note_number(&mut self, token: &str) {
        let (digits, fraction) = token.trim_start_matches('-').split_once('.').unwrap_or((token, ""));
        let digits = digits.trim_start_matches('-');
        let is_integer = digits.bytes().all(|byte| byte.is_ascii_digit()) && fraction.bytes().all(|byte| byte == b'0');
        let number = digits.parse::<f64>().unwrap_or_default();
        if !is_integer || number <= MAX_SAFE_INTEGER || number.is_infinite() {
            return;
        }
        let is_kept = digits.parse::<u64>().is_ok_and(|integer| u128::from(integer) == number as u128)
            || digits == number.to_string();
        match self.sources.entry(number.to_bits()) {
            Entry::Vacant(entry) => {
                entry.insert(Source { digits: digits.into(), is_rounded: !is_kept });
                self.bytes += ENTRY_BYTES + digits.len();
            }
            Entry::Occupied(entry) if *entry.get().digits == *digits => {}
            // Two different integers became the same number, so the number counts as rounded: it could mean either.
            Entry::Occupied(mut entry) if is_kept => entry.get_mut().is_rounded = true,
            Entry::Occupied(mut entry) => _ = entry.insert(Source { digits: digits.into(), is_rounded: true }),
        }
    }

    /// Records that the program got `digits` as a bigint or inside a string.
    pub(super) fn note_exact(&mut self, digits: &str) {
        if self.exact.insert(digits.trim_start_matches('-').into()) {
            self.bytes += ENTRY_BYTES + digits.len();
        }
    }

    /// Records the long integers in text that `JSON.parse` has read.
    pub(super) fn note_json(&mut self, json: &[u8]) {
        let (mut scanned, mut in_string) = (0, false);
        for run in long_runs(json) {
            while let Some(found) = json.get(scanned..run.start).and_then(|gap| memchr::memchr2(b'"', b'\\', gap)) {
                let is_quote = json[scanned + found] == b'"';
                in_string ^= is_quote;
                scanned += found + if is_quote { 1 } else { 2 };
            }
            scanned = run.end;
            let text = |end| str::from_utf8(&json[run.start..end]).unwrap_or_default();
            if in_string {
                self.note_exact(text(run.end));
            } else if !json[..run.start].ends_with(b".") {
                let rest = json[run.end..].iter().take_while(|byte| b"0123456789.eE".contains(byte)).count();
                self.note_number(text(run.end + rest));
            }
        }
    }

    pub(super) fn source_of(&self, number: f64) -> Option<&Source> {
        self.sources.get(&number.abs().to_bits())
    }

    /// Finds digits in a string or a bigint that were made from a rounded number, and returns them with its source.
    /// Digits that also appear in the program's `code` are ignored, because the program wrote them on purpose.
    pub(super) fn find_rounded<'a>(&'a self, text: &'a str, code: &str) -> Option<(&'a str, &'a Source)> {
        if self.sources.is_empty() {
            return None;
        }
        let with_source = |digits: &'a str| {
            let number: f64 = digits.parse().ok()?;
            Some((digits, number, self.source_of(number)?))
        };
        let runs = long_runs(text.as_bytes()).map(|run| &text[run]);
        let found: Vec<_> = runs.flat_map(|run| pieces(run).filter_map(with_source).map(move |it| (run, it))).collect();
        let present: FxHashSet<&str> = found.iter().map(|(_, (digits, ..))| *digits).collect();
        let in_digits = found.into_iter().find_map(|(run, (digits, number, source))| {
            // Text that also holds the original digits is taken to be copied, not made from the rounded number.
            let is_suspect = !present.contains(&*source.digits)
                // `String(number)` gives the shortest digits padded with zeros, and `BigInt(number)` the exact value.
                && (digits == number.to_string() || digits == format!("{number:.0}"));
            let is_exact = self.exact.contains(digits) || self.exact.contains(run);
            (is_suspect && !is_exact && !code.contains(digits)).then_some((digits, source))
        });
        in_digits.or_else(|| {
            exponent_forms(text).find_map(|(shown, number)| {
                Some((shown, self.source_of(number).filter(|source| source.is_rounded && !code.contains(shown))?))
            })
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }
}

/// A run of digits, and each prefix and suffix of it that could be a long integer. Other digits may be joined to an
/// integer, as the `20` of `%20` is in a URL.
fn pieces(run: &str) -> impl Iterator<Item = &str> {
    let lengths = LEAST_DIGITS..run.len().min(MOST_DIGITS + 1);
    // Skip a prefix that only zeros follow: 10^18 starts with the digits of 10^17 without being made from it.
    let starts = lengths.clone().filter(|&length| run[length..].bytes().any(|digit| digit != b'0'));
    let ends = lengths.map(|length| &run[run.len() - length..]);
    std::iter::once(run).chain(starts.map(|length| &run[..length])).chain(ends)
}

/// The numbers that `text` holds in the form `1.5e+21`, plain or encoded for a URL.
fn exponent_forms(text: &str) -> impl Iterator<Item = (&str, f64)> {
    let is_digit = |c: char| c.is_ascii_digit();
    text.match_indices("e+").chain(text.match_indices("e%2B")).filter_map(move |(at, marker)| {
        let before_point = text[..at].trim_end_matches(is_digit).strip_suffix('.');
        let start = before_point.filter(|it| it.ends_with(is_digit)).map_or(at, str::len).checked_sub(1)?;
        let end = text.len() - text[at + marker.len()..].trim_start_matches(is_digit).len();
        let number = format!("{}e{}", text.get(start..at)?, &text[at + marker.len()..end]).parse().ok()?;
        Some((&text[start..end], number))
    })
}

/// Finds the runs of 16 digits or more. Between runs, only every 16th byte needs to be read.
fn long_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut probe = LEAST_DIGITS - 1;
    std::iter::from_fn(move || {
        while probe < text.len() {
            let after = text[probe..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let before = text[..probe].iter().rev().take_while(|byte| after > 0 && byte.is_ascii_digit()).count();
            let run = probe - before..probe + after;
            probe = run.end + LEAST_DIGITS;
            if run.len() >= LEAST_DIGITS {
                return Some(run);
            }
        }
        None
    })
}
