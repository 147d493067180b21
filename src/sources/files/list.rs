//! `list_files`, and the walk that it shares with `search_files`.

use std::{
    io,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use tokio_util::sync::CancellationToken;

use super::{
    common::{invalid, stop_if_cancelled, without_defaults},
    root::{Root, failure, or_dot, require_file},
};
use crate::tool::ToolError;

pub(super) const DESCRIPTION: &str = "List the files under a folder, at any depth, sorted. Paths are from the root.";

const MAX_FILES: usize = 200_000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(transform = without_defaults)]
pub(super) struct Selection {
    /// Default: the root.
    pub(super) path: String,
    /// From path, such as **/*.md.
    pub(super) glob: String,
    /// A glob of files and folders to skip.
    pub(super) exclude: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct ListedFile {
    #[serde(serialize_with = "lossy")]
    pub(super) path: PathBuf,
    #[schemars(with = "f64")]
    size: u64,
}

pub(super) fn list(
    root: &Root,
    selection: Selection,
    cancel: &CancellationToken,
) -> Result<Vec<ListedFile>, ToolError> {
    let start = root.relative(&selection.path);
    let glob = Glob::new(if selection.glob.is_empty() { "**" } else { &selection.glob })?;
    let exclude = Glob::new(&selection.exclude)?;

    let metadata = root.metadata(&start).map_err(|error| failure(&start, &error))?;
    if !metadata.is_dir() {
        require_file(&metadata).map_err(|error| failure(&start, &error))?;
        return Ok(vec![ListedFile { path: start, size: metadata.len() }]);
    }

    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let from_root = start.join(&folder);
        let unlistable = |error: io::Error| {
            let advice = if folder.as_os_str().is_empty() { "" } else { "; skip it with `exclude`" };
            ToolError::new(failure(&from_root, &error).message + advice)
        };
        for entry in root.dir.read_dir(or_dot(&from_root)).map_err(unlistable)? {
            stop_if_cancelled(cancel)?;
            let entry = entry.map_err(unlistable)?;
            let below = folder.join(entry.file_name());
            if exclude.matcher.is_match(&below) {
                continue;
            }
            // A link to a folder is not followed: it may form a cycle, and its files have another name.
            if entry.file_type().map_err(unlistable)?.is_dir() {
                folders.extend((glob.may_match_under(&below) && !exclude.covers(&below)).then_some(below));
            } else if glob.matcher.is_match(&below) {
                let path = start.join(below);
                // This fails for a link that dangles or leaves the root, and such a link is not listed.
                let file = root.metadata(&path).ok().filter(|metadata| metadata.is_file());
                files.extend(file.map(|metadata| ListedFile { path, size: metadata.len() }));
            }
            if files.len() > MAX_FILES {
                return Err(format!("more than {MAX_FILES} files; narrow `path` or `glob`, or use `exclude`").into());
            }
        }
    }
    files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(files)
}

/// A glob, with what its text tells about where matches can be.
struct Glob {
    matcher: GlobSet,
    /// The glob's leading path components that have no wildcard.
    prefix: PathBuf,
    /// The most path components that a match can have.
    depth: usize,
    takes_subtrees: bool,
}

impl Glob {
    fn new(text: &str) -> Result<Self, ToolError> {
        if text.starts_with('/') || text.split('/').any(|part| part == "..") {
            return Err(invalid("a glob cannot start with / or contain ..; name the folder in `path`"));
        }
        let text = text.trim_start_matches("./").trim_end_matches('/');
        let glob = GlobBuilder::new(text).literal_separator(true).empty_alternates(true).build().map_err(invalid)?;
        Ok(Self {
            matcher: GlobSet::new([glob]).map_err(invalid)?,
            prefix: text.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).collect(),
            depth: if text.contains("**") { usize::MAX } else { text.split('/').count() },
            takes_subtrees: text.ends_with("/**"),
        })
    }

    fn may_match_under(&self, folder: &Path) -> bool {
        folder.components().count() < self.depth
            && (folder.starts_with(&self.prefix) || self.prefix.starts_with(folder))
    }

    /// Whether everything under `folder` matches, as everything under `build` matches `build/**`.
    fn covers(&self, folder: &Path) -> bool {
        self.takes_subtrees && self.matcher.is_match(folder.join(""))
    }
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
