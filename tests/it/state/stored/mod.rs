//! Sessions in storage. Each `Instance` stands for a process.

mod batches;
mod crashes;
mod history;
mod kinds;
#[cfg(feature = "sql")]
mod versions;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use futures_util::FutureExt;
use ptc_host::{
    Answer, Approval, CallResult, Decision, ErrorKind, Limits, Options, PendingBatch, Request, Runtime, RuntimeBuilder,
    Session, ToolCall,
    storage::{Claim, Memory, Storage, StorageError, StorageFuture, Write},
};
use serde_json::json;

use crate::support::{World, assert_fails, output};

/// A connection to storage that can be cut, which to other processes looks like death.
#[derive(Clone)]
struct Cable {
    storage: Memory,
    is_cut: Arc<AtomicBool>,
}

impl Cable {
    fn pass<'a, T: Send + 'a>(&self, call: impl FnOnce() -> StorageFuture<'a, T>) -> StorageFuture<'a, T> {
        if self.is_cut.load(SeqCst) { std::future::ready(Err(StorageError::new("no route"))).boxed() } else { call() }
    }
}

impl Storage for Cable {
    fn claim<'a>(&'a self, session: &'a str, holder: &'a str, duration: Duration) -> StorageFuture<'a, Claim> {
        self.pass(|| self.storage.claim(session, holder, duration))
    }

    fn read<'a>(&'a self, session: &'a str, prefix: &'a str) -> StorageFuture<'a, Vec<(String, String)>> {
        self.pass(|| self.storage.read(session, prefix))
    }

    fn write<'a>(&'a self, write: &'a Write) -> StorageFuture<'a, bool> {
        self.pass(|| self.storage.write(write))
    }

    fn history<'a>(&'a self, prefix: &'a str, limit: usize) -> StorageFuture<'a, Vec<String>> {
        self.pass(|| self.storage.history(prefix, limit))
    }
}

/// Calls whose tag starts with `?` wait for an approval that comes later.
fn postponing(world: &World) -> RuntimeBuilder {
    let policy = async |request: Request| match request.arguments()["tag"].as_str() {
        Some(tag) if tag.starts_with('?') => Decision::AskBecause(format!("{tag} is large")),
        _ => Decision::Allow,
    };
    world.builder().policy(policy).approver(async |_| Approval::Later)
}

fn instance(world: &World, storage: &Memory) -> Runtime {
    postponing(world).storage(storage.clone()).build().unwrap()
}

/// An instance whose claim soon expires once the flag is set.
fn mortal(world: &World, storage: &Memory) -> (Runtime, Arc<AtomicBool>) {
    let (cable, mut limits) = (Cable { storage: storage.clone(), is_cut: Arc::default() }, Limits::default());
    limits.claim = Duration::from_millis(300);
    (postponing(world).limits(limits).storage(cable.clone()).build().unwrap(), cable.is_cut)
}

fn program(id: &str, code: &str) -> ToolCall {
    ToolCall::new(id, "run_code", json!({ "code": code }))
}

async fn send(session: &Session, call: ToolCall) -> CallResult {
    session.execute_with([call], Options::new()).await.remove(0)
}

fn approve_all(batch: &PendingBatch) -> Vec<(String, Answer)> {
    batch.calls.iter().map(|call| (call.id.clone(), Answer::Approve)).collect()
}

#[tokio::test]
async fn a_session_moves_between_instances_with_all_that_it_keeps() {
    let (world, storage) = (World::new(), Memory::new());
    let (one, other) = (instance(&world, &storage), instance(&world, &storage));
    let first = one.session();
    let second = other.open_session(first.id());
    output(&first.run("store('n', 1); store('a\\0é'.repeat(900), [2]); store('gone', 3)").await);
    assert_eq!(
        output(
            &second.run("store('n', load('n') + 1); store('gone', undefined); return load('a\\0é'.repeat(900))").await
        ),
        "[2]"
    );
    assert_eq!(output(&first.run("return [load('n'), load('gone') ?? 0]").await), "[2,0]");

    output(&first.run("console.log('x'.repeat(60000))").await);
    assert_eq!(output(&second.run("return load('$output').length").await), "60000");

    assert!(send(&first, program("1", "await tools.save({ tag: 'a' }); null.x; return 'done'")).await.is_error());
    let mend = json!({ "edits": [{ "old": "null.x;", "new": "" }], "resume": true });
    assert_eq!(send(&second, ToolCall::new("2", "run_code", mend)).await.text(), "done\nResumed: 1 call reused.");
    assert_eq!(world.log.started(), ["a"]);
    assert_eq!(output(&other.open_session("another").run("return load('n') ?? 'none'").await), "none");
}

#[tokio::test]
async fn a_write_on_one_instance_keeps_another_from_resuming_an_older_failure() {
    let (world, storage) = (World::new(), Memory::new());
    let [one, other] = [(); 2].map(|()| instance(&world, &storage).open_session("s"));
    one.run("await tools.save({ tag: 'a' }); throw 1").await;
    output(&other.run("await tools.save({ tag: 'b' })").await);
    let step = one.run_with("await tools.save({ tag: 'a' })", Options::new().resume()).await;
    assert_fails(&step, ErrorKind::Preflight, &["another step has written"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn instances_take_turns() {
    let (world, storage) = (World::new(), Memory::new());
    let count = async || {
        let session = instance(&world, &storage).open_session("s");
        for _ in 0..10 {
            output(
                &session
                    .run("const n = load('n') ?? 0; await tools.read({ tag: 'r', ms: 1 }); store('n', n + 1)")
                    .await,
            );
        }
    };
    tokio::join!(count(), count(), count());
    assert_eq!(output(&instance(&world, &storage).open_session("s").run("return load('n')").await), "30");
}

#[tokio::test]
async fn imported_values_join_the_stored_ones_and_deleting_removes_both() {
    let (world, storage) = (World::new(), Memory::new());
    let [one, other] = [(); 2].map(|()| instance(&world, &storage).open_session("s"));
    output(&one.run("store('a', 1)").await);
    other.import_store([("b".to_owned(), json!(2).into())]).unwrap();
    other.sync().await.unwrap();
    one.sync().await.unwrap();
    assert_eq!(json!(one.export_store()), json!({ "a": 1, "b": 2 }));
    one.run("await tools.save({ tag: '?' })").await;
    other.delete().await.unwrap();
    assert_eq!((one.pending().await.unwrap().len(), one.export_store().len()), (0, 0));
}

#[tokio::test]
async fn without_storage_a_named_session_outlives_its_handles() {
    let runtime = World::new().builder().build().unwrap();
    output(&runtime.open_session("s").run("store('a', 1)").await);
    assert_eq!(output(&runtime.open_session("s").run("return load('a')").await), "1");
    assert_fails(&runtime.open_session("").run("1").await, ErrorKind::Aborted, &["1 to 200 bytes"]);
}
