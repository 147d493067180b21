//! What a run has printed, kept so that each reply shows only what is new.

use serde::{Deserialize, Serialize};

use crate::text::count;

/// How much of the end of the printed text is searched for in a run's result.
const ANCHOR_BYTES: usize = 256;

/// The start and the end of a text that may be far longer. Offsets count bytes of the whole text.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Printed {
    #[serde(skip)]
    head: String,
    tail: String,
    total: usize,
    /// The most bytes that a reply shows.
    limit: usize,
}

/// A part of a run's result that repeats printed text.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Repeat {
    in_result: usize,
    in_printed: usize,
    length: usize,
}

impl Printed {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.total
    }

    pub(super) fn push_line(&mut self, line: &str) {
        for text in [line, "\n"] {
            if self.head.len() == self.total {
                self.head += &text[..text.floor_char_boundary(self.limit - self.total)];
            }
            self.tail += text;
            self.total += text.len();
        }
        // Trimming moves the whole tail, so it waits until there is as much to drop as to keep.
        if self.tail.len() / 2 > self.limit {
            self.tail = self.tail[self.tail.ceil_char_boundary(self.tail.len() - self.limit)..].to_owned();
        }
    }

    /// The lines after the first `seen` bytes. If they are too many, the latest ones.
    pub(super) fn since(&self, seen: usize) -> String {
        let new = self.total.saturating_sub(seen);
        let shown = &self.tail[self.tail.ceil_char_boundary(self.tail.len().saturating_sub(new.min(self.limit)))..];
        match new - shown.len() {
            0 => shown.to_owned(),
            missing => format!("[… {} left out …]\n{shown}", count(missing, "byte")),
        }
    }

    /// Where `result` repeats the printed text. If a result was shortened, that is at its start and after its gap.
    pub(super) fn repeats_in(&self, result: &str) -> Vec<Repeat> {
        let start = common(self.head.chars(), result.chars().chain(['\n']));
        let mut repeats = vec![Repeat { in_result: 0, in_printed: 0, length: start.min(result.len()) }];
        let tail = self.tail.strip_suffix('\n').unwrap_or_default();
        let anchor = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(ANCHOR_BYTES))..];
        if let Some(rest) = result.get(start..).filter(|_| start < self.total)
            && let Some(end) = rest.find(anchor).map(|at| at + anchor.len())
        {
            let length = common(tail.chars().rev(), rest[..end].chars().rev());
            repeats.push(Repeat { in_result: start + end - length, in_printed: self.total - 1 - length, length });
        }
        repeats
    }
}

/// Removes from `result` what it repeats of the first `seen` bytes of printed text.
pub(super) fn remove_seen(result: &mut String, repeats: &[Repeat], seen: usize) {
    for Repeat { in_result, in_printed, length } in repeats.iter().rev() {
        let range = *in_result..in_result + seen.saturating_sub(*in_printed).min(*length);
        if result.get(range.clone()).is_some() {
            result.replace_range(range, "");
        }
    }
}

/// The bytes that two texts have in common before they first differ.
fn common(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(same, _)| same.len_utf8()).sum()
}
