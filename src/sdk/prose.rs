//! Prepares descriptions and names from tool sources for the SDK, so that none can break out of a comment.

use serde_json::Value;

use crate::text::{clip, is_identifier};

/// `text` without blank lines, common indentation, control characters or the breaks that only wrap a paragraph.
/// Lines end in `\n` alone.
pub(super) fn tidy(text: &str) -> String {
    /// A line this long is taken to be wrapped, and is joined to the next one.
    const WRAPPED_WIDTH: usize = 60;
    let text = text.replace("\r\n", "\n");
    let lines = || text.split(ends_line).map(str::trim_end);
    // The first line is skipped, because in a Python docstring it follows the quotes and has no indentation.
    let margin = lines().skip(1).filter(|line| !line.is_empty()).map(indentation).min().unwrap_or(0);
    let (mut tidied, mut previous, mut in_code) = (String::new(), "", false);
    for line in lines() {
        let line = &line[indentation(line).min(margin)..];
        in_code ^= line.trim_start().starts_with("```");
        let wraps = !in_code && previous.len() >= WRAPPED_WIDTH && !starts_item(line);
        if !line.is_empty() && !tidied.is_empty() {
            tidied.push(if wraps { ' ' } else { '\n' });
        }
        let content = if tidied.is_empty() { line.trim_start() } else { line };
        tidied.extend(content.chars().map(|c| if c.is_control() { ' ' } else { c }));
        previous = line;
    }
    tidied
}

fn ends_line(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Whether `line` begins a list item, a heading, a table row or a labelled entry.
fn starts_item(line: &str) -> bool {
    let word = line.split(' ').next().unwrap_or_default();
    let is_numbered = word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with(['.', ')']);
    is_numbered || word.ends_with(':') || line.starts_with([' ', '\t', '-', '*', '•', '#', '|']) || word == "```"
}

/// The first sentence of `text`, on one line.
pub(super) fn first_sentence(text: &str) -> String {
    const LONGEST: usize = 200;
    let text = tidy(text);
    let line = text.lines().next().unwrap_or_default();
    let ends_sentence = |&(at, mark): &(usize, &str)| {
        let is_abbreviation = ["e.g", "i.e", "etc", "vs", "incl", ".."].iter().any(|word| line[..at].ends_with(word));
        !mark.is_ascii() || (line[at + 1..].starts_with(' ') && !is_abbreviation)
    };
    let end = line.match_indices(['.', '。', '！', '？']).find(ends_sentence);
    clip(end.map_or(line, |(at, mark)| &line[..at + mark.len()]), LONGEST).into_owned()
}

/// Joins two texts from [`tidy`], leaving out the second if the first starts with it.
pub(super) fn join(first: &str, second: &str) -> String {
    let separator = match (first, second) {
        (text, "") | ("", text) => return text.to_owned(),
        _ if first.starts_with(second) => return first.to_owned(),
        _ if first.contains('\n') || second.contains('\n') => "\n",
        _ if first.ends_with('.') => " ",
        _ => "; ",
    };
    format!("{first}{separator}{second}")
}

/// Writes a text from `tidy` as `//` comments.
pub(super) fn comment(text: &str) -> String {
    text.lines().flat_map(|line| ["// ", line, "\n"]).collect()
}

/// `value` as JSON on one line. The characters that end a line only in JavaScript are escaped too.
pub(super) fn literal(value: &Value) -> String {
    let json = value.to_string();
    if json.is_ascii() {
        return json;
    }
    json.chars().map(|c| if ends_line(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// `name` as the key of a member.
pub(super) fn key(name: &str) -> String {
    // `new(…)` would declare a constructor.
    if is_identifier(name) && name != "new" { name.to_owned() } else { literal(&name.into()) }
}

/// The words of a name or a text, split at punctuation and at the capitals in `camelCase` and `HTTPServer`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let starts_word = |at: &usize| match rest.as_bytes()[at - 1..] {
                [b'a'..=b'z', b'A'..=b'Z', ..] => true,
                // Split after an acronym only before two lowercase letters, so that the plural `URLs` stays whole.
                [b'A'..=b'Z', b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..] => true,
                _ => false,
            };
            let (word, after) = rest.split_at((1..rest.len()).find(starts_word).unwrap_or(rest.len()));
            rest = after;
            (!word.is_empty()).then_some(word)
        })
    })
}
