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

    /// Chains two maps. `earlier` is the map of the previous rewrite, whose output this map leads to.
    pub(super) fn after(mut self, earlier: Self) -> Self {
        self.0.extend(earlier.0);
        self
    }
}

#[derive(Default)]
pub(super) struct Edits(Vec<Edit>);

struct Edit {
    range: Range<usize>,
    order: Order,
    text: Cow<'static, str>,
    is_correction: bool,
}

/// The range of an engine correction in the edited text, and what would stand there without it.
pub(super) type Undo = (Range<usize>, String);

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
        self.push(range.clone(), Order::Replace { end: Reverse(range.end) }, text.into());
    }

    fn push(&mut self, range: Range<usize>, order: Order, text: Cow<'static, str>) {
        self.0.push(Edit { range, order, text, is_correction: false });
    }

    /// Marks the edits that `correct` makes as engine corrections, for which [`apply`](Self::apply) gives an [`Undo`].
    pub(super) fn correcting(&mut self, correct: impl FnOnce(&mut Self)) {
        let first = self.0.len();
        correct(self);
        self.0[first..].iter_mut().for_each(|edit| edit.is_correction = true);
    }

    /// Puts text on both sides of `range`. If one range is wrapped twice, the later wrapper is the outer one.
    pub(super) fn wrap(
        &mut self,
        Range { start, end }: Range<usize>,
        open: impl Into<Cow<'static, str>>,
        close: impl Into<Cow<'static, str>>,
    ) {
        let number = self.0.len();
        self.push(start..start, Order::Open { end: Reverse(end), number: Reverse(number) }, open.into());
        self.push(end..end, Order::Close { start: Reverse(start), number }, close.into());
    }

    /// Removes and returns the semicolon that an edit inserted at `offset`, if any, so that it can follow a wrapper.
    pub(super) fn take_semicolon(&mut self, offset: usize) -> Cow<'static, str> {
        let inserted = self.0.iter_mut().find(|edit| edit.range == (offset..offset) && edit.text == ";");
        inserted.map(|edit| std::mem::take(&mut edit.text)).unwrap_or_default()
    }

    /// Whether the latest edit ends at `offset`.
    pub(super) fn ends_at(&self, offset: usize) -> bool {
        self.0.last().is_some_and(|edit| edit.range.end == offset)
    }

    /// The edited `text[range]` between `head` and `tail`, its map, and how to undo its corrections.
    pub(super) fn apply(
        mut self,
        head: &str,
        text: &str,
        range: Range<usize>,
        tail: &str,
    ) -> (String, SourceMap, Vec<Undo>) {
        self.0.sort_by(|a, b| (a.range.start, &a.order).cmp(&(b.range.start, &b.order)));
        let (mut code, mut segments) = (String::with_capacity(head.len() + range.len() + tail.len()), Vec::new());
        let mut push = |text: &str, origin| {
            segments.push(Segment { start: code.len(), origin });
            code.push_str(text);
            code.len() - text.len()..code.len()
        };
        push(head, Origin::Added);
        let (mut done, mut undos) = (range.start, Vec::new());
        for (index, Edit { range: edited, text: replacement, is_correction, .. }) in self.0.iter().enumerate() {
            if edited.start >= done {
                push(&text[done..edited.start], Origin::Copied(done));
                let written = push(replacement, Origin::Replaces(edited.start));
                if *is_correction {
                    undos.push((written, without_corrections(text, edited.clone(), &self.0[index + 1..])));
                }
                done = edited.end;
            }
        }
        push(&text[done..range.end], Origin::Copied(done));
        push(tail, Origin::Added);
        (code, SourceMap(vec![segments]), undos)
    }
}

/// `text[range]` with those of the sorted `edits` that start in it and are not corrections, such as erased types.
fn without_corrections(text: &str, range: Range<usize>, edits: &[Edit]) -> String {
    let (mut plain, mut done) = (String::new(), range.start);
    for edit in edits.iter().take_while(|edit| edit.range.start < range.end) {
        if !edit.is_correction && edit.range.start >= done {
            plain.extend([&text[done..edit.range.start], &edit.text]);
            done = edit.range.end.min(range.end);
        }
    }
    plain + &text[done..range.end]
}
