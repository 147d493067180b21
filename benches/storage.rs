//! What storage adds to a run: `cargo bench --bench storage [-- postgres://…]`.

mod common;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use ptc_host::{
    Runtime, Session, Step, Tool,
    storage::{Database, Memory, Storage},
};
use serde_json::json;
use tokio::task::JoinSet;

const READ: &str = "for (let i = 0; i < 5; i++) await tools.echo({ i })";
/// Each case, with whether every run has a new session.
const CASES: [(&str, &str, bool); 5] = [
    ("five reads", READ, false),
    ("five reads, new session", READ, true),
    ("store", "store('n', (load('n') ?? 0) + 1)", false),
    ("one write", "await tools.write()", false),
    ("100 writes", "for (let i = 0; i < 100; i++) await tools.write()", false),
];
const CLIENTS: usize = 32;
const PERIOD: Duration = Duration::from_millis(1500);

fn main() {
    // On macOS, workers enter here.
    ptc_host::run_if_worker();
    measure();
}

#[tokio::main]
async fn measure() {
    // The system's temporary folder may be in memory, where syncing costs nothing.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let sqlite = Database::open(folder.path().join("sessions.db")).await.unwrap();
    let mut kinds: Vec<(_, Option<Arc<dyn Storage>>)> =
        vec![("default", None), ("memory", Some(Arc::new(Memory::new()))), ("sqlite", Some(Arc::new(sqlite)))];
    for url in common::selection() {
        kinds.push(("postgres", Some(Arc::new(Database::open(url).await.unwrap()))));
    }
    for (kind, storage) in kinds {
        let tools = common::tools();
        tools.add(Tool::new("write", "Does nothing.", async |(), _| Ok(()))).unwrap();
        let builder = storage.into_iter().fold(Runtime::builder().tools(tools), |builder, it| builder.storage(it));
        let runtime = builder.build().unwrap();
        for (case, code, is_new) in CASES {
            let kept = runtime.session();
            let run = async || if is_new { runtime.session().run(code).await } else { kept.run(code).await };
            common::sample(PERIOD / 5, 1, run, check).await;
            common::report(json!({ "storage": kind, "case": case }), common::sample(PERIOD, 3, run, check).await);
        }
        for (case, code, _) in [CASES[0], CASES[3]] {
            let began = Instant::now();
            let clients: JoinSet<_> =
                (0..CLIENTS).map(|_| count_runs(runtime.session(), code, began + PERIOD * 2)).collect();
            let rate = clients.join_all().await.iter().sum::<usize>() as f64 / began.elapsed().as_secs_f64();
            common::report(
                json!({ "storage": kind, "case": case }),
                json!({ "clients": CLIENTS, "runs_per_second": rate.round() }),
            );
        }
        runtime.shutdown().await;
    }
}

async fn count_runs(session: Session, code: &str, until: Instant) -> usize {
    let mut runs = 0;
    while Instant::now() < until {
        check(session.run(code).await);
        runs += 1;
    }
    runs
}

fn check(step: Step) {
    assert!(step.ok, "{}", step.output);
}
