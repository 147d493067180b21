//! Instances that die, and storage that fails.

use std::sync::atomic::Ordering::SeqCst;

use ptc_host::{CallStatus, ErrorKind, Mode, Options, ToolCall, storage::Memory};
use serde_json::json;

use super::{approve_all, instance, mortal, program, send};
use crate::support::{World, assert_fails, output};

const SLOW: &str = "await tools.save({ tag: 'a' }); await tools.save({ tag: 'b', ms: 600000 })";

#[tokio::test]
async fn the_next_instance_reports_a_dead_ones_writes_and_resumes() {
    let (world, storage) = (World::new(), Memory::new());
    let (dying, is_cut) = mortal(&world, &storage);
    tokio::spawn(async move { dying.open_session("s").run(SLOW).await });
    world.log.until("+b").await;
    is_cut.store(true, SeqCst);

    let session = instance(&world, &storage).open_session("s");
    let parts = ["Writes that stand:\nsave({\"tag\":\"a\"})", "unknown outcome:\nsave({\"tag\":\"b\"", "resume: true"];
    assert_fails(&session.run(SLOW).await, ErrorKind::Aborted, &parts);
    let mended = format!("{SLOW}.catch(() => {{}}); await tools.save({{ tag: 'c' }})");
    output(&session.run_with(mended, Options::new().resume()).await);
    assert_eq!(world.log.started().concat(), "abc");
}

#[tokio::test]
async fn a_direct_write_of_a_dead_instance_is_not_repeated_unawares() {
    let (world, storage) = (World::new(), Memory::new());
    world.tools.set_mode(Mode::Native);
    let (dying, is_cut) = mortal(&world, &storage);
    let call = || ToolCall::new("1", "save", json!({ "tag": "a", "ms": 600_000 }));
    tokio::spawn(async move { send(&dying.open_session("s"), call()).await });
    world.log.until("+a").await;
    is_cut.store(true, SeqCst);
    let result = send(&instance(&world, &storage).open_session("s"), call()).await;
    assert!(result.status == CallStatus::NotStarted && result.text().contains("outcome unknown"), "{}", result.text());
    assert_eq!(world.log.started(), ["a"]);
}

#[tokio::test]
async fn an_approval_that_a_dead_instance_used_is_not_used_again() {
    let (world, storage) = (World::new(), Memory::new());
    let session = instance(&world, &storage).open_session("s");
    let batch = send(&session, program("1", "await tools.save({ tag: '?a', ms: 600000 })"))
        .await
        .pending_batch()
        .unwrap()
        .clone();
    let ((dying, is_cut), copy) = (mortal(&world, &storage), batch.clone());
    tokio::spawn(
        async move { dying.open_session("s").continue_batch(&copy.id, approve_all(&copy), Options::new()).await },
    );
    world.log.until("+?a").await;
    is_cut.store(true, SeqCst);

    assert_eq!(session.pending().await.unwrap()[0].calls, []);
    let results = session.continue_batch(&batch.id, approve_all(&batch), Options::new()).await.unwrap();
    assert!(results[0].status == CallStatus::Unknown && results[0].text().contains("unknown outcome"));
    assert_eq!(output(&session.run("return 1").await), "1");
    assert_eq!(world.log.started(), ["?a"]);
}

#[tokio::test]
async fn no_write_starts_and_nothing_is_acknowledged_while_storage_fails() {
    let (world, storage) = (World::new(), Memory::new());
    let (runtime, is_cut) = mortal(&world, &storage);
    let session = runtime.open_session("s");
    for (tag, rest, account) in
        [("1", "await tools.save({ tag: 'w' })", "Never started: save"), ("2", "store('a', 1)", "may be lost")]
    {
        let cut = async {
            world.log.until(&format!("+{tag}")).await;
            is_cut.store(true, SeqCst);
        };
        let (step, ()) =
            tokio::join!(session.run(format!("await tools.read({{ tag: '{tag}', ms: 300 }}); {rest}")), cut);
        assert_fails(&step, ErrorKind::Aborted, &["no route", account]);
        assert_fails(&session.run("return 1").await, ErrorKind::Aborted, &["no route", "nothing was run"]);
        is_cut.store(false, SeqCst);
    }
    assert_eq!(output(&session.run("return load('a') ?? 'none'").await), "none");
    assert_eq!(world.log.started().concat(), "12");
}

#[tokio::test]
async fn an_instance_that_has_lost_its_claim_cannot_write() {
    let (world, storage) = (World::new(), Memory::new());
    let gate = std::sync::Arc::new(tokio::sync::Notify::new());
    let (log, opened) = (world.log.clone(), gate.clone());
    let wait = move |_, _| {
        log.push("waiting");
        let gate = gate.clone();
        async move {
            gate.notified().await;
            Ok(())
        }
    };
    world.tools.add(ptc_host::Tool::json(crate::support::spec("wait"), wait).read_only()).unwrap();
    let (frozen, is_cut) = mortal(&world, &storage);
    let late = tokio::spawn(async move {
        frozen.open_session("s").run("await tools.wait(); await tools.save({ tag: 'late' })").await
    });
    world.log.until("waiting").await;
    is_cut.store(true, SeqCst);
    output(&instance(&world, &storage).open_session("s").run("store('a', 1)").await);
    is_cut.store(false, SeqCst);
    opened.notify_one();
    assert_fails(&late.await.unwrap(), ErrorKind::Aborted, &["taken this session over"]);
    assert!(world.log.started().is_empty());
}

#[tokio::test]
async fn a_dropped_future_is_accounted_for_until_the_account_has_been_given() {
    let (world, storage) = (World::new(), Memory::new());
    world.tools.set_mode(Mode::Both);
    let [one, other] = [(); 2].map(|()| instance(&world, &storage).open_session("s"));
    let slow_read = ToolCall::new("r", "read", json!({ "tag": "r", "ms": 600_000 }));
    for (calls, event) in [(vec![program("1", SLOW)], "+b"), (vec![program("2", SLOW), slow_read], "+r")] {
        tokio::select! {
            _ = one.execute_with(calls, Options::new()) => unreachable!(),
            () = world.log.until(event) => {}
        }
    }
    assert_fails(&other.run(SLOW).await, ErrorKind::Aborted, &["was cut off", "save({\"tag\":\"a\"})"]);
    output(&other.run_with("await tools.save({ tag: 'a' })", Options::new().resume()).await);
    assert_eq!(world.log.started().concat(), "abr");
}
