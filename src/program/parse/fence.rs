//! Finds the code in a source that has a Markdown fence or a shebang.

use std::ops::Range;

use crate::program::{fault::Fault, hint, source::BOM};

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
        // If the fence closes on a line of code, any extra backticks end a template in that code.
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

/// Whether `code` opens with a fence of `mark`. `~~~x` is valid JavaScript, so tildes must also end `code`.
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
    // After the language may come Markdown attributes, such as `title="a.ts"` or `{1,3}`. Anything else is code.
    let is_attribute = |part: &str| part.contains("=\"") || part.starts_with([':', '{']) || part.ends_with(".ts");
    if is_ours && !label[word.len()..].split_whitespace().all(is_attribute) {
        (word, &inside.trim_start()[word.len()..])
    } else if inside.contains('\n') && (is_ours || is_word) {
        (word, below)
    } else {
        ("", inside)
    }
}
