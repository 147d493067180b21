//! The workloads of `benches/peers`, through the public API, in the same JSON lines as the peers print.
//!
//! `cargo bench --bench workloads [-- ptc | ptc-thread | ptc-unjournaled]`. `WORKLOADS="empty calls"` selects
//! workloads, and `WORKLOAD_DIR` names another folder of them.

mod common;

use std::{env, fs, path::PathBuf, sync::Arc, time::Duration};

use ptc_host::{Limits, Placement, Runtime, RuntimeBuilder, Step, Tool};
use serde_json::{Value, json};
use tokio::{sync::Barrier, task::JoinSet};

const PARKED: usize = 100;

#[tokio::main]
async fn main() {
    let folder = env::var_os("WORKLOAD_DIR")
        .map_or_else(|| concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/workloads").into(), PathBuf::from);
    let folder = Some(folder.join("workloads")).filter(|inner| inner.is_dir()).unwrap_or(folder);
    let read = |name: &str| {
        fs::read_to_string(folder.join(name)).unwrap_or_else(|error| panic!("{}/{name}: {error}", folder.display()))
    };
    let expected: Value = serde_json::from_str(&read("expected.json")).unwrap();
    let workloads =
        env::var("WORKLOADS").unwrap_or("empty typical calls fanout payload aggregate compute memory".into());
    let peers = Some(common::selection()).filter(|peers| !peers.is_empty());
    for peer in peers.unwrap_or_else(|| vec!["ptc".into(), "ptc-thread".into()]) {
        for workload in workloads.split_whitespace() {
            let source = read(&format!("{workload}.ts"));
            let check =
                |step: Step| assert_eq!(step.value.expect(&step.output).parse::<Value>().unwrap(), expected[workload]);
            let figures = match workload {
                "memory" => memory(builder(&peer), &source, check).await,
                _ => timing(builder(&peer), &source, check).await,
            };
            common::report(json!({ "peer": peer, "workload": workload }), figures);
        }
    }
}

fn builder(peer: &str) -> RuntimeBuilder {
    let mut unjournaled = Limits::default();
    unjournaled.journal_bytes = 0;
    match peer {
        "ptc" => Runtime::builder(),
        "ptc-thread" => Runtime::builder().placement(Placement::Thread),
        "ptc-unjournaled" => Runtime::builder().limits(unjournaled),
        _ => panic!("unknown peer: {peer}"),
    }
}

async fn timing(builder: RuntimeBuilder, source: &str, check: impl Fn(Step)) -> Value {
    let runtime = builder.tools(common::tools()).build().unwrap();
    let run = async || runtime.session().run(source).await;
    common::sample(Duration::from_secs(1), 1, run, &check).await;
    let figures = common::sample(Duration::from_millis(2500), 3, run, &check).await;
    runtime.shutdown().await;
    figures
}

async fn memory(builder: RuntimeBuilder, source: &str, check: impl Fn(Step)) -> Value {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Sleep {
        ms: u64,
    }
    // Passed twice: when all runs are parked, and when they have been measured.
    let gate = Arc::new(Barrier::new(PARKED + 1));
    let (tools, held) = (common::tools(), gate.clone());
    let sleep = Tool::new("sleep", "Waits.", move |Sleep { ms }, _| {
        let gate = held.clone();
        async move {
            tokio::join!(tokio::time::sleep(Duration::from_millis(ms)), async {
                (gate.wait().await, gate.wait().await)
            });
            Ok(())
        }
    });
    tools.add(sleep.read_only()).unwrap();
    let runtime = builder.tools(tools).build().unwrap();
    for _ in 0..3 {
        assert!(runtime.session().run("return 1").await.ok);
    }
    let before = ["Rss:", "Pss:"].map(|field| tree_kib("self", field));
    let run = |session: ptc_host::Session, source: String| async move { session.run(source).await };
    let runs: JoinSet<Step> = (0..PARKED).map(|_| run(runtime.session(), source.to_owned())).collect();
    gate.wait().await;
    let during = ["Rss:", "Pss:"].map(|field| tree_kib("self", field));
    gate.wait().await;
    runs.join_all().await.into_iter().for_each(check);
    runtime.shutdown().await;
    let [rss, pss] = [0, 1].map(|i| during[i].saturating_sub(before[i]) / PARKED);
    json!({ "kib_per_run": rss, "pss_kib_per_run": pss, "runs": PARKED })
}

/// One field of `smaps_rollup`, summed over a process and its descendants.
fn tree_kib(pid: &str, field: &str) -> usize {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).expect("the memory workload needs Linux");
    let own: usize = rollup.split_whitespace().skip_while(|word| *word != field).nth(1).unwrap().parse().unwrap();
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok()).collect();
    own + children.split_whitespace().map(|child| tree_kib(child, field)).sum::<usize>()
}
