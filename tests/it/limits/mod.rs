//! Runaway programs end with their kind, in both placements, and cost the next run nothing.

#[cfg(all(target_os = "linux", feature = "cli"))]
mod placements;
#[cfg(target_os = "linux")]
mod processes;

use std::time::Duration;

use ptc_host::{CallStatus, ErrorKind, Event, Limits, Options, Placement, Session, event_channel};

use crate::support::{World, assert_fails, output};

fn sessions(world: &World, set: impl Fn(&mut Limits)) -> [Session; 2] {
    let mut limits = Limits::default();
    set(&mut limits);
    [Placement::Process, Placement::Thread]
        .map(|placement| world.builder().limits(limits.clone()).placement(placement).build().unwrap().session())
}

async fn all_fail(set: impl Fn(&mut Limits), kind: ErrorKind, programs: &[&str]) {
    for session in sessions(&World::new(), set) {
        for code in programs {
            let step = session.run(format!("console.log('started'); {code}")).await;
            assert_eq!(step.error.as_ref().map(|error| error.kind), Some(kind), "{code}: {:.500}", step.output);
            assert!(
                step.output.starts_with("started\n") && step.output.len() <= 50_000,
                "{code}: {:.500}",
                step.output
            );
        }
        assert!(session.check("1").await.ok);
    }
}

#[tokio::test]
async fn the_deadline_cannot_be_caught_or_outwaited() {
    let programs = [
        "for (;;) try { for (;;); } catch {} finally { continue }",
        "for (;;) await null",
        "await tools.echo(); /(a+)+$/.test('a'.repeat(60) + 'b')",
        "setInterval(() => {}, 1)",
        "await tools.read({ tag: 'r', ms: 60000 })",
        "console.log({ get x() { for (;;); } })",
    ];
    all_fail(|limits| limits.timeout = Duration::from_millis(400), ErrorKind::Timeout, &programs).await;
}

#[tokio::test]
async fn a_long_built_in_is_killed_with_its_worker() {
    let [session, _] = sessions(&World::new(), |limits| limits.timeout = Duration::from_millis(400));
    assert_fails(&session.run("console.log('started'); Array(4e9).reverse()").await, ErrorKind::Timeout, &["started"]);
    assert_eq!(output(&session.run("return 1").await), "1");
}

#[tokio::test]
async fn waiting_is_not_computing() {
    for session in sessions(&World::new(), |limits| limits.compute = Duration::from_millis(500)) {
        let code = "await tools.read({ tag: 'r', ms: 350 }); await new Promise(r => setTimeout(r, 350)); return 1";
        assert_eq!(output(&session.run(code).await), "1");
        let code =
            "tools.read({ tag: 'r', ms: 60000 }); for (;;) { await tools.echo(); for (let i = 0; i < 1e6; i++); }";
        assert_fails(&session.run(code).await, ErrorKind::Timeout, &["computed", "Interrupted: read"]);
    }
}

#[tokio::test]
async fn running_out_of_memory_cannot_be_hidden() {
    let programs = [
        "let head; try { for (;;) head = { head } } catch {} head = null; return 'hid it'",
        "try { new ArrayBuffer(64 << 20) } catch {}",
        "const all = []; for (;;) all.push(new Uint8Array(1 << 20))",
        "const all = []; for (;;) all.push(0)",
        "try { 'x'.repeat(1e8) } catch {}",
        "tools.echo({ a: Array(20).fill(Array(1e5).fill(0)) }).catch(() => {})",
        "const s = 'x'.repeat(1e6); tools.save({ tag: 'w', ms: 60000 }); for (;;) tools.echo({ s })",
    ];
    all_fail(|limits| limits.memory = 16 << 20, ErrorKind::Memory, &programs).await;
}

#[tokio::test]
async fn garbage_does_not_count() {
    for session in sessions(&World::new(), |limits| limits.memory = 16 << 20) {
        let code =
            "for (let i = 0; i < 200; i++) { const cycle = { s: 'x'.repeat(1e6) + i }; cycle.cycle = cycle } return 1";
        assert_eq!(output(&session.run(code).await), "1");
    }
}

#[tokio::test]
async fn the_heaps_of_all_runs_share_a_budget() {
    let world = World::new();
    let [session, _] = sessions(&world, |limits| limits.total_memory = Some(48 << 20));
    let hold = |tag: &str| {
        format!("const held = new Uint8Array(30e6); await tools.read({{ tag: '{tag}', ms: 300 }}); return 1")
    };
    let cancel = ptc_host::CancellationToken::new();
    let first = session.run_with(hold("first").replace("300", "60000"), cancel.clone().into());
    let second = async {
        world.log.until("+first").await;
        let step = session.run(hold("second")).await;
        cancel.cancel();
        step
    };
    assert_fails(&tokio::join!(first, second).1, ErrorKind::Memory, &["48 MiB"]);
    assert_eq!(output(&session.run(hold("third")).await), "1");
}

#[tokio::test]
async fn counted_things_are_bounded() {
    let programs = [
        "for (;;) try { console.log('x'.repeat(1000)) } catch {}",
        "let a = [1]; for (let i = 0; i < 60; i++) a = [a, a]; try { console.log(a) } catch {}",
        "let a = [1]; for (let i = 0; i < 60; i++) a = [a, a]; return a",
        "console.log(Array(4e9))",
        "for (;;) tools.echo()",
        "for (let i = 0; ; i++) store(`k${i}`, i)",
        "for (;;) image({ data: 'AAAA'.repeat(1000), mimeType: 'image/png' })",
    ];
    let small = |limits: &mut Limits| {
        (limits.printed_bytes, limits.value_bytes, limits.stored_bytes, limits.attachment_bytes) =
            (200_000, 200_000, 200_000, 200_000);
        limits.calls = 100;
    };
    all_fail(small, ErrorKind::Limit, &programs).await;
}

#[tokio::test]
async fn too_big_a_value_fails_only_its_call() {
    let world = World::new();
    world.tools.add(ptc_host::Tool::json(crate::support::spec("big"), |_, _| async { Ok("x".repeat(2000)) })).unwrap();
    for session in sessions(&world, |limits| limits.value_bytes = 1000) {
        let code = "let a = []; for (let i = 0; i < 1e5; i++) a = [a]
            return Promise.all([tools.echo({ s: 'x'.repeat(2000) }), tools.echo({ a }), tools.big()].map(call => call.catch(e => e.code)))";
        let step = session.run(code).await;
        assert_eq!(output(&step), r#"["INVALID_ARGS","INVALID_ARGS","INVALID_OUTPUT"]"#);
        assert_eq!(step.calls[0].status, CallStatus::Ok);
    }
}

#[tokio::test]
async fn too_much_source_is_refused() {
    for session in sessions(&World::new(), |_| {}) {
        assert_fails(&session.run(" ".repeat((1 << 20) + 1)).await, ErrorKind::Limit, &["1 MiB"]);
        assert_fails(&session.run("(".repeat(100_000)).await, ErrorKind::Limit, &[]);
    }
}

#[tokio::test]
async fn recursion_is_deep_and_ends_in_a_range_error() {
    for session in sessions(&World::new(), |_| {}) {
        assert_eq!(output(&session.run("const f = (n) => n && 1 + f(n - 1); return f(10000)").await), "10000");
        for code in [
            "const f = () => 1 + f(); f()",
            "async function f() { f() } f()",
            "const o = { toJSON: () => console.log(o) }; console.log(o)",
            "JSON.parse('['.repeat(1e7))",
        ] {
            assert_fails(&session.run(code).await, ErrorKind::Exception, &["RangeError"]);
        }
    }
}

#[tokio::test]
async fn long_output_keeps_both_ends_and_the_whole_error() {
    for session in sessions(&World::new(), |limits| limits.output_bytes = 1000) {
        let step = session.run("console.log('<' + '🙂'.repeat(5000) + '>'); throw new Error('e'.repeat(300))").await;
        assert_fails(&step, ErrorKind::Exception, &["<🙂", "bytes left out", "🙂>", &"e".repeat(300)]);
        assert!(step.output.len() <= 1000);
    }
}

#[tokio::test]
async fn nothing_passes_from_one_run_to_the_next() {
    for session in sessions(&World::new(), |_| {}) {
        let spoil = "globalThis.left = 1; Array.prototype.left = 1; tools.echo = 1; URL.left = 1; console.group(); new Uint8Array(1e6).fill(7)
            setTimeout(() => console.log('late'), 1); tools.read({ tag: 'late', ms: 1 }); throw Math.random()";
        let look = "await new Promise(r => setTimeout(r, 20)); console.log(typeof left, [].left, URL.left, new Uint8Array(1e6).includes(7), await tools.echo())";
        let first = session.run(spoil).await;
        assert_eq!(output(&session.run(look).await), "undefined undefined undefined false {}");
        assert_ne!(first.error, session.run(spoil).await.error);
    }
}

#[tokio::test]
async fn runs_past_the_limit_queue_off_the_clock() {
    let world = World::new();
    let [session, _] = sessions(&world, |limits| (limits.runs, limits.timeout) = (1, Duration::from_millis(1000)));
    let run = |tag: u32| session.run(format!("return tools.read({{ tag: '{tag}', ms: 400 }})"));
    assert!(futures_util::future::join_all((0..4).map(run)).await.iter().all(|step| step.ok));
    assert_eq!(world.log.events().concat(), "+0-0+1-1+2-2+3-3");
}

#[tokio::test]
async fn a_listener_that_falls_behind_is_told_what_it_missed() {
    let (sender, mut events) = event_channel();
    let step = World::new()
        .session()
        .run_with("for (let i = 0; i < 3e5; i++) console.log(i)", Options::new().events(sender))
        .await;
    let (mut heard, mut missed) = (0, 0);
    while let Some(event) = events.next().await {
        match event {
            Event::Dropped { count } => missed += count,
            _ => heard += 1,
        }
    }
    assert!(step.ok && missed > 0);
    assert_eq!(heard + missed, 300_002);
}

#[tokio::test]
async fn a_shut_down_runtime_runs_nothing() {
    let runtime = World::new().builder().build().unwrap();
    runtime.shutdown().await;
    assert_fails(&runtime.session().run("1").await, ErrorKind::Aborted, &["shut down"]);
}

#[tokio::test]
async fn an_executable_that_is_no_worker_is_named_as_such() {
    let builder = || World::new().builder();
    let error = builder().placement(Placement::Executable("/no/such/worker".into())).build().unwrap_err();
    assert!(error.to_string().contains("/no/such/worker"), "{error}");
    // It may exit before or after the host has written to it.
    let message = match builder().placement(Placement::Executable("/usr/bin/true".into())).build() {
        Ok(runtime) => runtime.session().run("1").await.output,
        Err(error) => error.to_string(),
    };
    assert!(message.starts_with("cannot start a worker"), "{message}");
}
