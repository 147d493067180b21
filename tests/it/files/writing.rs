use std::{
    fs::{self, Permissions},
    io::Read,
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::{Value, json};

use super::Folder;

async fn write(folder: &Folder, path: &str, content: &str) -> Result<Value, String> {
    folder.call("write_file", json!({ "path": path, "content": content })).await
}

#[tokio::test]
async fn a_write_creates_folders_and_leaves_nothing_else() {
    let folder = Folder::new(&[]);
    assert_eq!(write(&folder, "a/b/c.txt", "é").await, Ok(json!({ "size": 2 })));
    assert_eq!(fs::read_to_string(folder.path("a/b/c.txt")).unwrap(), "é");
    assert_eq!(folder.list(json!({})).await, ["a/b/c.txt"]);
}

#[tokio::test]
async fn a_reader_of_the_old_file_never_sees_the_new_content() {
    let folder = Folder::new(&[("a.txt", "old")]);
    let (mut reader, mut seen) = (fs::File::open(folder.path("a.txt")).unwrap(), String::new());
    write(&folder, "a.txt", "new").await.unwrap();
    reader.read_to_string(&mut seen).unwrap();
    assert_eq!((seen.as_str(), fs::read_to_string(folder.path("a.txt")).unwrap().as_str()), ("old", "new"));
}

#[tokio::test]
async fn permissions_links_and_the_byte_order_mark_survive() {
    let folder = Folder::new(&[("real/a.csv", "\u{feff}old")]);
    fs::set_permissions(folder.path("real/a.csv"), Permissions::from_mode(0o710)).unwrap();
    symlink("real/a.csv", folder.path("link")).unwrap();
    write(&folder, "link", "new").await.unwrap();
    assert!(folder.path("link").is_symlink());
    assert_eq!(fs::read_to_string(folder.path("real/a.csv")).unwrap(), "\u{feff}new");
    assert_eq!(folder.path("real/a.csv").metadata().unwrap().permissions().mode() & 0o777, 0o710);
}

#[tokio::test]
async fn a_read_only_file_or_a_folder_is_not_replaced() {
    let folder = Folder::new(&[("docs/a.txt", "old")]);
    fs::set_permissions(folder.path("docs/a.txt"), Permissions::from_mode(0o444)).unwrap();
    assert_eq!(write(&folder, "docs/a.txt", "new").await, Err("docs/a.txt: the file is read-only".into()));
    assert_eq!(write(&folder, "docs", "new").await, Err("docs: is a folder".into()));
    assert_eq!(fs::read_to_string(folder.path("docs/a.txt")).unwrap(), "old");
}

#[tokio::test]
async fn base64_is_written_as_bytes() {
    let folder = Folder::new(&[]);
    folder.call("write_file", json!({ "path": "a.bin", "content": "//4A", "encoding": "base64" })).await.unwrap();
    assert_eq!(fs::read(folder.path("a.bin")).unwrap(), [0xff, 0xfe, 0]);
}
