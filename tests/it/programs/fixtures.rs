//! Each `tests/programs/*/NAME.ts` prints exactly `NAME.out`.

use std::fs;
use std::path::Path;

use super::session;

async fn check(folder: &str, succeeds: bool) {
    let session = session();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(folder);
    let mut programs: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    programs.retain(|path| path.extension().is_some_and(|extension| extension == "ts"));
    assert!(!programs.is_empty());
    for path in programs {
        let source = fs::read_to_string(&path).unwrap();
        let expected = fs::read_to_string(path.with_extension("out")).unwrap();
        let saved_on_windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        for source in [source, saved_on_windows] {
            let step = session.run(&source).await;
            assert_eq!((step.ok, step.output.as_str()), (succeeds, expected.trim_end()), "{}", path.display());
        }
    }
}

#[tokio::test]
async fn the_language_is_that_of_node() {
    check("language", true).await;
}

#[tokio::test]
async fn programs_run_in_the_forms_that_models_send() {
    check("forms", true).await;
}

#[tokio::test]
async fn failures_read_as_recorded() {
    check("errors", false).await;
}
