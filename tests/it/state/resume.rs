//! Mending a failed program without repeating its calls.

use std::time::Duration;

use ptc_host::{CancellationToken, Decision, ErrorKind, Limits, Options, Session, Step, Tool, ToolCall};
use serde_json::json;

use crate::support::{World, assert_fails, output, spec};

async fn resume(session: &Session, code: &str) -> Step {
    session.run_with(code, Options::new().resume()).await
}

const STEPS: &str = "const save = tag => tools.save({ tag }), read = tag => tools.read({ tag });";

async fn steps(session: &Session, resuming: bool, code: &str) -> Step {
    let code = format!("{STEPS} {code}");
    if resuming { resume(session, &code).await } else { session.run(code).await }
}

#[tokio::test]
async fn finished_calls_are_reused_only_when_asked() {
    let world = World::new();
    let session = world.session();
    let run = async |arguments| {
        session.execute([ToolCall::new("id", "run_code", arguments)], CancellationToken::new()).await[0].text()
    };
    let code =
        "await tools.read({ tag: 'r' }); await tools.save({ ms: 1, tag: 'w' }); await tools.save({ ms: 1, tag: 'w' });";
    for _ in 0..2 {
        assert!(run(json!({ "code": format!("{code} oops()") })).await.contains("resume: true"));
    }
    let mended =
        format!("{} return tools.save({{ tag: 'w', ms: 1 }})", code.replace("ms: 1, tag: 'w'", "tag: 'w', ms: 1"));
    assert_eq!(run(json!({ "code": mended, "resume": true })).await, "w\nResumed: 3 calls reused.");
    assert_eq!(world.log.started().concat(), "rwwrwwrw", "the reused read is made again before the new write");
    assert_fails(&resume(&session, code).await, ErrorKind::Preflight, &["no failed run"]);
}

#[tokio::test]
async fn reads_after_the_last_finished_write_run_afresh() {
    let world = World::new();
    let (session, code) = (world.session(), "await read('a'); await save('W'); await read('b');");
    steps(&session, false, &format!("{code} throw 1")).await;
    let step = steps(&session, true, code).await;
    assert_eq!(step.calls.iter().map(|call| call.reused).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(world.log.started().concat(), "aWbb");
}

#[tokio::test]
async fn resuming_twice_keeps_everything_and_names_what_was_left_out() {
    let world = World::new();
    let session = world.session();
    steps(&session, false, "await save('a'); await save('b'); throw 1").await;
    assert_fails(&steps(&session, true, "a syntax error").await, ErrorKind::Syntax, &["resume: true"]);
    steps(&session, true, "for (const tag of 'abc') await save(tag); throw 2").await;
    steps(&session, false, "await read('x'); throw 'a look at the damage fails too'").await;
    let step = steps(&session, true, "for (const tag of 'ab') await save(tag); return 1").await;
    assert_eq!(
        output(&step),
        "1\nResumed: 2 calls reused. Earlier writes that stand, though not repeated: save({\"tag\":\"c\"})."
    );
    assert!(
        output(&steps(&session, true, "for (const tag of 'abc') await save(tag)").await).contains("3 calls reused")
    );
    assert_eq!(world.log.started().concat(), "abcx");
}

#[tokio::test]
async fn a_run_that_does_not_retrace_stops_and_lists_the_writes_that_stand() {
    let world = World::new();
    let session = world.session();
    steps(&session, false, "await save('a'); await save('b'); throw 1").await;
    for code in
        ["await save('A'); await save('B')", "await save('a'); await save('c')", "await save('b'); await save('c')"]
    {
        let parts =
            ["stopped before it wrote anything new", "stand:\nsave({\"tag\":\"a\"})\nsave({\"tag\":\"b\"})\nSend only"];
        assert_fails(&steps(&session, true, code).await, ErrorKind::Diverged, &parts);
    }
    output(&steps(&session, true, "await Promise.all([...'cab'].map(save))").await);
    assert_eq!(world.log.started().concat(), "abc");
}

#[tokio::test]
async fn resuming_is_refused_once_another_step_has_written() {
    let world = World::new();
    world.tools.add(Tool::json(spec("broken"), |_, _| async { Err::<(), _>("no".into()) })).unwrap();
    let session = world.session();
    steps(&session, false, "await save('W'); throw 1").await;
    steps(&session, false, "await tools.broken()").await;
    assert_fails(&steps(&session, true, "await save('W'); throw 2").await, ErrorKind::Exception, &["1 call reused"]);
    session
        .execute(
            [ToolCall::new("id", "run_code", json!({ "code": "tools.save({ tag: 'F' })" }))],
            CancellationToken::new(),
        )
        .await;
    let step = steps(&session, true, "await save('W'); await save('N')").await;
    assert_fails(&step, ErrorKind::Preflight, &["another step has written", "save({\"tag\":\"W\"})", "without resume"]);
    assert_eq!(world.log.started().concat(), "WF");
}

#[tokio::test]
async fn only_one_run_resumes_at_a_time() {
    let world = World::new();
    let session = world.session();
    steps(&session, false, "await save('a'); throw 1").await;
    let code = "await save('a'); await tools.read({ tag: 'r', ms: 50 }); await save('b')";
    let (first, second) = tokio::join!(steps(&session, true, code), steps(&session, true, code));
    output(&first);
    assert_fails(&second, ErrorKind::Preflight, &["resuming already"]);
    assert_eq!(world.log.started().concat(), "arb");
}

#[tokio::test]
async fn a_policy_can_tell_a_reused_call_and_a_refusal_gets_no_offer() {
    let world = World::new();
    let log = world.log.clone();
    let cap = move |request: ptc_host::Request| {
        let is_over = !request.is_reused() && log.started().len() >= 2;
        std::future::ready(if is_over { Decision::Deny("over the cap".into()) } else { Decision::Allow })
    };
    let session = world.builder().policy(cap).build().unwrap().session();
    steps(&session, false, "await save('a'); await save('b'); throw 1").await;
    let step =
        steps(&session, true, "await save('a'); await save('b'); await save('c').catch(() => { throw 'no' })").await;
    assert_fails(&step, ErrorKind::Exception, &["2 calls reused", "not a bug to mend"]);
    assert!(!step.output.contains("resume: true"), "{}", step.output);
}

#[tokio::test]
async fn a_mend_may_add_reads_and_change_sleeps_among_parallel_calls_with_ids() {
    let world = World::new();
    let session = world.session();
    let code = |extra: &str, sleep: u32| {
        format!(
            "await Promise.all([30, 1, 15].map(async ms => {{
                await tools.read({{ tag: 'r', ms }}); {extra} await save(ms + crypto.randomUUID()) }}));
            for (const tag of 'ab') {{ await new Promise(r => setTimeout(r, {sleep})); await save(tag) }}"
        )
    };
    steps(&session, false, &(code("", 1) + "throw 1")).await;
    let step = steps(&session, true, &code("await tools.read({ tag: 'new', ms: 30 - ms });", 3_600_000)).await;
    assert!(output(&step).ends_with("8 calls reused."), "{}", step.output);
}

#[tokio::test]
async fn a_write_that_succeeded_on_a_retry_is_not_tried_again() {
    let world = World::new();
    let log = world.log.clone();
    let flaky = move |_, _| {
        log.push("+try");
        std::future::ready(if log.started().len() == 1 { Err("busy".into()) } else { Ok(()) })
    };
    world.tools.add(Tool::json(spec("flaky"), flaky)).unwrap();
    let (session, code) = (world.session(), "await tools.flaky().catch(() => tools.flaky());");
    session.run(format!("{code} throw 1")).await;
    output(&resume(&session, code).await);
    assert_eq!(world.log.started().len(), 2);
}

#[tokio::test]
async fn a_write_of_unknown_outcome_is_neither_repeated_nor_assumed() {
    let world = World::new();
    let session = world.session();
    let save = "tools.save({ tag: 'w', ms: 300 })";
    tokio::select! {
        _ = session.run(save) => unreachable!(),
        () = world.log.until("+w") => {}
    }
    for _ in 0..2 {
        assert_fails(
            &resume(&session, save).await,
            ErrorKind::Exception,
            &["outcome is unknown", "Outcome unknown: save"],
        );
    }
    assert_eq!(world.log.started(), ["w"]);
    assert!(output(&resume(&session, &format!("return {save}.catch(() => {save})")).await).starts_with("w\n"));
}

#[tokio::test]
async fn an_unedited_retry_loop_does_not_repeat_a_write_of_unknown_outcome() {
    let world = World::new();
    let session = world.session();
    let code = "for (;;) try { await tools.save({ tag: 'w', ms: 60000, id: crypto.randomUUID() }); break } catch {}";
    tokio::select! {
        _ = session.run(code) => unreachable!(),
        () = world.log.until("+w") => {}
    }
    assert_fails(&resume(&session, code).await, ErrorKind::Diverged, &["without checking", "unknown outcome:\nsave("]);
    assert_eq!(world.log.started(), ["w"]);
}

#[tokio::test]
async fn generated_ids_match_whatever_order_calls_finished_in() {
    let world = World::new();
    let session = world.session();
    let code = "await Promise.all([60, 1, 30].map(async ms => {
        await tools.read({ tag: 'r', ms })
        await tools.save({ tag: `${ms} ${crypto.randomUUID()} ${Math.random()} ${Date.now()} ${new Date().toISOString()}` })
    }));";
    session.run(format!("{code} throw Date.now()")).await;
    tokio::time::sleep(Duration::from_millis(20)).await;
    let before = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let step = resume(&session, &format!("{code} await tools.echo(); return Date.now()")).await;
    assert!(output(&step).ends_with("Resumed: 6 calls reused."), "{}", step.output);
    assert!(step.value.unwrap().parse::<u128>().unwrap() >= before, "past the end of the old run, the clock is real");
}

#[tokio::test]
async fn scope_and_policy_apply_to_reused_calls() {
    let world = World::new();
    let log = world.log.clone();
    let policy = move |_| {
        std::future::ready(if log.events().contains(&"forbid".into()) {
            Decision::Deny("no".into())
        } else {
            Decision::Allow
        })
    };
    let session = world.builder().policy(policy).build().unwrap().session();
    steps(&session, false, "await read('r'); await save('w'); throw 1").await;
    world.tools.hide(["read"]).unwrap();
    world.log.push("forbid");
    let step =
        steps(&session, true, "return Promise.all([read('r'), save('w')].map(call => call.catch(e => e.code)))").await;
    assert!(output(&step).starts_with(r#"["UNKNOWN_TOOL","DENIED"]"#));
}

#[tokio::test]
async fn a_run_that_outgrows_its_journal_goes_on_but_cannot_be_resumed() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.journal_bytes = 2000;
    let (session, folder) = (world.builder().limits(limits).build().unwrap().session(), tempfile::tempdir().unwrap());
    let (code, path) =
        ("for (let i = 0; i < 50; i++) await tools.save({ tag: 'w' }); throw 1", folder.path().join("journal"));
    assert_fails(
        &session.run_with(code, Options::new().journal(&path)).await,
        ErrorKind::Exception,
        &["save ×50", "cannot be resumed"],
    );
    assert_fails(&resume(&session, code).await, ErrorKind::Preflight, &["cannot be resumed"]);
    assert!(matches!(ptc_host::Journal::open(path), Err(ptc_host::JournalError::Outgrown)));
}

#[tokio::test]
async fn ids_match_past_timers_and_retried_failures_too() {
    for first in ["tools.read({ tag: 'r', ms: 20 }).then(() => tools.fail())", "new Promise(r => setTimeout(r, 20))"] {
        let world = World::new();
        let session = world.session();
        let code = format!(
            "const save = async (tag, wait) => tools.save({{ tag: tag + (await wait.catch(() => {{}}), crypto.randomUUID()) }});
             await Promise.all([save('a', {first}), save('b', tools.read({{ tag: 'r', ms: 400 }}))]);"
        );
        session.run(format!("{code} throw 1")).await;
        let before = world.log.started();
        output(&resume(&session, &code).await);
        assert_eq!(world.log.started(), before, "{first}");
    }
}

#[tokio::test]
async fn a_write_that_fails_again_leaves_the_record_as_it_was() {
    let world = World::new();
    world.tools.add(Tool::json(spec("mkdir"), |_, _| async { Err::<(), _>("it exists".into()) })).unwrap();
    let (session, code) = (world.session(), "await tools.mkdir().catch(() => {}); await save(await read('r') + 'W');");
    steps(&session, false, &format!("{code} throw 1")).await;
    steps(&session, true, &format!("{code} throw 2")).await;
    output(&steps(&session, true, code).await);
    assert_eq!(world.log.started(), ["r", "rW", "r", "r"], "the read is checked before each new try of mkdir");
}

#[tokio::test]
async fn an_unknown_outcome_holds_back_later_writes_and_can_be_checked() {
    let world = World::new();
    let session = world.session();
    let writes = "Promise.all(['A', 'B'].map(tag => tools.save({ tag, ms: 60000 })))";
    let code = format!("await read('r'); await {writes}");
    tokio::select! {
        _ = steps(&session, false, &code) => unreachable!(),
        () = world.log.until("+A") => {}
    }
    assert_fails(&resume(&session, writes).await, ErrorKind::Exception, &["Never started: save"]);
    output(&steps(&session, true, "await tools.save({ tag: 'A', ms: 60000 }).catch(() => read('r'))").await);
    assert_eq!(world.log.started().concat(), "rAr");
}

#[tokio::test]
async fn a_paced_job_that_timed_out_gets_further_each_time() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.timeout = Duration::from_millis(600);
    let session = world.builder().limits(limits).build().unwrap().session();
    let code = "for (const tag of 'abcd') { await save(tag); await new Promise(r => setTimeout(r, 250)) }";
    let mut step = steps(&session, false, code).await;
    assert_fails(&step, ErrorKind::Timeout, &[]);
    for _ in 0..4 {
        if !step.ok {
            step = steps(&session, true, code).await;
        }
    }
    output(&step);
    assert_eq!(world.log.started().concat(), "abcd");
}

#[tokio::test]
async fn neither_repeated_loads_nor_a_mistaken_raw_cost_the_record() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.journal_bytes = 50_000;
    let session = world.builder().limits(limits).build().unwrap().session();
    session.run("store('k', 'x'.repeat(10000))").await;
    steps(&session, false, "for (let i = 0; i < 100; i++) load('k'); await save('W'); throw 1").await;
    assert_fails(
        &resume(&session, "await tools.save.raw({ tag: 'W' })").await,
        ErrorKind::Exception,
        &["without .raw"],
    );
    assert_eq!(output(&steps(&session, true, "return save('W')").await), "W\nResumed: 1 call reused.");
}
