//! The file of results: one line of JSON an attempt, only ever appended to.

use std::{
    fmt,
    fs::File,
    io::{Read, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    common::{
        Error,
        agent::{End, Exchange, usage},
        note,
    },
    schedule::Slot,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub(crate) slot: Slot,
    /// `None` if the attempt was not graded, as after Ctrl-C. The next run then makes it again.
    pub(crate) passed: Option<bool>,
    pub(crate) failed_checks: Vec<String>,
    pub(crate) end: End,
    /// From the first request to the end; the start of servers and the grading are left out.
    pub(crate) seconds: f64,
    pub(crate) requests: Vec<Exchange>,
    pub(crate) settings: Value,
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Slot { task, arm, repeat } = &self.slot;
        let grade = match self.passed {
            Some(true) => "passed".into(),
            Some(false) => format!("failed ({})", self.failed_checks.join("; ")),
            None => "not graded".into(),
        };
        let (requests, tokens) = (self.requests.len(), usage(&self.requests).total());
        write!(f, "{task}, {arm}, #{repeat}: {grade}; {}; requests: {requests}; tokens: {tokens}", self.end)
    }
}

pub(crate) struct RecordFile(File);

impl RecordFile {
    /// Opens the file for this process alone, and returns what it holds.
    pub(crate) fn open(path: &Path) -> Result<(Self, Vec<Record>), Error> {
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(|e| at(path, e))?;
        file.try_lock().map_err(|_| at(path, "another run is writing to it"))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let (records, whole) = parse(path, &bytes)?;
        file.set_len(whole as u64)?;
        if bytes[..whole].last().is_some_and(|&last| last != b'\n') {
            file.write_all(b"\n")?;
        }
        Ok((Self(file), records))
    }

    pub(crate) fn append(&mut self, record: &Record) -> Result<(), Error> {
        self.0.write_all((serde_json::to_string(record)? + "\n").as_bytes())?;
        Ok(self.0.sync_data()?)
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<Record>, Error> {
    let (records, _) = parse(path, &std::fs::read(path).map_err(|error| at(path, error))?)?;
    if records.iter().any(|record| record.settings != records[0].settings) {
        return Err(at(path, "its records were made with different settings"));
    }
    Ok(records)
}

/// The records, and the length of `bytes` without a last record that a crash cut short.
fn parse(path: &Path, bytes: &[u8]) -> Result<(Vec<Record>, usize), Error> {
    let mut records = Vec::new();
    for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match serde_json::from_slice(text) {
            Ok(record) => records.push(record),
            Err(_) if text.is_empty() => {}
            Err(error) if error.is_eof() && !line.ends_with(b"\n") && text.starts_with(b"{") => {
                note(&format!("{}: leaving out line {}, which is cut short", path.display(), index + 1));
                return Ok((records, bytes.len() - line.len()));
            }
            Err(error) => return Err(at(path, format!("line {} is not a record: {error}", index + 1))),
        }
    }
    Ok((records, bytes.len()))
}

fn at(path: &Path, problem: impl fmt::Display) -> Error {
    format!("{}: {problem}", path.display()).into()
}
