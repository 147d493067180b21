//! Approvals in bulk, and runs that outlast a request.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ptc_host::{
    CancellationToken, Decision, Event, Limits, Registry, Runtime, RuntimeBuilder, Tool, ToolError, ToolSpec,
    event_channel, mcp::Gateway,
};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{
    fixture::assert_has,
    gateway::{Client, program, text},
};
use crate::support::eventually;

const REST: &str = "Allow the rest of this tool's calls in this run";

/// The tools `look`, `write`, `erase`, which needs approval, and `pause`, which returns when the test lets it.
#[derive(Clone)]
pub(super) struct World {
    log: Arc<Mutex<Vec<String>>>,
    releases: Arc<Semaphore>,
}

impl World {
    pub(super) fn new() -> Self {
        Self { log: Arc::default(), releases: Arc::new(Semaphore::new(0)) }
    }

    pub(super) fn builder(&self) -> RuntimeBuilder {
        let tool = |name: &'static str| {
            let world = self.clone();
            Tool::json(ToolSpec::new(name, "", json!({})), move |_, call| {
                let world = world.clone();
                async move {
                    world.log.lock().unwrap().push(name.to_owned());
                    if name == "pause" {
                        let Some(release) = call.cancellation().run_until_cancelled(world.releases.acquire()).await
                        else {
                            world.log.lock().unwrap().push("cancelled".to_owned());
                            return Err(ToolError::new("cancelled"));
                        };
                        release.unwrap().forget();
                    }
                    Ok(Value::Null)
                }
            })
        };
        let tools = Registry::new();
        tools.replace([], [tool("write"), tool("erase"), tool("pause").read_only(), tool("look").read_only()]).unwrap();
        Runtime::builder().tools(tools).policy(|request: ptc_host::Request| async move {
            if request.tool().name() == "erase" { Decision::Ask } else { Decision::Allow }
        })
    }

    pub(super) fn release(&self) {
        self.releases.add_permits(1);
    }

    pub(super) fn count(&self, event: &str) -> usize {
        self.log.lock().unwrap().iter().filter(|logged| *logged == event).count()
    }

    pub(super) async fn sees(&self, event: &str, times: usize) {
        eventually(event, || self.count(event) >= times).await;
    }
}

pub(super) fn impatient(builder: RuntimeBuilder) -> Gateway {
    Gateway::new(builder.build().unwrap()).reply_within(Duration::from_millis(300))
}

pub(super) fn run_code(arguments: Value) -> Value {
    json!({ "name": "run_code", "arguments": arguments })
}

/// The id in a reply that says to pass it as `argument`.
pub(super) fn id_in(reply: &Value, argument: &str) -> Option<String> {
    let blocks = reply["result"]["content"].as_array()?;
    let after = blocks.iter().find_map(|block| block["text"].as_str()?.split_once(&format!("\"{argument}\":\"")))?;
    Some(after.1.split('"').next()?.to_owned())
}

async fn connect(gateway: Gateway) -> Client {
    Client::connect(gateway, json!({ "elicitation": {} })).await
}

/// Waits for the run of `message` until a message has `part`. Gives that message, and the text of all replies.
async fn follow(client: &mut Client, mut message: Value, part: &str) -> (Value, String) {
    let mut texts = String::new();
    loop {
        texts += message["result"]["content"][0]["text"].as_str().unwrap_or_default();
        if message.to_string().contains(part) {
            return (message, texts);
        }
        let id = id_in(&message, "wait").unwrap_or_else(|| panic!("the run ended without {part:?}: {texts}"));
        message = client.request("tools/call", run_code(json!({ "wait": id }))).await;
    }
}

async fn answer(client: &mut Client, question: &Value, choice: &str) {
    client
        .send(json!({ "id": question["id"], "result": { "action": "accept", "content": { "answer": choice } } }))
        .await;
}

#[tokio::test]
async fn one_answer_allows_or_refuses_the_rest_of_a_tools_calls_in_that_run_alone() {
    let world = World::new();
    let mut client = connect(Gateway::new(world.builder().build().unwrap())).await;
    let code = "const all = await Promise.allSettled(Array.from({ length: 200 }, (_, n) => tools.erase({ n })));
        return all.filter(call => call.status == 'fulfilled').length";
    for (choices, erased) in
        [(&["Allow once", REST][..], "200"), (&["Allow once", "No, nor the rest"], "1"), (&["?"], "0")]
    {
        let mut message = client.request("tools/call", run_code(json!({ "code": code, "description": "Tidy" }))).await;
        for (n, choice) in choices.iter().enumerate() {
            let question = message["params"]["message"].as_str().unwrap();
            assert_has(question, &format!("Allow erase?\n\nn: {n}\n\nThe model says of its program: \"Tidy\""));
            if n == 1 {
                assert_has(question, "Waiting behind this one: ");
            }
            answer(&mut client, &message, choice).await;
            message = client.receive().await;
        }
        assert_eq!(text(&message).lines().next(), Some(erased));
    }
    assert_eq!(world.count("erase"), 201);
}

#[tokio::test]
async fn no_argument_can_hide_another_or_pass_for_one() {
    let mut client = connect(Gateway::new(World::new().builder().build().unwrap())).await;
    let code =
        r"await tools.erase({ long: 'x'.repeat(9000), note: 'a\npath: safe', path: '\u202eetc', edits: [{ to: 1 }] })";
    let question = client.run(code).await;
    let shown =
        "  (1000 more bytes not shown)\nnote:\n  | a\n  | path: safe\npath: \"\\u{202e}etc\"\nedits: [{\"to\":1}]";
    assert_has(question["params"]["message"].as_str().unwrap(), shown);
}

#[tokio::test]
async fn a_long_run_answers_with_its_output_and_writes_and_then_with_only_what_is_new() {
    let world = World::new();
    let mut client = connect(impatient(world.builder())).await;
    let code = "console.log('first'); await tools.write({ n: 1 }); await tools.pause();
        console.log('second'); await tools.write({ n: 2 }); await tools.pause(); console.log('third'); return 'the end'";
    let reply = client.run(code).await;
    let (reply, mut all) = follow(&mut client, reply, "waiting for pause").await;
    assert_eq!(reply["result"]["isError"], false);
    assert_has(text(&reply), r#"Finished writes: write({"n":1})"#);

    let wait = run_code(json!({ "wait": id_in(&reply, "wait"), "code": "", "stop": "" }));
    for part in ["3 calls finished; waiting for pause", "the end"] {
        world.release();
        let reply = client.request("tools/call", wait.clone()).await;
        all += &follow(&mut client, reply, part).await.1;
    }
    assert_eq!(["first", "second", "third"].map(|line| all.matches(line).count()), [1, 1, 1], "{all}");
    assert_eq!(world.count("write"), 2);
    assert_has(text(&client.request("tools/call", wait).await), "the end");
}

#[tokio::test]
async fn a_shortened_result_repeats_nothing_either() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.output_bytes = 1000;
    let mut client = connect(impatient(world.builder().limits(limits))).await;
    let code =
        "for (let n = 0; n < 500; n++) console.log('linë', n); await tools.pause(); console.log('new'); return 'done'";
    let reply = client.run(code).await;
    let (reply, _) = follow(&mut client, reply, "waiting for pause").await;
    world.release();
    let (last, all) = follow(&mut client, reply, "done").await;
    assert!(!text(&last).contains("linë") && all.matches("new").count() == 1, "{all}");
}

#[tokio::test]
async fn a_run_can_be_stopped_and_then_resumed() {
    let world = World::new();
    let mut client = connect(impatient(world.builder())).await;
    let code = "await tools.write({ n: 1 }); await tools.pause(); return 'the end'";
    let reply = client.run(code).await;
    let id = id_in(&follow(&mut client, reply, "waiting for pause").await.0, "stop");
    for wrong in [json!({ "wait": "1" }), json!({ "wait": "0".repeat(24) }), json!({ "stop": id, "code": "1" })] {
        assert_eq!(client.request("tools/call", run_code(wrong)).await["result"]["isError"], true);
    }
    assert_eq!(world.count("cancelled"), 0);

    let reply = client.request("tools/call", run_code(json!({ "stop": id }))).await;
    assert_has(text(&follow(&mut client, reply, r#""isError":true"#).await.0), "Finished writes: write");
    world.release();
    let reply = client.request("tools/call", run_code(json!({ "code": code, "resume": true }))).await;
    follow(&mut client, reply, "the end").await;
    assert_eq!(world.count("write"), 1);
}

#[tokio::test]
async fn a_question_can_come_after_the_first_reply_and_be_answered_between_requests() {
    let world = World::new();
    let mut client = connect(impatient(world.builder())).await;
    let reply = client.run("await tools.pause(); await tools.erase({}); return 'erased it'").await;
    world.release();
    let (question, _) = follow(&mut client, reply, "elicitation/create").await;
    // The request is answered while the dialog is open, and the next one does not open a second dialog.
    let reply = client.receive().await;
    let reply = client.request("tools/call", run_code(json!({ "wait": id_in(&reply, "wait") }))).await;
    assert_has(text(&reply), "waiting for the user to approve erase");

    answer(&mut client, &question, "Allow once").await;
    world.sees("erase", 1).await;
    follow(&mut client, reply, "erased it").await;
}

#[tokio::test]
async fn output_so_far_does_not_bypass_an_after_hook_and_events_still_reach_the_runtime() {
    let (world, (sender, mut events)) = (World::new(), event_channel());
    let builder = world.builder().events(sender).after_call(|_, result| async move { result });
    let mut client = connect(impatient(builder)).await;
    let reply = client.run("console.log('private'); await tools.pause()").await;
    let (reply, so_far) = follow(&mut client, reply, "waiting for pause").await;
    assert!(!so_far.contains("private"), "{so_far}");
    world.release();
    follow(&mut client, reply, "private").await;
    while !matches!(events.next().await.unwrap(), Event::StepEnd { .. }) {}
}

#[tokio::test]
async fn a_run_that_nobody_waits_for_ends_at_the_time_limit_whose_setting_is_named() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.timeout = Duration::from_secs(2);
    let mut client = connect(impatient(world.builder().limits(limits))).await;
    let reply = client.run("await tools.pause()").await;
    world.sees("cancelled", 1).await;
    follow(&mut client, reply, "limits.timeout").await;
}

#[tokio::test]
async fn a_gateway_that_stops_answers_with_the_account() {
    let (world, stop) = (World::new(), CancellationToken::new());
    let mut client =
        Client::connect_until(Gateway::new(world.builder().build().unwrap()), json!({}), stop.clone()).await;
    let params = program("await tools.write({}); await tools.pause()");
    client.send(json!({ "id": 2, "method": "tools/call", "params": params })).await;
    world.sees("pause", 1).await;
    stop.cancel();
    let reply = client.receive().await;
    assert_has(text(&reply), "Finished writes: write");
    assert_has(text(&reply), "was shut down");
}
