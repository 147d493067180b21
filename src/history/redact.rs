//! Keeps secrets out of the history.

use std::{
    cmp::Reverse,
    sync::{Arc, LazyLock},
};

use regex::{Captures, Regex};

use crate::text::clip;

const MASK: &str = "[redacted]";
/// A shorter value is masked where its name gives it away, but not wherever else it occurs.
const SHORTEST: usize = 6;
/// The most secrets that are learnt from one run, since each costs a pass over every text.
const MOST_LEARNT: usize = 32;
/// How far past a cut a secret is still looked for, so that the cut does not leave its beginning.
const MARGIN: usize = 4096;

/// Matches secrets by their names or their shapes. The secret is the one group that takes part in a match.
static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i-u:pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[_-]?key|authorization|cookie|credentials?)";
    let alternatives = [
        &format!(r#"{name}["']?[ ]*[:=][ ]*(?:"((?:[^"\\\n]|\\.)+)|'([^'\n]+)|`([^`\n]+))"#),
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
        for found in arguments.flat_map(|text| PATTERN.captures_iter(text)) {
            let secret = secret_of(&found).as_str();
            if secret.len() >= SHORTEST && all.0.len() < self.0.len() + MOST_LEARNT {
                all.add([secret.to_owned()]);
            }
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
        let masked = PATTERN.replace_all(&text, |found: &Captures<'_>| {
            let (whole, secret) = (found.get_match(), secret_of(found));
            [&text[whole.start()..secret.start()], MASK, &text[secret.end()..whole.end()]].concat()
        });
        clip(&masked, max).into_owned()
    }
}

fn secret_of<'a>(found: &Captures<'a>) -> regex::Match<'a> {
    found.iter().skip(1).flatten().next().expect("every alternative has a group")
}
