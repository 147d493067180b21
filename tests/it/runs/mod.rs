//! Programs from source to step: results, errors, calls and the event loop.

mod bridge;
mod console;
mod hints;
mod integers;
mod sharing;

use std::time::Duration;

use ptc_host::{CallStatus, ErrorKind, Event, Options, Registry, Runtime, Tool, ToolError, event_channel};
use serde_json::json;

use crate::support::{World, assert_fails, output, spec};

#[tokio::test]
async fn the_result_is_the_printed_lines_then_the_value() {
    let step =
        World::new().session().run("console.log('a', 1, [null]); console.error('b'); return { n: 2 as number }").await;
    assert_eq!(output(&step), "a 1 [null]\nb\n{\"n\":2}");
    assert_eq!(
        serde_json::to_value(&step).unwrap(),
        json!({ "ok": true, "output": step.output, "value": { "n": 2 }, "error": null, "calls": [], "attachments": [] })
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn typed_tools_get_their_arguments_and_the_context() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Greeting {
        name: String,
    }
    struct User(&'static str);
    let tools = Registry::new();
    let greet = |greeting: Greeting, call: ptc_host::Call| async move {
        Ok(format!("{} greets {} in {}", call.context::<User>().ok_or("nobody")?.0, greeting.name, call.id()))
    };
    tools.add(Tool::new("greet", "Greets.", greet)).unwrap();
    let session = Runtime::builder().tools(tools).build().unwrap().session().with_context(User("a user"));
    let step =
        tokio::spawn(async move { session.run("return tools.greet({ name: 'the world' })").await }).await.unwrap();
    assert_eq!(output(&step), "a user greets the world in step-1/1");
}

#[test]
fn one_runtime_serves_one_tokio_runtime_after_another() {
    let session = World::new().session();
    for _ in 0..3 {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        assert_eq!(output(&tokio.block_on(session.run("return tools.read({ tag: 'r', ms: 5 })"))), "r");
    }
}

#[tokio::test]
async fn a_failed_call_is_a_catchable_error() {
    let code =
        "try { await tools.fail() } catch (e) { return [e instanceof ToolCallError, e instanceof Error, e.name, e] }";
    assert_eq!(
        output(&World::new().session().run(code).await),
        r#"[true,true,"ToolCallError",[ToolCallError: disk full]{"toolName":"fail","code":"TOOL_ERROR","data":{"free":0}}]"#
    );
}

#[tokio::test]
async fn an_uncaught_call_names_its_line_and_accounts_for_the_rest() {
    let code = "console.log('before')\nawait tools.save({ tag: 'w' })\nconst get = () => tools.fail()\nawait get()";
    let step = World::new().session().run(code).await;
    assert_eq!(
        step.output,
        "before\n\
         ToolCallError: TOOL_ERROR from fail: disk full {\"data\":{\"free\":0}}\n  \
         at line 3:25: const get = () => tools.fail()\n  called from line 4\n\
         Finished writes: save({\"tag\":\"w\"})\nFailed: fail\n\
         Send edits or the mended program with resume: true, and finished calls are reused, not repeated."
    );
    assert_eq!(step.error.unwrap().line, Some(3));
}

#[tokio::test]
async fn the_account_of_many_calls_is_short() {
    let code = "for (let i = 0; i < 500; i++) await tools.save({ tag: `w${i}` }); throw 'enough'";
    let step = World::new().session().run(code).await;
    assert_fails(&step, ErrorKind::Exception, &["Uncaught: enough", r#"save ×500; the last was save({"tag":"w499"})"#]);
    assert_eq!(step.output.lines().count(), 4);
}

#[tokio::test]
async fn a_failure_keeps_queued_writes_from_starting() {
    let world = World::new();
    let step = world.session().run("await Promise.all([tools.fail(), tools.save({ tag: 'w' })])").await;
    assert_fails(&step, ErrorKind::Exception, &["Never started: save"]);
    assert_eq!(step.calls[1].status, CallStatus::NotStarted);
    assert!(world.log.events().is_empty());
}

#[tokio::test]
async fn a_handled_failure_lets_queued_writes_go_on() {
    let code = "return (await Promise.allSettled([tools.fail(), tools.save({ tag: 'w' })])).map(it => it.status)";
    assert_eq!(output(&World::new().session().run(code).await), r#"["rejected","fulfilled"]"#);
}

#[tokio::test]
async fn a_run_waits_for_what_it_did_not_await() {
    let world = World::new();
    let code =
        "const seen = []; setTimeout(async () => seen.push(await tools.save({ tag: 'w', ms: 5 })), 5); return seen";
    assert_eq!(output(&world.session().run(code).await), r#"["w"]"#);
}

#[tokio::test]
async fn lost_rejections_and_errors_in_callbacks_fail_the_run() {
    let session = World::new().session();
    for code in [
        "tools.fail(); console.log('fine')",
        "setTimeout(() => { throw new Error('disk full') })",
        "queueMicrotask(() => { throw new Error('disk full') })",
        "Map.prototype.set = () => {}; Promise.reject(new Error('disk full')); return 1",
    ] {
        assert_fails(&session.run(code).await, ErrorKind::Exception, &["disk full"]);
    }
    assert_eq!(output(&session.run("const p = Promise.reject(1); await null; return p.catch(() => 2)").await), "2");
}

#[tokio::test]
async fn a_run_that_nothing_can_wake_is_stalled() {
    let code = "await tools.echo(); setTimeout(() => {}, 60000).unref(); await new Promise(() => {})";
    assert_fails(&World::new().session().run(code).await, ErrorKind::Stalled, &["echo"]);
}

#[tokio::test]
async fn timers_fire_in_order_and_can_be_cleared() {
    let code = "
        const log = console.log
        setTimeout(log, 400, 'last')
        clearTimeout(+setTimeout(log, 1, 'never'))
        setImmediate(() => { let n = 0; const tick = setInterval(() => { log(++n); if (n == 2) clearInterval(tick) }, 1) })
        Promise.resolve().then(() => log('first'))";
    assert_eq!(output(&World::new().session().run(code).await), "first\n1\n2\nlast");
}

#[tokio::test]
async fn a_silent_run_says_what_it_called() {
    let session = World::new().session();
    let code = "const a = await tools.echo(), b = await tools.echo(), c = await tools.fail().catch(() => {})";
    assert_eq!(output(&session.run(code).await), "No output. Called: echo ×2, fail. Of these, did not succeed: fail");
    assert_eq!(output(&session.run("").await), "No output, and no tool was called.");
}

#[tokio::test]
async fn tools_can_be_listed_probed_and_awaited() {
    let code = "return [Object.keys(await tools), 'echo' in tools, 'ecoh' in tools, await tools['ec' + 'oh']().catch(e => e.message)]";
    assert_eq!(
        output(&World::new().session().run(code).await),
        r#"[["echo","fail","picture","read","save","tool_help"],true,false,"no tool is named \"ecoh\". Did you mean echo?"]"#
    );
}

#[tokio::test]
async fn images_from_tools_and_from_the_program_are_attached() {
    let session = World::new().session();
    let images = [1, 2, 3].map(|width| crate::images::png(width, 0));
    let code = format!(
        "await tools.picture(); image('data:image/png;base64,{}'); image({{ data: Buffer.from('{}', 'base64'), mimeType: 'image/png' }})",
        images[1].data, images[2].data
    );
    assert_eq!(session.run(code).await.attachments, images);
    assert_fails(&session.run("image('a.png')").await, ErrorKind::Exception, &["data URL"]);
}

#[tokio::test]
async fn a_wrong_guess_at_a_deferred_tool_brings_its_definition_once() {
    let world = World::new();
    let fields: serde_json::Map<_, _> = (0..30)
        .map(|i| (format!("axis{i}"), json!({ "type": "number", "description": format!("The length of axis {i}.") })))
        .collect();
    let mut chart = spec("chart");
    chart.input_schema =
        json!({ "type": "object", "properties": { "axes": { "type": "object", "properties": fields } } });
    world.tools.add(Tool::json(chart, |_, _| async { Ok::<_, ToolError>(()) })).unwrap();
    let mut options = ptc_host::sdk::SdkOptions::default();
    options.presentation = Some(ptc_host::sdk::Presentation::Selective);
    let session = world.builder().sdk(options).build().unwrap().session();
    let wrong = "const draw = () => tools.chart(JSON.parse('{\"axes\":1}'));";
    for (rest, times) in [
        ("await draw().catch(() => {}); await draw()", 1),
        ("return draw().catch(e => e.message)", 1),
        ("return draw().catch(() => 'dealt with')", 0),
    ] {
        let step = session.run(format!("{wrong} {rest}")).await;
        assert_eq!(step.output.matches("The length of axis 29.").count(), times, "{}", step.output);
    }
}

#[tokio::test]
async fn check_runs_nothing() {
    let world = World::new();
    let session = world.session();
    assert_eq!(output(&session.check("await tools.save({ tag: 'w' })").await), "No faults found.");
    assert_fails(&session.check("await tools.save({ tag: 1 })").await, ErrorKind::Preflight, &["line 1", "tag"]);
    assert_eq!(output(&session.run("return 1").await), "1");
    assert!(world.log.events().is_empty());
}

#[tokio::test]
async fn events_come_as_things_happen() {
    let (sender, mut events) = event_channel();
    let (session, cancel) = (World::new().session(), ptc_host::CancellationToken::new());
    let options = Options::new().events(sender).cancel(cancel.clone());
    let listen = async {
        let mut seen = Vec::new();
        while let Some(mut event) = events.next().await {
            match &mut event {
                // The program is still running, and only hearing from it ends it.
                Event::Console { .. } => cancel.cancel(),
                Event::CallEnd { elapsed, .. } | Event::StepEnd { elapsed, .. } => *elapsed = Duration::ZERO,
                _ => {}
            }
            let mut event = serde_json::to_value(event).unwrap();
            let fields = event.as_object_mut().unwrap();
            assert_eq!(fields.shift_remove("session").unwrap(), session.id());
            assert!(fields.shift_remove("unixMs").unwrap().as_u64().unwrap() > 1_700_000_000_000);
            seen.push(event);
        }
        seen
    };
    let (step, seen) =
        tokio::join!(session.run_with("await tools.echo(); console.log('hi'); for (;;);", options), listen);
    assert_fails(&step, ErrorKind::Aborted, &["hi"]);
    let zero = json!({ "secs": 0, "nanos": 0 });
    assert_eq!(
        seen,
        [
            json!({ "type": "step_start", "id": "step-1" }),
            json!({ "type": "call_start", "id": "step-1/1", "parent": "step-1", "tool": "echo" }),
            json!({ "type": "call_end", "id": "step-1/1", "parent": "step-1", "tool": "echo", "status": "ok", "elapsed": zero }),
            json!({ "type": "console", "step": "step-1", "text": "hi" }),
            json!({ "type": "step_end", "id": "step-1", "ok": false, "suspended": false, "elapsed": zero }),
        ]
    );
}

#[tokio::test]
async fn quick_tools_do_not_starve_timers() {
    let code = "let done; setTimeout(() => (done = true), 2); while (!done) await tools.echo(); return 1";
    assert_eq!(output(&World::new().session().run(code).await), "1");
}
