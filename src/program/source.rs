//! The source as text: the fence around it, positions in it and excerpts of it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Fault, hint};

const BOM: char = '\u{feff}';

/// A place in the source as it was sent. Both count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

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

/// `source` with `\n` for each lone `\r`. It means the same and has the same offsets, but only `\n` ends a line.
pub(super) fn with_plain_line_ends(source: &str) -> String {
    if !source.contains('\r') {
        return source.to_owned();
    }
    source.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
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

/// The part of `source` that is code: what is inside a Markdown fence, and after a shebang.
pub(super) fn code_range(source: &str) -> Result<Range<usize>, Fault> {
    let is_blank = |c: char| c.is_whitespace() || c == BOM;
    let mut code = source.trim_matches(is_blank);
    let offset_of = |part: &str| part.as_ptr().addr() - source.as_ptr().addr();
    if let Some(mark) = ['`', '~'].into_iter().find(|&mark| is_fence(code, mark)) {
        let opened = code.trim_start_matches(mark);
        let inside = opened.trim_end_matches(mark);
        let (language, rest) = split_language(inside);
        if let Some(hint) = hint::for_fence_language(language) {
            let message = format!("the code is marked as {language}");
            return Err(Fault::syntax(message, Some(offset_of(language))).with_hint(hint));
        }
        let width = code.len() - opened.len();
        if opened.len() - inside.len() < width {
            return Err(match opened.find(&code[..width]) {
                Some(end) => Fault::syntax("text follows the code fence", Some(offset_of(opened) + end))
                    .with_hint(hint::ONLY_CODE),
                None => Fault::syntax("the code fence is never closed", Some(offset_of(code) + code.len()))
                    .with_hint(hint::CUT_OFF),
            });
        }
        // On a line with code, marks beyond the fence's own close a template.
        let end = if inside.ends_with(char::is_whitespace) { inside.len() } else { opened.len() - width };
        code = opened[inside.len() - rest.len()..end].trim_matches(is_blank);
    }
    if code.starts_with("#!") {
        let (shebang, rest) = code.split_at(code.find('\n').unwrap_or(code.len()));
        if let Some(hint) = shebang.split(['/', ' ', '\r']).find_map(hint::for_fence_language) {
            return Err(Fault::syntax("the shebang names another language", Some(offset_of(code))).with_hint(hint));
        }
        code = rest;
    }
    Ok(offset_of(code)..offset_of(code) + code.len())
}

/// `~~~x` alone is an expression, so tildes are a fence only if they also end the source.
fn is_fence(code: &str, mark: char) -> bool {
    code.bytes().take_while(|&byte| char::from(byte) == mark).count() >= 3 && (mark == '`' || code.ends_with("~~~"))
}

/// The language named after an opening fence, and the code.
fn split_language(inside: &str) -> (&str, &str) {
    let (first_line, below) = inside.split_once('\n').unwrap_or((inside, ""));
    let label = first_line.trim();
    let word = label.split([' ', '\t', ':', '{']).next().unwrap_or(label);
    let is_ours = ["ts", "typescript", "js", "javascript", "tsx", "jsx", "mjs", "mts", "node"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(word));
    let is_word = label.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '+' | '#'));
    // What follows the language is `title="a.ts"` or `{1,3}` in Markdown, but may be code that starts on this line.
    let is_attribute = |part: &str| part.contains("=\"") || part.starts_with([':', '{']) || part.ends_with(".ts");
    if is_ours && !label[word.len()..].split_whitespace().all(is_attribute) {
        (word, &inside.trim_start()[word.len()..])
    } else if inside.contains('\n') && (is_ours || is_word) {
        (word, below)
    } else {
        ("", inside)
    }
}
