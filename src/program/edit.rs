//! Edits to text that remember where each part of the result came from.

use std::borrow::Cow;
use std::ops::Range;

/// Text made from other text.
#[derive(Debug)]
pub(super) struct Mapped {
    pub text: String,
    /// Ascending by `start`. Each reaches to the next.
    pub parts: Vec<Part>,
}

#[derive(Debug)]
pub(super) struct Part {
    pub start: usize,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    /// Copied, byte for byte, from this offset on.
    Copied(usize),
    /// Written in place of what is at this offset.
    Replaces(usize),
    Added,
}

impl Mapped {
    /// The offset in the other text that `offset` stands for.
    pub(super) fn origin(&self, offset: usize) -> Option<usize> {
        let part = self.parts[..self.parts.partition_point(|part| part.start <= offset)].last()?;
        match part.origin {
            Origin::Copied(start) => Some(start + offset - part.start),
            Origin::Replaces(at) => Some(at),
            Origin::Added => None,
        }
    }

    fn push(&mut self, text: &str, origin: Origin) {
        self.parts.push(Part { start: self.text.len(), origin });
        self.text.push_str(text);
    }
}

#[derive(Default)]
pub(super) struct Edits(Vec<(Range<usize>, Cow<'static, str>)>);

impl Edits {
    /// Edits inside a replaced range are dropped.
    pub(super) fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'static, str>>) {
        self.0.push((range, text.into()));
    }

    /// Insertions at one offset keep their order.
    pub(super) fn insert(&mut self, offset: usize, text: impl Into<Cow<'static, str>>) {
        self.replace(offset..offset, text);
    }

    /// Inserts before whatever is already inserted at `offset`.
    pub(super) fn insert_first(&mut self, offset: usize, text: impl Into<Cow<'static, str>>) {
        self.0.insert(0, (offset..offset, text.into()));
    }

    /// Whether the latest edit reaches to `offset`.
    pub(super) fn ends_at(&self, offset: usize) -> bool {
        self.0.last().is_some_and(|(range, _)| range.end == offset)
    }

    /// `text[range]` edited, between `head` and `tail`.
    pub(super) fn apply(mut self, head: &str, text: &str, range: Range<usize>, tail: &str) -> Mapped {
        self.0.sort_by_key(|(range, _)| (range.start, !range.is_empty(), std::cmp::Reverse(range.end)));
        let added: usize = self.0.iter().map(|(_, text)| text.len()).sum();
        let mut result = Mapped {
            text: String::with_capacity(head.len() + range.len() + added + tail.len()),
            parts: Vec::with_capacity(2 * self.0.len() + 3),
        };
        result.push(head, Origin::Added);
        let mut done = range.start;
        for (edited, replacement) in &self.0 {
            if edited.start >= done {
                result.push(&text[done..edited.start], Origin::Copied(done));
                result.push(replacement, Origin::Replaces(edited.start));
                done = edited.end;
            }
        }
        result.push(&text[done..range.end], Origin::Copied(done));
        result.push(tail, Origin::Added);
        result
    }
}
