//! Native batches: no JavaScript is involved unless a test says so.

mod cancellation;
mod policy;
mod scheduling;
mod scopes;

use ptc_host::{CallResult, CallStatus, CancellationToken, ErrorCode, Mode, Session, Tool, ToolCall, ToolError};
use serde_json::{Value, json};

use crate::support::{World, spec};

fn world() -> World {
    let world = World::new();
    world.tools.set_mode(Mode::Both);
    world
}

fn call(tool: &str, arguments: Value) -> ToolCall {
    ToolCall::new(format!("{tool}-id"), tool, arguments)
}

async fn execute(session: &Session, calls: impl IntoIterator<Item = ToolCall>) -> Vec<CallResult> {
    session.execute(calls, CancellationToken::new()).await
}

fn fates(results: &[CallResult]) -> Vec<(CallStatus, Option<ErrorCode>)> {
    results.iter().map(|result| (result.status, result.result.as_ref().err().map(|error| error.code))).collect()
}

#[tokio::test]
async fn each_bad_call_fails_alone() {
    let world = world();
    world
        .tools
        .add(Tool::json(spec("boom"), |_, _| -> std::future::Ready<Result<(), ToolError>> { panic!("a bug") }))
        .unwrap();
    let calls = [
        ("echo", " "),
        ("echo", "{\"a\":"),
        ("ehco", "{}"),
        ("boom", ""),
        ("save", "{}"),
        ("fail", ""),
        ("echo", "{\"a\":1}"),
    ];
    let results = execute(
        &world.session(),
        calls.iter().enumerate().map(|(i, &(name, text))| ToolCall::new(i.to_string(), name, text)),
    )
    .await;
    let texts: Vec<String> = results.iter().map(CallResult::text).collect();
    for (text, part) in texts.iter().zip([
        "{}",
        "not valid JSON",
        "Did you mean echo?",
        "a bug",
        "tag",
        "disk full\n{\"free\":0}",
        "{\"a\":1}",
    ]) {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
    assert_eq!(results.iter().map(|result| &*result.id).collect::<String>(), "0123456");
    assert_eq!(
        results.iter().map(CallResult::is_error).collect::<Vec<_>>(),
        [false, true, true, true, true, true, false]
    );
    assert!(world.log.events().is_empty());
}

#[tokio::test]
async fn a_result_that_breaks_its_schema_is_refused_but_the_call_is_finished() {
    let world = world();
    let mut counted = spec("count");
    counted.output_schema = Some(json!({ "type": "integer" }));
    world.tools.add(Tool::json(counted, |_, _| async { Ok("many") })).unwrap();
    world.tools.add(Tool::new("ratio", "", |_: Value, _| async { Ok(f64::NAN) })).unwrap();
    let results = execute(&world.session(), [call("count", json!({})), call("ratio", json!({}))]).await;
    assert_eq!(fates(&results), [(CallStatus::Ok, Some(ErrorCode::InvalidOutput)); 2]);
}

#[tokio::test]
async fn images_come_with_their_call() {
    let calls = [call("picture", json!({})), call("run_code", json!({ "code": "return tools.picture()" }))];
    for result in execute(&world().session(), calls).await {
        assert_eq!((result.text(), result.images.len()), ("a dot".into(), 1));
    }
}

#[tokio::test]
async fn a_failed_program_is_a_failed_call_whose_text_is_its_output() {
    let results = execute(
        &world().session(),
        [call("run_code", json!({ "code": "console.log(1); throw 2", "description": "d" }))],
    )
    .await;
    assert_eq!(
        (results[0].is_error(), results[0].text()),
        (true, "1\nUncaught: 2\n  at line 1:17: console.log(1); throw 2".into())
    );
}

#[tokio::test]
async fn spans_have_the_standard_names_and_no_content_unless_asked() {
    use tracing::instrument::WithSubscriber;
    #[derive(Clone, Default)]
    struct Text(crate::support::Log);
    impl std::io::Write for Text {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.push(String::from_utf8_lossy(bytes));
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    for content in [false, true] {
        let (text, session) = (Text::default(), world().builder().trace_content(content).build().unwrap().session());
        let writer = text.clone();
        let subscriber = tracing_subscriber::fmt().with_ansi(false).with_writer(move || writer.clone());
        let subscriber = tracing::Dispatch::new(
            subscriber.with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE).finish(),
        );
        // With a single subscriber, tracing would take another test's thread's word that nobody listens.
        let _second = tracing::Dispatch::new(tracing_subscriber::registry());
        execute(&session, [call("echo", json!({ "password": "hunter2" }))]).with_subscriber(subscriber).await;
        let text = text.0.events().concat();
        assert!(
            text.contains(
                r#"gen_ai.operation.name="execute_tool" gen_ai.tool.name="echo" gen_ai.tool.call.id="echo-id""#
            ),
            "{text}"
        );
        assert_eq!(text.matches("hunter2").count(), if content { 2 } else { 0 }, "{text}");
    }
}
