//! Fits a step's text into what the model is shown.

use std::{borrow::Cow, fmt::Write};

use super::store::OUTPUT_KEY;
use crate::{failure::Failure, program::excerpt};

/// The bytes reserved for the notice that says how much text was left out.
const NOTICE_BYTES: usize = 160;
/// The most calling lines that an error message lists.
const MOST_CALLERS: usize = 4;

/// Fits `text` into `max_bytes` by replacing its middle with a notice. With `can_load`, the notice tells the model how
/// to `load` the missing part.
pub(super) fn shorten(text: &str, max_bytes: usize, can_load: bool) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let half = max_bytes.saturating_sub(NOTICE_BYTES) / 2;
    let (head, tail) = (&text[..text.floor_char_boundary(half)], &text[text.ceil_char_boundary(text.len() - half)..]);
    // Cut at line breaks, unless that would drop a quarter or more of the head or the tail.
    let head = head.rsplit_once('\n').filter(|(_, part)| part.len() < half / 4).map_or(head, |(lines, _)| lines);
    let tail = tail.split_once('\n').filter(|(part, _)| part.len() < half / 4).map_or(tail, |(_, lines)| lines);
    let missing = &text[head.len()..text.len() - tail.len()];
    let advice = if can_load {
        let start = head.encode_utf16().count();
        format!(
            "; the next program can read them as load({OUTPUT_KEY:?}).slice({start}, {})",
            start + missing.encode_utf16().count()
        )
    } else {
        String::new()
    };
    format!("{head}\n[… {} bytes left out{advice} …]\n{tail}", missing.len()).into()
}

/// Formats a failure for the model: its message, its position with a source excerpt, its callers and its hint.
pub(super) fn describe_failure(failure: &Failure, source: &str) -> String {
    let mut text = failure.message.clone();
    if let Some((place, callers)) = failure.trace.split_first() {
        let _ = write!(text, "\n  at line {}:{}: {}", place.line, place.column, excerpt(source, *place));
        let mut lines: Vec<String> =
            callers.iter().filter(|caller| caller.line != place.line).map(|caller| caller.line.to_string()).collect();
        lines.dedup();
        lines.truncate(MOST_CALLERS);
        if !lines.is_empty() {
            let _ = write!(text, "\n  called from line {}", lines.join(", from line "));
        }
    }
    if let Some(hint) = &failure.hint {
        let _ = write!(text, "\nHint: {}", crate::text::clip(hint, 500));
    }
    text
}
