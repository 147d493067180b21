//! The globals that Node has and QuickJS lacks.

mod csv;
#[cfg(feature = "intl")]
mod intl;
mod yaml;

use std::{fs, path::Path};

use ptc_host::{ErrorKind, Limits};

use crate::support::{World, assert_fails, output};

/// Runs each program in a folder under `tests/`. The second suite checks that Node prints the same.
async fn assert_fixtures_print_as_expected(folder: &str) {
    let session = World::new().session();
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let programs: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "js")).collect();
    assert!(!programs.is_empty());
    for program in programs {
        let step = session.run(fs::read_to_string(&program).unwrap()).await;
        let expected = fs::read_to_string(program.with_extension("out")).unwrap();
        assert_eq!(output(&step), expected.trim_end(), "{}", program.display());
    }
}

#[tokio::test]
async fn web_globals_behave_as_in_node() {
    assert_fixtures_print_as_expected("globals").await;
}

#[tokio::test]
async fn changes_to_a_global_do_not_reach_the_next_run() {
    let session = World::new().session();
    for _ in 0..4 {
        let step = session.run("const seen = Buffer.from('a').toString(); Buffer.from = URL = null; return seen").await;
        assert_eq!(output(&step), "a");
    }
}

#[tokio::test]
async fn each_run_has_its_own_random_ids() {
    let session = World::new().session();
    let (first, second) = (session.run("crypto.randomUUID()").await, session.run("crypto.randomUUID()").await);
    assert_ne!(output(&first), output(&second));
}

#[tokio::test]
async fn an_error_in_a_global_points_at_the_program() {
    let step = World::new().session().run("const text = 'no scheme'\nnew URL(text)").await;
    assert_fails(&step, ErrorKind::Exception, &["Invalid URL"]);
    assert_eq!(step.error.unwrap().line, Some(2));
    assert!(!step.output.contains("globals/"), "{}", step.output);
}

#[tokio::test]
async fn what_is_missing_says_what_to_write_instead() {
    let session = World::new().session();
    for (code, advice) in [
        ("/(a)/.test('a'); return RegExp.$1", "exec or match"),
        ("crypto.createHash('sha256')", "crypto.subtle.digest"),
        ("crypto.randomBytes(4)", "crypto.getRandomValues"),
        ("await crypto.subtle.digest('MD5', Buffer.from('a'))", "MD5 is not supported; use SHA-256"),
        ("new TextDecoder('shift_jis')", "use utf-8"),
    ] {
        assert_fails(&session.run(code).await, ErrorKind::Exception, &[advice]);
    }
}

#[tokio::test]
async fn a_deep_value_is_cloned_without_overflowing_the_stack() {
    let code = "let list = null, depth = 0
        for (let i = 0; i < 50_000; i++) list = { next: list }
        for (let node = structuredClone(list); node; node = node.next) depth++
        return depth";
    assert_eq!(output(&World::new().session().run(code).await), "50000");
}

#[tokio::test]
async fn bytes_count_against_the_memory_limit() {
    let mut limits = Limits::default();
    limits.memory = 16 << 20;
    let session = World::new().builder().limits(limits).build().unwrap().session();
    let step = session.run("const text = 'a'.repeat(1 << 20), kept = []; for (;;) kept.push(Buffer.from(text))").await;
    assert_fails(&step, ErrorKind::Memory, &[]);
}

#[cfg(not(feature = "intl"))]
#[tokio::test]
async fn without_the_intl_feature_locale_methods_are_refused() {
    let session = World::new().session();
    for code in
        ["(1).toLocaleString('de')", "new Date().toLocaleDateString()", "'a'.localeCompare('B')", "Intl.Collator()"]
    {
        assert_fails(&session.run(code).await, ErrorKind::Exception, &["built without the \"intl\" feature"]);
    }
}
