//! Keeps secrets out of the history.

use std::{
    cmp::Reverse,
    ops::Range,
    sync::{Arc, LazyLock},
};

use regex::Regex;

use crate::text::clip;

const MASK: &str = "[redacted]";
/// A shorter value is masked where its name gives it away, but not wherever else it occurs.
const SHORTEST: usize = 6;
/// The most secrets that are learnt from one run, since each costs a pass over every text.
const MOST_LEARNT: usize = 32;
/// How far past a cut a secret is still looked for, so that the cut does not leave its beginning.
const MARGIN: usize = 4096;

/// Matches secrets by their names or their shapes. The secret is the one group that takes part in a match, except that
/// an opening bracket stands for all up to its partner.
static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let password = r"(?i-u:pass(?:word|wd|phrase))[0-9]?";
    let other = r"(?i-u:secret|token|(?:api|access|private|secret)[_-]?key|authorization|cookie|credentials?)";
    let name = format!("(?:{password}|{other})");
    let alternatives = [
        // A quote that is followed by one of these marks closes a string, as in `"TOKEN=" + token`.
        &format!(
            r#"{name}["']?[ ]*[:=][ ]*(?:"((?:[^"\\\n+,;) ]|\\.)(?:[^"\\\n]|\\.)*)|'([^'\n+,;) ][^'\n]*)|`([^`\n]+))"#
        ),
        &format!(r#"{name}(?:\\?["'])?[ ]*:[ ]*([\[{{])"#),
        &format!(r#"{password}(?:\\?["'])?[ ]*[:=][ ]*([0-9]+)(?-u:\b)"#),
        // The same inside a JSON string, where the quotes are escaped; and in `.env` files, YAML and queries.
        &format!(r#"{name}(?:\\")?[ ]*[:=][ ]*\\"([^"\\\n]+)"#),
        &format!(r#"{name}(?:=|: )((?:Bearer |Basic )?[A-Za-z0-9_/+~!@#%^*=-]{{6,}}[A-Za-z0-9_/+~!@#%^*=.-]*)"#),
        r"Bearer ([A-Za-z0-9._~+/=-]{12,})",
        r#"://[^/:@ "'\n]*:([^/@ "'\n]+)@"#,
        r"(?-u:\b)((?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza)[A-Za-z0-9_-]{16,})",
        r"(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)",
        r"PRIVATE KEY-----([A-Za-z0-9+/=\\ \r\n]{16,})",
    ];
    Regex::new(&alternatives.join("|")).expect("a valid pattern")
});

/// Texts to mask wherever they occur, the longest first.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Vec<String>>);

impl Secrets {
    pub(crate) fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
            if !self.0.contains(&secret) {
                let known = Arc::make_mut(&mut self.0);
                known.push(secret);
                known.sort_by_key(|secret| Reverse(secret.len()));
            }
        }
    }

    /// These secrets and those that `arguments` give away, which a program or its output may hold under other names.
    pub(super) fn with_those_in<'a>(&self, arguments: impl Iterator<Item = &'a str>) -> Self {
        let mut all = self.clone();
        for secret in arguments.flat_map(|text| find(text).map(|place| &text[place])) {
            // Of an object or a list, take the strings that no colon follows.
            let parts: Vec<&str> = secret.split('"').collect();
            let strings = parts[1..].chunks_exact(2).filter(|pair| !pair[1].starts_with(':')).map(|pair| pair[0]);
            let values: Vec<&str> = if secret.starts_with(['[', '{']) { strings.collect() } else { vec![secret] };
            let room = (self.0.len() + MOST_LEARNT).saturating_sub(all.0.len());
            let values = values.into_iter().filter(|value| value.len() >= SHORTEST).take(room);
            // A program or its output may have the text without JSON's escapes.
            all.add(values.flat_map(|value| {
                [value.to_owned(), serde_json::from_str(&format!("\"{value}\"")).unwrap_or_default()]
            }));
        }
        all
    }

    /// The first `max` bytes of `text`, with its secrets masked.
    pub(super) fn redact(&self, text: &str, max: usize) -> String {
        let mut text = clip(text, max + MARGIN).into_owned();
        for secret in self.0.iter() {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        let (mut masked, mut copied) = (String::new(), 0);
        for secret in find(&text) {
            masked.extend([&text[copied..secret.start], MASK]);
            copied = secret.end;
        }
        clip(&(masked + &text[copied..]), max).into_owned()
    }
}

/// The places of the secrets that `text` gives away, in order.
fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let secret = PATTERN.captures_at(text, from)?.iter().skip(1).flatten().next()?;
        from = if ["[", "{"].contains(&secret.as_str()) { end_of_brackets(text, secret.start()) } else { secret.end() };
        Some(secret.start()..from)
    })
}

/// The offset after the bracket that closes the one at `start`, or else the end of `text`.
fn end_of_brackets(text: &str, start: usize) -> usize {
    let (mut depth, mut is_quoted) = (0, false);
    let closes = |byte: u8| {
        is_quoted ^= byte == b'"';
        if !is_quoted {
            depth += i32::from(b"[{".contains(&byte)) - i32::from(b"]}".contains(&byte));
        }
        depth == 0
    };
    text[start..].bytes().position(closes).map_or(text.len(), |length| start + length + 1)
}
