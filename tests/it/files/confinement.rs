use std::{fs, os::unix::fs::symlink, process::Command};

use serde_json::json;

use super::Folder;

fn with_links_out() -> Folder {
    let folder = Folder::new(&[("docs/a.txt", "open")]);
    symlink("../secret.txt", folder.path("relative")).unwrap();
    symlink(folder.outer.path().join("secret.txt"), folder.path("absolute")).unwrap();
    symlink("..", folder.path("up")).unwrap();
    symlink("../new.txt", folder.path("dangling")).unwrap();
    symlink(".", folder.path("docs/cycle")).unwrap();
    folder
}

#[tokio::test]
async fn no_path_leads_out_of_the_root() {
    let folder = with_links_out();
    let absolute = folder.outer.path().join("secret.txt");
    let paths =
        ["../secret.txt", "docs/../../secret.txt", "relative", "absolute", "up/secret.txt", "up/new/b", "dangling"];
    for path in paths.into_iter().chain(absolute.to_str()) {
        for (tool, arguments) in [
            ("read_file", json!({ "path": path })),
            ("list_files", json!({ "path": path })),
            ("search_files", json!({ "path": path, "pattern": "" })),
            ("write_file", json!({ "path": path, "content": "changed" })),
        ] {
            let error = folder.call(tool, arguments).await.unwrap_err();
            assert!(error.contains("outside the root"), "{tool} {path}: {error}");
        }
    }
    assert!(folder.call("write_file", json!({ "path": "new/../../b", "content": "" })).await.is_err());
    assert!(folder.call("list_files", json!({ "glob": "../*" })).await.is_err());
    assert!(!folder.path("new").exists());
    assert_eq!(fs::read_to_string(absolute).unwrap(), "hidden");
    assert_eq!(fs::read_dir(folder.outer.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_walk_follows_only_links_to_files_inside() {
    let folder = with_links_out();
    symlink("docs/a.txt", folder.path("inside")).unwrap();
    assert_eq!(folder.list(json!({})).await, ["docs/a.txt", "inside"]);
    assert_eq!(folder.call("search_files", json!({ "pattern": "hidden" })).await.unwrap()["matches"], json!([]));
}

#[tokio::test]
async fn a_fifo_is_refused_rather_than_waited_for() {
    let folder = Folder::new(&[]);
    assert!(Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    let refused = Err("pipe: not a regular file".into());
    assert_eq!(folder.call("read_file", json!({ "path": "pipe" })).await, refused);
    assert_eq!(folder.call("write_file", json!({ "path": "pipe", "content": "" })).await, refused);
    assert_eq!(
        folder.call("search_files", json!({ "pattern": "" })).await,
        Ok(json!({ "matches": [], "skipped": [] }))
    );
}
