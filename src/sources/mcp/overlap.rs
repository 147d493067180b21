//! Compares a result's text with its structured content. A program gets only one of the two, and may miss data.

use std::sync::LazyLock;

use regex::Regex;

/// Whether the JSON text `withheld` has a word or a number, other than in a key, that the JSON text `given` lacks.
///
/// Only the start and end of a long `withheld` are checked, on the assumption that any extra text is added there.
pub(super) fn says_more(withheld: &str, given: &str) -> bool {
    const END_BYTES: usize = 1000;
    // The first two alternatives match escapes, so that their letters do not count as words.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"[[:alnum:]]+(?:\.[0-9][[:alnum:]]*)*|[[:^ascii:]]+";
        Regex::new(&format!(r#"\\+u[[:xdigit:]]{{4}}|\\+.|"[^"\\]*"\s*:|(?<word>{word})"#)).expect("a valid pattern")
    });
    let (head, rest) = withheld.split_at(withheld.floor_char_boundary(END_BYTES));
    // Drop trailing digits, because the cut may split a number and its first digits would look like a new number.
    let head = if rest.is_empty() { head } else { head.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') };
    let tail = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(END_BYTES))..];
    let only_ascii = (head.is_ascii() && tail.is_ascii()) || given.contains("\\u");
    let words = |text| {
        let all = TOKEN.captures_iter(text).filter_map(|token| token.name("word"));
        all.filter(|word| word.as_str() != "null" && (word.as_str().is_ascii() || !only_ascii))
    };
    let is_given = |before: &str, word: &str, from_end: bool| {
        let number = plain_number(word);
        let fits = |(at, _): (usize, &str)| {
            number.is_none_or(|it| is_whole_number(given, at, it) && is_minus(&given[..at]) == is_minus(before))
        };
        let wanted = number.unwrap_or(word);
        if from_end { given.rmatch_indices(wanted).any(fits) } else { given.match_indices(wanted).any(fits) }
    };
    // Skip the first two words of the tail, because the cut may have split an escape or a key.
    words(head).any(|word| !is_given(&head[..word.start()], word.as_str(), false))
        || words(tail).skip(2).any(|word| !is_given(&tail[..word.start()], word.as_str(), true))
}

/// `word` without the zeros that end its fraction, if it is a decimal number.
fn plain_number(word: &str) -> Option<&str> {
    let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
    let is_number = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    is_number.then(|| if fraction.is_empty() { word } else { word.trim_end_matches('0').trim_end_matches('.') })
}

/// Whether `number`, found in `text` at the offset `at`, stands alone there and is not part of a longer number.
fn is_whole_number(text: &str, at: usize, number: &str) -> bool {
    let (before, from) = text.split_at(at);
    if last_byte(before.strip_suffix('.').unwrap_or(before)).is_some_and(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let end = from.bytes().position(|byte| !byte.is_ascii_digit() && byte != b'.').unwrap_or(from.len());
    // A range such as `1..5` has two numbers, and a sentence may end with one.
    let found = from[..end].split("..").next().unwrap_or_default().trim_end_matches('.');
    plain_number(found) == Some(number)
}

/// Whether `before` ends with a minus sign, and not with a hyphen as in `2020-` or `order-`.
fn is_minus(before: &str) -> bool {
    before.strip_suffix('-').is_some_and(|rest| !last_byte(rest).is_some_and(|byte| byte.is_ascii_alphanumeric()))
}

/// The last byte of a JSON text, unless it is part of an escape.
fn last_byte(text: &str) -> Option<u8> {
    match text.as_bytes() {
        [.., b'\\', _] | [.., b'\\', b'u', _, _, _, _] => None,
        bytes => bytes.last().copied(),
    }
}
