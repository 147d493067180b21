//! Cancellation, the grace period and timeouts, on tokio's paused clock.

use std::time::Duration;

use ptc_host::{CallStatus, CancellationToken, ErrorCode};
use serde_json::json;

use super::{call, execute, fates, world};
use crate::support::timed;

#[tokio::test(start_paused = true)]
async fn cancellation_tells_the_outcomes_apart() {
    let (world, cancel) = (world(), CancellationToken::new());
    world.tools.add(timed("send", &world.log).parallel()).unwrap();
    let session = world.session();
    let calls = [
        call("read", json!({ "tag": "listens", "ms": 60_000 })),
        call("read", json!({ "tag": "finishes within the grace period", "ms": 1500, "deaf": true })),
        call("read", json!({ "tag": "never stops", "ms": 60_000, "deaf": true })),
        call("send", json!({ "tag": "never stops", "ms": 60_000, "deaf": true })),
        call("save", json!({ "tag": "queued" })),
    ];
    let cancel_soon = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        cancel.cancel();
    };
    let (results, ()) = tokio::join!(session.execute(calls, cancel.clone()), cancel_soon);
    assert_eq!(
        fates(&results),
        [
            (CallStatus::Interrupted, Some(ErrorCode::Aborted)),
            (CallStatus::Ok, None),
            (CallStatus::Interrupted, Some(ErrorCode::Aborted)),
            (CallStatus::Unknown, Some(ErrorCode::Aborted)),
            (CallStatus::NotStarted, Some(ErrorCode::AbortedBeforeDispatch)),
        ]
    );
    assert!(!results[2].text().contains("unknown") && results[3].text().contains("outcome unknown"));
}

#[tokio::test(start_paused = true)]
async fn dropping_a_batch_cancels_it_and_keeps_its_barrier_up() {
    let world = world();
    let session = world.session();
    let calls =
        [call("save", json!({ "tag": "slow", "ms": 1000, "deaf": true })), call("save", json!({ "tag": "queued" }))];
    assert!(tokio::time::timeout(Duration::from_millis(100), execute(&session, calls)).await.is_err());
    execute(&session, [call("read", json!({ "tag": "next" }))]).await;
    assert_eq!(world.log.events(), ["+slow", "-slow", "+next", "-next"]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_fails_only_its_call() {
    let world = world();
    world.tools.add(timed("brief", &world.log).timeout(Duration::from_millis(100))).unwrap();
    let calls = [
        json!({ "tag": "a", "ms": 500 }),
        json!({ "tag": "b", "ms": 60_000, "deaf": true }),
        json!({ "tag": "c", "ms": 50 }),
    ];
    let results = execute(&world.session(), calls.map(|arguments| call("brief", arguments))).await;
    let timeout = Some(ErrorCode::Timeout);
    assert_eq!(
        fates(&results),
        [(CallStatus::Interrupted, timeout), (CallStatus::Unknown, timeout), (CallStatus::Ok, None)]
    );
}

#[tokio::test]
async fn cancelling_a_program_in_a_batch_keeps_its_account() {
    let (world, cancel) = (world(), CancellationToken::new());
    let session = world.session();
    let code = "await tools.save({ tag: 'a' }); await tools.save({ tag: 'b', ms: 60000 })";
    let cancel_soon = async {
        world.log.until("+b").await;
        cancel.cancel();
    };
    let (results, ()) =
        tokio::join!(session.execute([call("run_code", json!({ "code": code }))], cancel.clone()), cancel_soon);
    assert_eq!(fates(&results), [(CallStatus::Interrupted, Some(ErrorCode::Aborted))]);
    assert!(results[0].text().contains("Finished writes: save({\"tag\":\"a\"})\nInterrupted: save({\"tag\":\"b\""));
}
