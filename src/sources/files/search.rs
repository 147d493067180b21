//! `search_files`.

use std::{
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    common::{MAX_BYTES, invalid, stop_if_cancelled, without_defaults},
    list::{Selection, list},
    read::BOM,
    root::{Root, reason},
};
use crate::{text::byte_size, tool::ToolError};

pub(super) const DESCRIPTION: &str =
    "Find every line that matches a regular expression. path, glob and exclude are as in list_files.";

/// Roughly what a match costs in JSON beside its path and text.
const MATCH_OVERHEAD: usize = 40;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(transform = without_defaults)]
pub(super) struct Arguments {
    pattern: String,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    path: String,
    #[serde(default)]
    glob: String,
    #[serde(default)]
    exclude: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Found {
    matches: Vec<Match>,
    skipped: Vec<Skipped>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Match {
    path: String,
    #[schemars(with = "f64")]
    line: u64,
    text: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Skipped {
    path: String,
    reason: String,
}

pub(super) fn search(root: &Root, arguments: Arguments, cancel: &CancellationToken) -> Result<Found, ToolError> {
    let Arguments { pattern, ignore_case, path, glob, exclude } = arguments;
    let regex = RegexBuilder::new(&pattern).case_insensitive(ignore_case).build().map_err(invalid)?;
    let mut search = Search { root, regex, cancel, bytes: 0 };
    let mut found = Found::default();
    for file in list(root, Selection { path, glob, exclude }, cancel)? {
        match search.file(&file.path) {
            Ok(matches) => found.matches.extend(matches),
            Err(error) => {
                found.skipped.push(Skipped { path: file.path.to_string_lossy().into(), reason: reason(&error) });
            }
        }
        stop_if_cancelled(cancel)?;
        if search.bytes > MAX_BYTES {
            return Err(format!("more than {} of matches; narrow the search", byte_size(MAX_BYTES)).into());
        }
    }
    Ok(found)
}

struct Search<'a> {
    root: &'a Root,
    regex: Regex,
    cancel: &'a CancellationToken,
    /// The size of the matches so far.
    bytes: usize,
}

impl Search<'_> {
    /// Finds the matching lines of one file. Stops early if the search is
    /// cancelled or too big; the caller reports that.
    fn file(&mut self, path: &Path) -> io::Result<Vec<Match>> {
        let mut reader = BufReader::with_capacity(64 << 10, self.root.open_file(path)?);
        let head = reader.fill_buf()?;
        if memchr::memchr(0, head).is_some() {
            return Err(io::Error::other("binary, or not UTF-8"));
        }
        if head.starts_with(BOM) {
            reader.consume(BOM.len());
        }
        let (path, mut buffer, mut matches) = (path.to_string_lossy(), Vec::new(), Vec::new());
        for line in 1.. {
            buffer.clear();
            let length = reader.by_ref().take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut buffer)?;
            if length > MAX_BYTES {
                return Err(io::Error::other(format!("line {line} is longer than {}", byte_size(MAX_BYTES))));
            }
            if length == 0 || self.bytes > MAX_BYTES || (line % 256 == 0 && self.cancel.is_cancelled()) {
                break;
            }
            let text = str::from_utf8(&buffer).map_err(|_| io::Error::other(format!("line {line} is not UTF-8")))?;
            let text = text.trim_end_matches(['\n', '\r']);
            if self.regex.is_match(text) {
                self.bytes += path.len() + text.len() + MATCH_OVERHEAD;
                matches.push(Match { path: path.to_string(), line, text: text.to_owned() });
            }
        }
        Ok(matches)
    }
}
