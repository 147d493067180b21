//! Edits to a text, and the map from the edited text back to the original.

use std::{borrow::Cow, cmp::Reverse, ops::Range};

/// Leads from offsets in a generated text to offsets in the source. It has one list of segments for each time that
/// the text was rewritten, latest first. The default map is that of the source itself.
#[derive(Clone, Debug, Default)]
pub(super) struct SourceMap(pub Vec<Vec<Segment>>);

/// The generated text from `start` to the next segment.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub start: usize,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    /// The segment is a copy of the original from this offset on.
    Copied(usize),
    /// The whole segment stands for this offset.
    Replaces(usize),
    Added,
}

impl SourceMap {
    pub(super) fn origin(&self, offset: usize) -> Option<usize> {
        self.0.iter().try_fold(offset, |offset, segments| {
            let segment = segments[..segments.partition_point(|it| it.start <= offset)].last()?;
            match segment.origin {
                Origin::Copied(start) => Some(start + offset - segment.start),
                Origin::Replaces(at) => Some(at),
                Origin::Added => None,
            }
        })
    }

    /// This map, followed by the map of the text that was edited.
    pub(super) fn after(mut self, earlier: Self) -> Self {
        self.0.extend(earlier.0);
        self
    }
}

#[derive(Default)]
pub(super) struct Edits(Vec<(Range<usize>, Order, Cow<'static, str>)>);

/// Sorts the edits that start at one offset, so that wrappers nest as their ranges do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Close { start: Reverse<usize>, number: usize },
    Open { end: Reverse<usize>, number: Reverse<usize> },
    Replace { end: Reverse<usize> },
}

impl Edits {
    /// Replaces `range`. Other edits inside it are dropped.
    pub(super) fn replace(&mut self, range: Range<usize>, text: impl Into<Cow<'static, str>>) {
        self.0.push((range.clone(), Order::Replace { end: Reverse(range.end) }, text.into()));
    }

    /// Puts text on both sides of `range`. If one range is wrapped twice, the later wrapper is the outer one.
    pub(super) fn wrap(
        &mut self,
        Range { start, end }: Range<usize>,
        open: impl Into<Cow<'static, str>>,
        close: impl Into<Cow<'static, str>>,
    ) {
        let number = self.0.len();
        self.0.push((start..start, Order::Open { end: Reverse(end), number: Reverse(number) }, open.into()));
        self.0.push((end..end, Order::Close { start: Reverse(start), number }, close.into()));
    }

    /// Removes the semicolon that was inserted at `offset`, if any, and gives it for use after a wrapper.
    pub(super) fn take_semicolon(&mut self, offset: usize) -> Cow<'static, str> {
        let inserted = self.0.iter_mut().find(|(range, _, text)| *range == (offset..offset) && text == ";");
        inserted.map(|(.., text)| std::mem::take(text)).unwrap_or_default()
    }

    /// Whether the latest edit ends at `offset`.
    pub(super) fn ends_at(&self, offset: usize) -> bool {
        self.0.last().is_some_and(|(range, ..)| range.end == offset)
    }

    /// The edited `text[range]` between `head` and `tail`, and its map.
    pub(super) fn apply(mut self, head: &str, text: &str, range: Range<usize>, tail: &str) -> (String, SourceMap) {
        self.0.sort_by(|a, b| (a.0.start, &a.1).cmp(&(b.0.start, &b.1)));
        let (mut code, mut segments) = (String::with_capacity(head.len() + range.len() + tail.len()), Vec::new());
        let mut push = |text: &str, origin| {
            segments.push(Segment { start: code.len(), origin });
            code.push_str(text);
        };
        push(head, Origin::Added);
        let mut done = range.start;
        for (edited, _, replacement) in &self.0 {
            if edited.start >= done {
                push(&text[done..edited.start], Origin::Copied(done));
                push(replacement, Origin::Replaces(edited.start));
                done = edited.end;
            }
        }
        push(&text[done..range.end], Origin::Copied(done));
        push(tail, Origin::Added);
        (code, SourceMap(vec![segments]))
    }
}
