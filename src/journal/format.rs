//! A journal as text: JSON lines, each with a checksum that covers all the lines before it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{
    entry::{Entry, Start},
    error::JournalError,
    record::Journal,
};

const VERSION: u32 = 2;
/// How every journal begins, whatever its version.
pub(super) const MAGIC: &str = r#"{"ptcJournal":"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    ptc_journal: u32,
}

#[derive(Deserialize)]
struct Line<'a> {
    sum: &'a str,
    #[serde(borrow)]
    entry: &'a RawValue,
}

/// The checksum of the lines so far.
#[derive(Default)]
pub(super) struct Chain(String);

impl Chain {
    /// Returns all of `journal` as text. Later entries can be appended with [`line`](Self::line).
    pub(super) fn begin(&mut self, journal: &Journal) -> String {
        let mut text = format!("{MAGIC}{VERSION}}}\n{}", self.line(&journal.start));
        text.extend(journal.entries.iter().map(|entry| self.line(entry)));
        text
    }

    pub(super) fn line(&mut self, entry: &impl Serialize) -> String {
        // A tool's JSON may contain line breaks. They can only lie between tokens, so spaces can replace them.
        let entry = serde_json::to_string(entry).expect("entries always serialise").replace(['\n', '\r'], " ");
        self.extend(&entry);
        format!("{{\"sum\":\"{}\",\"entry\":{entry}}}\n", self.0)
    }

    fn read<T: DeserializeOwned>(&mut self, line: &str) -> Result<T, String> {
        let Line { sum, entry } = serde_json::from_str(line).map_err(|_| "is not an entry")?;
        self.extend(entry.get());
        if sum != self.0 {
            return Err("fails its checksum".into());
        }
        serde_json::from_str(entry.get()).map_err(|error| format!("is not understood: {error}"))
    }

    fn extend(&mut self, entry: &str) {
        self.0 = crate::text::hex(&Sha256::new().chain_update(&self.0).chain_update(entry).finalize()[..8]);
    }
}

impl fmt::Display for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Chain::default().begin(self))
    }
}

impl FromStr for Journal {
    type Err = JournalError;

    fn from_str(text: &str) -> Result<Self, JournalError> {
        let damaged = |number: usize, problem: &str| JournalError::Damaged(format!("line {number} {problem}"));
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut lines = text.split_inclusive('\n').zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let (header, number) = lines.next().unwrap_or(("", 1));
        let version = match serde_json::from_str(header) {
            Ok(Header { ptc_journal: version @ 1..=VERSION }) => version,
            Ok(Header { ptc_journal }) => return Err(JournalError::Version(ptc_journal)),
            Err(_) => return Err(damaged(number, "is not the header of a journal")),
        };
        let mut chain = Chain::default();
        let (start, number) = lines.next().unwrap_or(("", number + 1));
        let mut start: Start = chain.read(start).map_err(|problem| damaged(number, &problem))?;
        if version == 1 {
            // Version 1 kept only the order of results, so each call is taken to follow the result before it.
            for (effect, number) in start.effects.iter_mut().zip(0..) {
                (effect.number, effect.settled_at) = (number, number + 1);
            }
        }
        let mut entries = Vec::new();
        for (line, number) in lines {
            match chain.read(line) {
                Ok(Entry::Outgrown) => return Err(JournalError::Outgrown),
                Ok(entry) => entries.push(entry),
                // The process was killed while writing this last line, so it never acted on the entry.
                Err(_) if is_torn(line) => break,
                Err(problem) => return Err(damaged(number, &problem)),
            }
        }
        Ok(Self { start, entries, path: None })
    }
}

fn is_torn(line: &str) -> bool {
    !line.ends_with('\n') && line.starts_with('{') && serde_json::from_str::<&RawValue>(line).is_err()
}
