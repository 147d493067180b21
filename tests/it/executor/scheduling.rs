//! What overlaps with what. The tests decide the order in which calls finish.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use ptc_host::{Access, CallStatus, CancellationToken, ErrorCode, Options, Tool, ToolCall};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{call, execute, fates, world};
use crate::support::{World, output, spec};

/// A tool whose calls run until the test ends them. Its `access` argument classifies each call.
#[derive(Clone, Default)]
struct Held(Arc<Mutex<BTreeMap<u64, oneshot::Sender<()>>>>);

impl Held {
    fn new(world: &World) -> Self {
        let (held, log) = (Self::default(), world.log.clone());
        let running = held.clone();
        let body = move |arguments: Value, call: ptc_host::Call| {
            let (running, (end, ended), n) = (running.clone(), oneshot::channel(), arguments["n"].as_u64().unwrap());
            log.push(format!("+{n}"));
            running.0.lock().unwrap().insert(n, end);
            async move {
                let result = tokio::select! {
                    biased;
                    _ = ended => Ok(n),
                    () = call.cancellation().cancelled() => Err("stopped".into()),
                };
                running.0.lock().unwrap().remove(&n);
                result
            }
        };
        let classify = |arguments: &Value| serde_json::from_value(arguments["access"].clone()).unwrap();
        world.tools.add(Tool::json(spec("hold"), body).access_by(classify)).unwrap();
        held
    }

    /// The calls that are running once everything that can move has moved.
    async fn running(&self) -> Vec<u64> {
        for _ in 0..50 {
            tokio::task::yield_now().await;
        }
        self.0.lock().unwrap().keys().copied().collect()
    }

    async fn finish(&self, n: u64) -> Vec<u64> {
        self.0.lock().unwrap().remove(&n).unwrap().send(()).unwrap();
        self.running().await
    }
}

fn holds(accesses: &[Access]) -> Vec<ToolCall> {
    accesses.iter().enumerate().map(|(n, access)| call("hold", json!({ "n": n, "access": access }))).collect()
}

#[tokio::test]
async fn random_batches_keep_the_barriers_the_limit_and_the_order() {
    let world = world();
    let (held, runtime) = (Held::new(&world), world.builder().build().unwrap());
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let kinds = [Access::ReadOnly, Access::ReadOnly, Access::Parallel, Access::Exclusive];
        let accesses: Vec<Access> = (0..rng.usize(..14)).map(|_| kinds[rng.usize(..4)]).collect();
        let (limit, cancel_at, cancel) = (rng.usize(1..5), rng.usize(..20), CancellationToken::new());
        let (session, options) = (runtime.session(), Options::new().max_parallel_calls(limit).cancel(cancel.clone()));
        let calls = holds(&accesses);
        let batch = tokio::spawn(async move { session.execute_with(calls, options).await });

        let mut expected = vec![(CallStatus::NotStarted, Some(ErrorCode::AbortedBeforeDispatch)); accesses.len()];
        let (mut model, mut next): (Vec<u64>, usize) = (Vec::new(), 0);
        for finished in 0.. {
            // The rule, stated again: the next call starts as soon as it may, and no sooner.
            let is_exclusive = |n: usize| accesses[n] == Access::Exclusive;
            while next < accesses.len()
                && model.len() < limit
                && model.iter().all(|&n| !is_exclusive(n as usize) && !is_exclusive(next))
            {
                expected[next] = (CallStatus::Interrupted, Some(ErrorCode::Aborted));
                model.push(next as u64);
                next += 1;
            }
            assert_eq!(held.running().await, model, "seed {seed}");
            if model.is_empty() || finished == cancel_at {
                cancel.cancel();
                break;
            }
            let n = model.remove(rng.usize(..model.len()));
            expected[n as usize] = (CallStatus::Ok, None);
            held.finish(n).await;
        }
        let results = batch.await.unwrap();
        assert_eq!(fates(&results), expected, "seed {seed}");
        assert!(
            results.iter().enumerate().all(|(n, result)| result.is_error() || result.text() == n.to_string()),
            "seed {seed}"
        );
    }
}

#[tokio::test]
async fn a_call_that_cannot_be_classified_is_exclusive() {
    let world = world();
    let (held, session) = (Held::new(&world), world.session());
    let calls =
        [call("hold", json!({ "n": 0, "access": "read_only" })), call("hold", json!({ "n": 1, "access": "panic" }))];
    tokio::spawn(async move { execute(&session, calls).await });
    assert_eq!(held.running().await, [0]);
    assert_eq!(held.finish(0).await, [1]);
}

#[tokio::test]
async fn the_limit_is_sampled_for_each_group() {
    let (world, limit) = (world(), Arc::new(AtomicUsize::new(1)));
    let (held, sampled) = (Held::new(&world), limit.clone());
    let session = world
        .builder()
        .max_parallel_calls_by(move || NonZeroUsize::new(sampled.load(SeqCst)).unwrap())
        .build()
        .unwrap()
        .session();
    limit.store(2, SeqCst);
    let mut accesses = [Access::ReadOnly; 7];
    accesses[3] = Access::Exclusive;
    tokio::spawn(async move { execute(&session, holds(&accesses)).await });
    assert_eq!(held.running().await, [0, 1]);
    limit.store(3, SeqCst);
    assert_eq!(held.finish(0).await, [1, 2]);
    assert_eq!(held.finish(1).await, [2]);
    assert_eq!(held.finish(2).await, [3]);
    assert_eq!(held.finish(3).await, [4, 5, 6]);
    assert!(world.builder().max_parallel_calls(0).build().is_err());
}

#[tokio::test]
async fn barriers_hold_between_the_batches_of_a_session_but_not_between_sessions() {
    let world = world();
    let (held, runtime) = (Held::new(&world), world.builder().build().unwrap());
    let (session, calls) =
        (runtime.session(), holds(&[Access::ReadOnly, Access::Exclusive, Access::ReadOnly, Access::Exclusive]));
    for (session, call) in [session.clone(), session.clone(), session, runtime.session()].into_iter().zip(calls) {
        tokio::spawn(async move { execute(&session, [call]).await });
    }
    assert_eq!(held.running().await, [0, 3]);
    assert_eq!(held.finish(0).await, [1, 3]);
    assert_eq!(held.finish(1).await, [2, 3]);
}

#[tokio::test]
async fn barriers_hold_between_the_runs_of_a_session() {
    let world = world();
    let session = world.session();
    let second = async {
        world.log.until("+w").await;
        session.run("return tools.read({ tag: 'r' })").await
    };
    let (first, second) = tokio::join!(session.run("return tools.save({ tag: 'w', ms: 200 })"), second);
    assert_eq!([output(&first), output(&second)], ["w", "r"]);
    assert_eq!(world.log.events(), ["+w", "-w", "+r", "-r"]);
}

#[tokio::test]
async fn a_program_in_a_serial_batch_is_a_barrier_and_does_not_block_its_own_calls() {
    let world = world();
    let session = world.builder().max_parallel_calls(1).build().unwrap().session();
    let program =
        call("run_code", json!({ "code": "return Promise.all([tools.save({ tag: 'b' }), tools.read({ tag: 'c' })])" }));
    let results = execute(
        &session,
        [call("read", json!({ "tag": "a", "ms": 20 })), program, call("save", json!({ "tag": "d" }))],
    )
    .await;
    assert_eq!(results[1].text(), r#"["b","c"]"#);
    assert_eq!(world.log.events(), ["+a", "-a", "+b", "-b", "+c", "-c", "+d", "-d"]);
}

#[tokio::test]
async fn a_call_sees_the_registry_as_earlier_calls_left_it() {
    let world = world();
    let tools = world.tools.clone();
    let swap = move |_, _| {
        let tools = tools.clone();
        async move {
            tokio::task::yield_now().await;
            Ok(tools.replace(["save"], [Tool::json(spec("fresh"), |_, _| async { Ok(1) })])?)
        }
    };
    // Even a parallel call can change what the exclusive one behind it means.
    world.tools.add(Tool::json(spec("swap"), swap).parallel()).unwrap();
    let results = execute(
        &world.session(),
        [call("swap", json!({})), call("save", json!({ "tag": "w" })), call("fresh", json!({}))],
    )
    .await;
    assert_eq!(
        fates(&results),
        [(CallStatus::Ok, None), (CallStatus::NotStarted, Some(ErrorCode::UnknownTool)), (CallStatus::Ok, None)]
    );
}
