//! `read_file`.

use std::io::{self, Read};

use base64::{Engine, engine::general_purpose::STANDARD};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{
    common::MAX_BYTES,
    root::{Root, failure},
};
use crate::{text::byte_size, tool::ToolError};

pub(super) const DESCRIPTION: &str = "Read a whole file.";
pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    Base64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    #[serde(default)]
    encoding: Encoding,
}

pub(super) fn read(root: &Root, arguments: Arguments, _: &CancellationToken) -> Result<String, ToolError> {
    let path = root.relative(&arguments.path);
    root.open_file(&path)
        .and_then(read_whole)
        .and_then(|bytes| decode(bytes, arguments.encoding))
        .map_err(|error| failure(&path, &error))
}

fn read_whole(file: cap_std::fs::File) -> io::Result<Vec<u8>> {
    let (size, limit) = (file.metadata()?.len(), MAX_BYTES as u64);
    if size <= limit {
        let mut bytes = Vec::with_capacity(size as usize);
        // Limit the read too, because the file may have grown since its size was checked.
        if file.take(limit + 1).read_to_end(&mut bytes)? <= MAX_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other(format!("larger than {}; use search_files on it", byte_size(MAX_BYTES))))
}

fn decode(mut bytes: Vec<u8>, encoding: Encoding) -> io::Result<String> {
    if encoding == Encoding::Base64 {
        return Ok(STANDARD.encode(bytes));
    }
    if bytes.starts_with(BOM) {
        bytes.drain(..BOM.len());
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("not UTF-8 text; read it with encoding: \"base64\""))
}
