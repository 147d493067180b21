//! Positions in a source, and excerpts of it.

use std::ops::Range;

use crate::failure::Position;

pub(super) const BOM: char = '\u{feff}';

impl Position {
    pub(super) fn of(source: &str, offset: usize) -> Self {
        Cursor::new(source).go(offset)
    }

    pub(super) fn offset(self, source: &str) -> Option<usize> {
        let line = line_range(source, self.line)?;
        let column = source[line.clone()].char_indices().nth(self.column.saturating_sub(1) as usize);
        Some(column.map_or(line.end, |(offset, _)| line.start + offset))
    }
}

/// Finds the positions of ascending offsets in one pass.
pub(super) struct Cursor<'a> {
    source: &'a str,
    offset: usize,
    position: Position,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self { source, offset: start(source), position: Position { line: 1, column: 1 } }
    }

    pub(super) fn go(&mut self, offset: usize) -> Position {
        let offset = self.source.floor_char_boundary(offset).max(self.offset);
        let mut passed = &self.source[self.offset..offset];
        if let Some((before, line)) = passed.rsplit_once('\n') {
            let lines = 1 + memchr::memchr_iter(b'\n', before.as_bytes()).count() as u32;
            self.position = Position { line: self.position.line + lines, column: 1 };
            passed = line;
        }
        self.position.column += passed.chars().count() as u32;
        self.offset = offset;
        self.position
    }
}

fn start(source: &str) -> usize {
    if source.starts_with(BOM) { BOM.len_utf8() } else { 0 }
}

/// The bytes of a line, without its `\n`.
pub(super) fn line_range(text: &str, line: u32) -> Option<Range<usize>> {
    let mut ends = memchr::memchr_iter(b'\n', text.as_bytes());
    let first = match line.checked_sub(2) {
        Some(earlier) => ends.nth(earlier as usize)? + 1,
        None => start(text),
    };
    Some(first..ends.next().unwrap_or(text.len()))
}

/// Replaces each lone `\r` by `\n`, so that only `\n` ends a line. The meaning and the offsets stay the same.
pub(super) fn with_plain_line_ends(source: &str) -> String {
    if !source.contains('\r') {
        return source.to_owned();
    }
    source.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

/// `file:line:column: excerpt`.
pub(super) fn cite(file: &str, source: &str, at: Position) -> String {
    format!("{file}:{}:{}: {}", at.line, at.column, excerpt(source, at))
}

/// The line at `at`, or on a long line the part of it around the column.
pub(crate) fn excerpt(source: &str, at: Position) -> String {
    const BEFORE: usize = 60;
    const WIDTH: usize = 120;
    let source = with_plain_line_ends(source);
    let (Some(line), Some(offset)) = (line_range(&source, at.line), at.offset(&source)) else {
        return String::new();
    };
    let text = source[line.clone()].trim();
    let indent = line.len() - source[line.clone()].trim_start().len();
    let column = (offset - line.start).saturating_sub(indent);
    let first = text.floor_char_boundary(column.saturating_sub(BEFORE).min(text.len().saturating_sub(WIDTH)));
    let shown = crate::text::clip(&text[first..], WIDTH + BOM.len_utf8()).replace(char::is_control, " ");
    if first > 0 { format!("…{shown}") } else { shown }
}
