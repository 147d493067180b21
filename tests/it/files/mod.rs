//! The file tools, called as a model calls them.

mod confinement;
mod reading;
mod writing;

use std::{fs, path::PathBuf};

use ptc_host::{CancellationToken, Mode, Registry, Runtime, Session, ToolCall, files::FileTools};
use serde_json::Value;
use tempfile::TempDir;

/// A root with these files, beside which lies `secret.txt`.
struct Folder {
    outer: TempDir,
    session: Session,
}

impl Folder {
    fn new(files: &[(&str, &str)]) -> Self {
        let outer = tempfile::tempdir().unwrap();
        let root = outer.path().join("root");
        fs::create_dir(&root).unwrap();
        fs::write(outer.path().join("secret.txt"), "hidden").unwrap();
        for (path, content) in files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), content).unwrap();
        }
        let tools = Registry::new();
        tools.set_mode(Mode::Native);
        tools.replace([], FileTools::open(root).unwrap().allow_write().tools()).unwrap();
        Self { outer, session: Runtime::builder().tools(tools).build().unwrap().session() }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.outer.path().join("root").join(path)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        let mut results = self.session.execute([ToolCall::new("1", tool, arguments)], CancellationToken::new()).await;
        results.remove(0).result.map(|json| json.parse().unwrap()).map_err(|error| error.message)
    }

    async fn list(&self, arguments: Value) -> Vec<String> {
        let entries = self.call("list_files", arguments).await.unwrap();
        entries.as_array().unwrap().iter().map(|entry| entry["path"].as_str().unwrap().into()).collect()
    }
}

#[test]
fn writing_is_absent_unless_allowed() {
    let tools = FileTools::open(".").unwrap().tools();
    assert_eq!(tools.iter().map(|tool| tool.name()).collect::<Vec<_>>(), ["list_files", "read_file", "search_files"]);
    assert!(tools.iter().all(|tool| tool.fixed_access() == Some(ptc_host::Access::ReadOnly)));
}

#[test]
fn a_missing_root_is_named() {
    assert!(FileTools::open("no/such/folder").unwrap_err().to_string().contains("no/such/folder"));
}
