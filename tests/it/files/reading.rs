use std::fs;

use serde_json::json;

use super::Folder;

const TREE: [(&str, &str); 5] =
    [("b.md", "two"), ("a.txt", "1"), (".env", ""), ("src/[id]/c.md", ""), ("src/build/d.txt", "")];

#[tokio::test]
async fn a_listing_has_every_file_in_order_with_its_size() {
    let folder = Folder::new(&TREE);
    assert_eq!(folder.list(json!({})).await, [".env", "a.txt", "b.md", "src/[id]/c.md", "src/build/d.txt"]);
    assert_eq!(folder.call("list_files", json!({ "glob": "*.md" })).await, Ok(json!([{ "path": "b.md", "size": 3 }])));
}

#[tokio::test]
async fn path_glob_and_exclude_narrow_a_listing() {
    let folder = Folder::new(&TREE);
    for (arguments, expected) in [
        (json!({ "glob": "**/*.md" }), &["b.md", "src/[id]/c.md"][..]),
        (json!({ "glob": "./src/*/*.txt" }), &["src/build/d.txt"]),
        (json!({ "glob": "{a.txt,src/build/*}" }), &["a.txt", "src/build/d.txt"]),
        (json!({ "path": "src/[id]/" }), &["src/[id]/c.md"]),
        (json!({ "path": "./src", "glob": "build/*" }), &["src/build/d.txt"]),
        (json!({ "path": "a.txt" }), &["a.txt"]),
        (json!({ "path": "src", "exclude": "**/build" }), &["src/[id]/c.md"]),
        (json!({ "exclude": "src/**" }), &[".env", "a.txt", "b.md"]),
        (json!({ "path": "src", "exclude": "*/*.txt" }), &["src/[id]/c.md"]),
    ] {
        assert_eq!(folder.list(arguments.clone()).await, expected, "{arguments}");
    }
}

#[tokio::test]
async fn a_missing_path_is_an_error_rather_than_an_empty_result() {
    let folder = Folder::new(&TREE);
    for tool in ["list_files", "read_file"] {
        assert_eq!(folder.call(tool, json!({ "path": "docs" })).await, Err("docs: no such file or folder".into()));
    }
}

#[tokio::test]
async fn text_loses_its_byte_order_mark_and_nothing_else() {
    let folder = Folder::new(&[("a.csv", "\u{feff}é,b\r\n")]);
    assert_eq!(folder.call("read_file", json!({ "path": "a.csv" })).await, Ok(json!("é,b\r\n")));
    assert_eq!(folder.call("read_file", json!({ "path": folder.path("a.csv") })).await, Ok(json!("é,b\r\n")));
}

#[tokio::test]
async fn bytes_that_are_not_text_come_only_as_base64() {
    let folder = Folder::new(&[]);
    fs::write(folder.path("a.bin"), [0xff, 0xfe, 0]).unwrap();
    assert!(folder.call("read_file", json!({ "path": "a.bin" })).await.unwrap_err().contains("not UTF-8"));
    assert_eq!(folder.call("read_file", json!({ "path": "a.bin", "encoding": "base64" })).await, Ok(json!("//4A")));
}

#[tokio::test]
async fn too_large_a_file_is_refused_rather_than_cut() {
    let folder = Folder::new(&[]);
    fs::File::create(folder.path("huge")).unwrap().set_len(33 << 20).unwrap();
    assert!(folder.call("read_file", json!({ "path": "huge" })).await.unwrap_err().contains("larger than 32 MiB"));
}

#[tokio::test]
async fn a_search_gives_lines_and_names_the_files_it_could_not_read() {
    let folder = Folder::new(&[("a.txt", "\u{feff}Total\r\nsubtotal\r\ntotal"), ("b.bin", "total\n\0")]);
    fs::write(folder.path("c.txt"), b"total\ncaf\xe9\n").unwrap();
    let expected = json!({
        "matches": [{ "path": "a.txt", "line": 1, "text": "Total" }, { "path": "a.txt", "line": 3, "text": "total" }],
        "skipped": [
            { "path": "b.bin", "reason": "binary, or not UTF-8" },
            { "path": "c.txt", "reason": "line 2 is not UTF-8" },
        ],
    });
    assert_eq!(folder.call("search_files", json!({ "pattern": "^total$", "ignoreCase": true })).await, Ok(expected));
}

#[tokio::test]
async fn too_many_matches_fail_the_search_rather_than_cut_it() {
    let folder = Folder::new(&[("a.txt", &format!("{}\n", "x".repeat(1 << 20)).repeat(33))]);
    assert!(folder.call("search_files", json!({ "pattern": "x" })).await.unwrap_err().contains("narrow the search"));
}

#[tokio::test]
async fn a_bad_pattern_says_what_is_wrong() {
    let error = Folder::new(&[]).call("search_files", json!({ "pattern": "f(" })).await.unwrap_err();
    assert!(error.contains("unclosed group"), "{error}");
}
