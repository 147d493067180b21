//! How runs share a runtime: sub-agents, runs that wait for a person, and a session's own limits.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use ptc_host::{Approval, Call, Decision, ErrorKind, Limits, Options, Request, Runtime, Tool};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::support::{World, assert_fails, output, spec, timed};

fn one_run() -> Limits {
    let mut limits = Limits::default();
    limits.runs = 1;
    limits
}

/// A runtime for one run at a time, whose tool `agent` runs `code` in a session of its own.
fn with_agents(world: &World) -> Runtime {
    let cell = Arc::new(OnceLock::<Runtime>::new());
    let runtime = cell.clone();
    let agent = move |arguments: Value, call: Call| {
        let (session, code) = (runtime.get().unwrap().session(), arguments["code"].as_str().unwrap().to_owned());
        async move {
            if arguments["spawn"] != true {
                return Ok(Box::pin(session.run(code)).await.output);
            }
            Ok(tokio::spawn(async move { session.run_with(code, Options::new().parent(&call)).await.output }).await?)
        }
    };
    world.tools.add(Tool::json(spec("agent"), agent)).unwrap();
    cell.get_or_init(|| world.builder().limits(one_run()).build().unwrap()).clone()
}

#[tokio::test]
async fn sub_agents_do_not_wait_for_their_parents_slot_even_during_shutdown() {
    let world = World::new();
    let runtime = with_agents(&world);
    let code = "await tools.read({ tag: 'r', ms: 50 }); return tools.agent({ code: 'return tools.agent({ code: `return 7`, spawn: true })' })";
    let shut_down = async {
        world.log.until("+r").await;
        runtime.shutdown().await;
    };
    let session = runtime.session();
    assert_eq!(output(&tokio::join!(session.run(code), shut_down).0), "7");
    assert_fails(&session.run("1").await, ErrorKind::Aborted, &["shut down"]);
}

#[tokio::test]
async fn endless_nesting_is_stopped() {
    let code = "const f = async (f) => tools.agent({ code: `const f = ${f}; return f(f)` }); return f(f)";
    assert!(output(&with_agents(&World::new()).session().run(code).await).contains("nested more than 7 deep"));
}

#[tokio::test]
async fn a_run_that_waits_for_a_person_lets_others_run() {
    let (world, person) = (World::new(), Arc::new(Semaphore::new(0)));
    let (log, asked) = (world.log.clone(), person.clone());
    let approver = move |request: Request| {
        log.push(format!("{} with {} behind", request.reason().unwrap(), request.queued()));
        let person = asked.clone();
        async move { person.acquire().await.map(|_| Approval::Approve).unwrap() }
    };
    let policy = async |request: Request| {
        if request.tool().name() == "save" { Decision::AskBecause("asked".into()) } else { Decision::Allow }
    };
    let runtime = world.builder().limits(one_run()).policy(policy).approver(approver).build().unwrap();
    let other = async {
        world.log.until("asked with 1 behind").await;
        assert_eq!(output(&runtime.session().run("return 1").await), "1");
        person.add_permits(1);
    };
    let (session, code) = (
        runtime.session(),
        "await Promise.all([tools.read({ tag: 'r', ms: 300 }), tools.save({ tag: 'w' }), tools.echo()])",
    );
    output(&tokio::join!(session.run(code), other).0);
}

#[tokio::test]
async fn a_session_can_tighten_limits_but_not_loosen_them() {
    let world = World::new();
    let mut limits = one_run();
    (limits.calls, limits.memory, limits.timeout, limits.source_bytes) =
        (1, 8 << 20, Duration::from_secs(90), usize::MAX);
    let session = world.session().with_limits(limits);
    assert_fails(
        &session.run("await tools.echo(); await tools.echo()").await,
        ErrorKind::Limit,
        &["more than 1 calls"],
    );
    assert_fails(&session.run("const a = []; for (;;) a.push({})").await, ErrorKind::Memory, &["8 MiB"]);
    assert_fails(&session.run(" ".repeat(2 << 20)).await, ErrorKind::Limit, &["1 MiB"]);
    assert!(session.model_input().instructions.contains("90"));
    tokio::join!(session.run("await tools.read({ tag: 'a', ms: 50 })"), session.run("await tools.read({ tag: 'b' })"));
    assert_eq!(world.log.events(), ["+a", "-a", "+b", "-b"]);
}

#[tokio::test]
async fn a_slow_call_to_one_server_does_not_stall_another_runs_call_to_another() {
    let world = World::new();
    for server in ["slow", "quick"] {
        world.tools.add(timed(&format!("mcp__{server}__work"), &world.log).toolset(server)).unwrap();
    }
    let (session, cancel) = (world.session(), ptc_host::CancellationToken::new());
    let quick = async {
        world.log.until("+s").await;
        output(&session.run("await tools.mcp__quick__work({ tag: 'q' })").await);
        cancel.cancel();
    };
    tokio::join!(
        session.run_with("await tools.mcp__slow__work({ tag: 's', ms: 600000 })", cancel.clone().into()),
        quick
    );
    assert_eq!(world.log.events(), ["+s", "+q", "-q"]);
}
