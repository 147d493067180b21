//! What outlasts a step: the store, failed runs and suspended ones.

mod edits;
mod journal;
mod new_writes;
mod resume;
mod simulation;
mod stored;
mod suspend;

use ptc_host::{ErrorKind, Limits};
use serde_json::json;

use crate::support::{World, assert_fails, output};

#[tokio::test]
async fn the_store_is_committed_only_by_success_and_belongs_to_its_session() {
    let runtime = World::new().builder().build().unwrap();
    let session = runtime.session();
    assert_eq!(
        output(&session.run("const a = [1]; store('a', a); a.push(2); store('b', null); return load('a')").await),
        "[1]"
    );
    assert!(!session.run("store('a', 2); store('b', undefined); throw 1").await.ok);
    assert_eq!(output(&session.run("store('b', undefined); return [load('a'), load('b')]").await), "[[1],undefined]");
    assert_eq!(output(&runtime.session().run("return [load('a')]").await), "[undefined]");
    assert_fails(
        &session.run("store('m', { m: new Map() })").await,
        ErrorKind::Exception,
        &["cannot store: m is a Map"],
    );

    let copy = runtime.session();
    let saved = serde_json::to_string(&session.export_store()).unwrap();
    assert_eq!(saved, r#"{"a":[1]}"#);
    copy.import_store(serde_json::from_str::<std::collections::BTreeMap<_, _>>(&saved).unwrap()).unwrap();
    assert_eq!(output(&copy.run("return load('a')").await), "[1]");
}

#[tokio::test]
async fn concurrent_runs_keep_each_others_keys() {
    let session = World::new().session();
    let run = |key: &str| session.run(format!("store('{key}', 1); await tools.read({{ tag: 'r', ms: 20 }})"));
    tokio::join!(run("a"), run("b"));
    assert_eq!(session.export_store().keys().collect::<Vec<_>>(), ["a", "b"]);
}

#[tokio::test]
async fn the_store_is_bounded_over_all_steps() {
    let mut limits = Limits::default();
    limits.stored_bytes = 1000;
    let session = World::new().builder().limits(limits).build().unwrap().session();
    output(&session.run("for (let i = 0; i < 9; i++) store('a', 'x'.repeat(600))").await);
    assert_fails(&session.run("store('b', 'x'.repeat(600))").await, ErrorKind::Limit, &["1000 bytes"]);
    assert!(session.import_store([("b".into(), json!("x".repeat(600)).into())]).is_err());
    output(&session.run("store('b', load('a')); store('a', undefined)").await);
}

#[tokio::test]
async fn the_notice_of_a_cut_says_how_to_read_the_rest() {
    let mut limits = Limits::default();
    limits.output_bytes = 1000;
    let session = World::new().builder().limits(limits).build().unwrap().session();
    let step = session.run("for (let i = 0; i < 150; i++) console.log(`🙂 ${i}`)").await;
    let (head, rest) = output(&step).split_once("\n[… ").unwrap();
    let (notice, tail) = rest.split_once(" …]\n").unwrap();
    let middle = session.run(format!("return {}", notice.split_once("read them as ").unwrap().1)).await;
    assert_eq!(
        [head, output(&middle), tail].concat(),
        (0..150).map(|i| format!("🙂 {i}")).collect::<Vec<_>>().join("\n")
    );
}
