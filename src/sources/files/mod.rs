//! Tools that list, read, search and write the files under one folder.
//!
//! No path leaves the folder, by `..` or by a link. A result is complete, or the call fails.
//!
//! ```
//! use ptc_host::{Registry, files::FileTools};
//!
//! let tools = Registry::new();
//! for tool in FileTools::open("examples/data")?.tools() {
//!     tools.add(tool)?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod common;
mod list;
mod read;
mod root;
mod search;
mod write;

use std::{io, path::Path, sync::Arc};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use tokio_util::sync::CancellationToken;

use crate::tool::{Tool, ToolError};
use root::Root;

/// The file tools for one folder.
#[derive(Clone, Debug)]
pub struct FileTools {
    root: Arc<Root>,
    writable: bool,
}

impl FileTools {
    /// Opens the folder `root` for reading. The error names it.
    pub fn open(root: impl AsRef<Path>) -> io::Result<Self> {
        let path = root.as_ref();
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot open the folder {}: {error}", path.display()))
        };
        Ok(Self { root: Arc::new(Root::open(path).map_err(named)?), writable: false })
    }

    /// Adds `write_file`.
    #[must_use]
    pub fn allow_write(self) -> Self {
        Self { writable: true, ..self }
    }

    /// `list_files`, `read_file`, `search_files` and, if allowed, `write_file`, in the toolset `files`.
    pub fn tools(&self) -> Vec<Tool> {
        let mut tools = vec![
            self.tool("list_files", list::DESCRIPTION, list::list).read_only(),
            self.tool("read_file", read::DESCRIPTION, read::read).read_only(),
            self.tool("search_files", search::DESCRIPTION, search::search).read_only(),
        ];
        if self.writable {
            tools.push(self.tool("write_file", write::DESCRIPTION, write::write));
        }
        tools
    }

    fn tool<A, R>(
        &self,
        name: &str,
        description: &str,
        body: fn(&Root, A, &CancellationToken) -> Result<R, ToolError>,
    ) -> Tool
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema + Send + 'static,
    {
        let root = self.root.clone();
        Tool::new(name, description, move |arguments, call| {
            let root = root.clone();
            async move { tokio::task::spawn_blocking(move || body(&root, arguments, call.cancellation())).await? }
        })
        .toolset("files")
    }
}
