//! `ptc log`, and the keys that say where the history is.

use std::io::{BufRead, BufReader};

use ptc_host::{Runtime, config::Config};
use serde_json::Value;

use super::Shell;
use crate::support::World;

const CONFIG: &str = "storage: data/runs.db\nretention: { historyAge: 7d }\n";

async fn runtime(shell: &Shell) -> Runtime {
    let storage = Config::load([shell.0.path().join("ptc.yaml")]).unwrap().open_storage().await.unwrap();
    World::new().builder().storage(storage.unwrap()).build().unwrap()
}

#[tokio::test]
async fn runs_are_listed_and_shown() {
    let shell = Shell::new(&[("ptc.yaml", CONFIG)]);
    let session = runtime(&shell).await.session().with_user("ops");
    session.run("return 1").await;
    session.run("await tools.save({ tag: 'a' });\nconsole.log('\\x1b[2J'); await tools.fail()").await;

    let listed = shell.ptc(&["log", "-c", "ptc.yaml"]).stdout;
    let rows: Vec<Vec<_>> = listed.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!((rows.len(), &rows[1][3..5], &rows[1][6..9]), (2, &["ops", "error"][..], &["2", "1", "await"][..]));
    let shown = shell.ptc(&["log", "-c", "ptc.yaml", rows[1][0]]).stdout;
    for part in ["\n  console.log(", r#"save  {"tag":"a"}"#, "-> disk full", "Output\n  \\u001b[2J"] {
        assert!(shown.contains(part), "{part:?} is not in {shown}");
    }
    assert_eq!(shell.ptc(&["log", "-c", "ptc.yaml", "last"]).stdout, shown);
    assert!(shell.ptc(&["log", "-c", "ptc.yaml", "zz"]).stderr.contains("no run"));
    assert!(shell.ptc(&["log"]).stderr.contains("no runs yet"));
}

#[tokio::test]
async fn following_prints_each_run_once() {
    let shell = Shell::new(&[("ptc.yaml", CONFIG)]);
    let session = runtime(&shell).await.session();
    session.run("return 0").await;
    let mut child = shell.spawn(&["log", "-c", "ptc.yaml", "--follow", "--json"]);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["output"].clone();
    assert_eq!(next(), "0");
    for n in 1..=30 {
        session.run(format!("return {n}")).await;
    }
    let mut outputs: Vec<u32> = (1..=30).map(|_| next().as_str().unwrap().parse().unwrap()).collect();
    outputs.sort_unstable();
    assert!(outputs.into_iter().eq(1..=30));
    child.kill().and_then(|()| child.wait()).unwrap();
}
