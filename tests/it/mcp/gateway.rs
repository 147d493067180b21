//! The gateway as a client on a pair of streams sees it.

use std::fs;

use ptc_host::{
    CancellationToken, Decision, Registry, Runtime, Tool, ToolSpec,
    mcp::{Gateway, UpstreamOptions},
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};

use super::fixture::{Host, Script, assert_has};
use crate::images::png;

pub(super) struct Client {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
}

impl Client {
    pub(super) async fn connect(gateway: Gateway, capabilities: Value) -> Self {
        Self::connect_until(gateway, capabilities, CancellationToken::new()).await
    }

    pub(super) async fn connect_until(gateway: Gateway, capabilities: Value, stop: CancellationToken) -> Self {
        let ((input, their_input), (their_output, output)) = (duplex(1 << 16), duplex(1 << 16));
        tokio::spawn(async move { gateway.serve_streams(their_input, their_output, stop).await });
        let mut client = Self { input, output: BufReader::new(output).lines() };
        client.request("initialize", greeting(capabilities)).await;
        client.send(json!({ "method": "notifications/initialized" })).await;
        client
    }

    async fn of(host: &Host) -> Self {
        Self::connect(Gateway::new(host.runtime.clone()).upstreams(&host.upstreams), json!({})).await
    }

    pub(super) async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub(super) async fn receive(&mut self) -> Value {
        self.output.next_line().await.unwrap().unwrap().parse().unwrap()
    }

    /// Sends a request, and returns the next message of any kind.
    pub(super) async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 1, "method": method, "params": params })).await;
        self.receive().await
    }

    async fn tools(&mut self) -> Value {
        self.request("tools/list", json!({})).await["result"]["tools"].take()
    }

    pub(super) async fn run(&mut self, code: &str) -> Value {
        self.request("tools/call", program(code)).await
    }
}

pub(super) fn greeting(capabilities: Value) -> Value {
    let about = json!({ "name": "test", "version": "1" });
    json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": about })
}

pub(super) fn program(code: &str) -> Value {
    json!({ "name": "run_code", "arguments": { "code": code } })
}

pub(super) fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

fn tool(name: &str) -> Tool {
    Tool::json(ToolSpec::new(name, "", json!({})), |arguments, call| async move {
        call.attach(png(1, 0));
        Ok(arguments)
    })
}

/// Offers `look`, which only reads, and `erase`, which needs approval.
pub(super) fn guarded() -> Runtime {
    let tools = Registry::new();
    tools.replace([], [tool("look").read_only(), tool("erase")]).unwrap();
    let policy = |request: ptc_host::Request| async move {
        if request.tool().name() == "erase" { Decision::Ask } else { Decision::Allow }
    };
    Runtime::builder().tools(tools).policy(policy).build().unwrap()
}

#[tokio::test]
async fn the_list_has_truthful_hints_and_its_changes_are_announced() {
    let runtime = guarded();
    runtime.tools().remove("erase");
    let mut client = Client::connect(Gateway::new(runtime.clone()), json!({})).await;
    let hints = |tools: Value| -> Value {
        let hint = |tool: &Value| json!([tool["name"], tool["annotations"]["readOnlyHint"]]);
        tools.as_array().unwrap().iter().map(hint).collect()
    };
    assert_eq!(hints(client.tools().await), json!([["run_code", true], ["tool_help", true]]));

    runtime.tools().add(tool("erase")).unwrap();
    runtime.tools().set_direct(["erase"]).unwrap();
    assert_eq!(client.receive().await["method"], "notifications/tools/list_changed");
    let tools = client.tools().await;
    assert_eq!(tools[2]["inputSchema"], json!({ "type": "object" }));
    assert_eq!(hints(tools), json!([["run_code", false], ["tool_help", true], ["erase", false]]));
}

#[tokio::test]
async fn a_program_gives_text_and_images_and_its_failure_is_a_tool_error() {
    let mut client = Client::connect(Gateway::new(guarded()), json!({})).await;
    let reply = client.run("store('n', 2); return tools.look({ a: 1 })").await;
    assert_has(text(&reply), r#"{"a":1}"#);
    assert_eq!(
        reply["result"]["content"][1],
        json!({ "type": "image", "data": png(1, 0).data, "mimeType": "image/png" })
    );

    let reply = client.run("throw new Error(`it was ${load('n')}`)").await;
    assert_eq!(reply["result"]["isError"], true);
    assert_has(text(&reply), "it was 2");

    assert_eq!(client.request("tools/call", json!({ "name": "run_code" })).await["result"]["isError"], true);
    assert_eq!(client.request("tools/call", json!({ "name": "absent" })).await["error"]["code"], -32602);
}

#[tokio::test]
async fn approval_is_asked_of_a_client_that_can_elicit_and_denied_elsewhere() {
    let code = "return tools.erase({ file: 'a' }).then(() => 'erased', error => error.code)";
    let mut client = Client::connect(Gateway::new(guarded()), json!({ "elicitation": {} })).await;
    for (action, outcome) in [("accept", "erased"), ("decline", "DENIED"), ("cancel", "DENIED")] {
        let question = client.run(code).await;
        assert_eq!(question["params"]["message"], "Allow erase?\n\nfile: \"a\"");
        client.send(json!({ "id": question["id"], "result": { "action": action } })).await;
        assert_has(text(&client.receive().await), outcome);
    }
    let mut client = Client::connect(Gateway::new(guarded()), json!({})).await;
    assert_eq!(text(&client.run(code).await), "DENIED");
}

#[tokio::test]
async fn progress_is_reported_and_cancellation_reaches_the_server() {
    let script = Script::new();
    let host = script.host().await;
    let mut client = Client::of(&host).await;
    let mut params = program("await tools.mcp__t__hang()");
    params["_meta"] = json!({ "progressToken": "p" });
    let progress = client.request("tools/call", params).await;
    assert_eq!(progress["params"]["progressToken"], "p");
    assert_has(&progress["params"]["message"], "0 calls finished; waiting for mcp__t__hang");

    script.logged("hanging").await;
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } })).await;
    script.logged("cancelled").await;
}

#[tokio::test]
async fn a_direct_tool_passes_its_servers_reply_unchanged() {
    let script = Script::new();
    let host = script.host().await;
    let audio = json!({ "type": "audio", "data": png(1, 0).data, "mimeType": "audio/wav" });
    let result = json!({ "content": [audio], "structuredContent": { "id": u64::MAX }, "isError": true });
    script.will_reply(result.clone());
    let reply = Client::of(&host).await.request("tools/call", json!({ "name": "mcp__t__typed" })).await;
    assert_eq!(reply["result"], result);
}

#[tokio::test]
async fn an_early_program_waits_only_for_the_servers_that_it_names() {
    let script = Script::new();
    let gate = script.path("gate");
    let servers = vec![script.server("slow", &[("GATE", gate.to_str().unwrap())]), script.server("t", &[])];
    let host = Host::start(servers, UpstreamOptions::default());
    let mut client = Client::of(&host).await;

    client.send(json!({ "id": 2, "method": "tools/call", "params": program("return tools.mcp__slow__ping()") })).await;
    let quick = client.run("return tools.mcp__t__ping()").await;
    assert_eq!((&quick["id"], text(&quick)), (&json!(1), "pong"));
    fs::write(gate, "").unwrap();
    assert_eq!(text(&client.receive().await), "pong");
}

#[tokio::test]
async fn a_line_that_is_not_a_message_does_not_end_the_conversation() {
    let mut client = Client::connect(Gateway::new(guarded()), json!({})).await;
    client.input.write_all(b"\r\nnot json\n").await.unwrap();
    let mut reply = client.run("return 1").await;
    if reply["id"] != 1 {
        reply = client.receive().await;
    }
    assert_eq!(text(&reply), "1");
}

#[tokio::test]
async fn a_request_with_half_of_a_surrogate_pair_is_answered() {
    let mut client = Client::connect(Gateway::new(guarded()), json!({})).await;
    let request = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": program("return 'HALF'") });
    client.input.write_all(format!("{request}\n").replace("HALF", r"\ud83d").as_bytes()).await.unwrap();
    assert_eq!(text(&client.receive().await), "\u{fffd}");
}

#[tokio::test]
async fn a_direct_reply_loses_the_images_that_a_provider_would_refuse() {
    let script = Script::new();
    let host = script.host().await;
    let image = |width| json!({ "type": "image", "data": png(width, 0).data, "mimeType": "image/png" });
    script.will_reply(json!({ "content": [image(9000), image(1)] }));
    let reply = Client::of(&host).await.request("tools/call", json!({ "name": "mcp__t__say" })).await;
    assert_eq!(reply["result"]["content"][0], image(1));
    assert_has(reply["result"]["content"][1]["text"].as_str().unwrap(), "Image 1 of 2 not shown");
}

#[tokio::test]
async fn an_odd_block_of_a_direct_reply_costs_only_itself() {
    let script = Script::new();
    let host = script.host().await;
    let image = json!({ "type": "image", "data": png(1, 0).data, "mimeType": "image/png" });
    let result = |blocks: Value| json!({ "content": blocks, "structuredContent": { "n": 1 }, "isError": true });
    script.will_reply(result(json!([{ "text": "full" }, image, { "type": "video", "data": "BBBB" }])));
    let reply = Client::of(&host).await.request("tools/call", json!({ "name": "mcp__t__say" })).await;
    let [full, video] = ["full", "[video, which is not valid MCP]"].map(|text| json!({ "type": "text", "text": text }));
    assert_eq!(reply["result"], result(json!([full, image, video])));
}

#[tokio::test]
async fn the_end_of_input_cancels_a_program_which_is_still_answered() {
    let script = Script::new();
    let host = script.host().await;
    let mut client = Client::of(&host).await;
    client.send(json!({ "id": 2, "method": "tools/call", "params": program("await tools.mcp__t__hang()") })).await;
    script.logged("hanging").await;
    client.input.shutdown().await.unwrap();
    assert_eq!(client.receive().await["result"]["isError"], true);
    script.logged("cancelled").await;
}

#[tokio::test]
async fn a_direct_call_that_is_never_answered_times_out() {
    let script = Script::new();
    let mut options = UpstreamOptions::default();
    options.call_timeout = std::time::Duration::from_millis(200);
    let host = Host::start(vec![script.server("t", &[])], options);
    let reply = Client::of(&host).await.request("tools/call", json!({ "name": "mcp__t__hang" })).await;
    assert_has(text(&reply), "timed out");
    script.logged("cancelled").await;
}

#[tokio::test]
async fn a_name_that_model_apis_refuse_is_listed_under_an_alias_that_works() {
    let long = "x".repeat(70);
    let names = ["a.b", "a_b", "查询", &long];
    let script = Script::new();
    let list = Value::from_iter(names.map(|name| json!({ "name": name }))).to_string();
    let host = Host::settled(vec![script.server("t", &[("TOOLS", &list)])]).await;
    let mut client = Client::of(&host).await;
    let (legal, mut answers) = (regex::Regex::new("^[a-zA-Z0-9_-]{1,64}$").unwrap(), Vec::new());
    for name in client.tools().await.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()) {
        assert!(legal.is_match(name), "{name}");
        if name.starts_with("mcp__") {
            answers.push(text(&client.request("tools/call", json!({ "name": name })).await).to_owned());
        }
    }
    assert_eq!(answers, ["a.b", "a_b", &long, "查询"].map(|name| format!("t {name}")));
}
