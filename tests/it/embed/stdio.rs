//! What a host gets if it writes the protocol by hand, well or badly.

use std::{process::Stdio, time::Duration};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
    time::timeout,
};

const PATIENCE: Duration = Duration::from_secs(120);

struct Host {
    ptc: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Host {
    fn new() -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptc"));
        command.arg("embed").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut ptc = command.spawn().unwrap();
        Self { lines: BufReader::new(ptc.stdout.take().unwrap()).lines(), ptc }
    }

    /// A host with the tool `double` and session 1, as in the manual.
    async fn started() -> Self {
        let mut host = Self::new();
        let manual = include_str!("../../../docs/protocol.md");
        for line in manual.lines().filter_map(|line| line.strip_prefix("→ ")).take(3) {
            host.send(line).await;
        }
        host
    }

    async fn write(&mut self, bytes: &[u8]) {
        timeout(PATIENCE, self.ptc.stdin.as_mut().unwrap().write_all(bytes)).await.unwrap().unwrap();
    }

    async fn send(&mut self, line: impl std::fmt::Display) {
        self.write(format!("{line}\n").as_bytes()).await;
    }

    async fn run(&mut self, id: u64, code: &str, options: Value) {
        self.send(json!({ "type": "run", "id": id, "session": 1, "code": code, "options": options })).await;
    }

    /// The header and the body of the next message of this type.
    async fn next(&mut self, kind: &str) -> (Value, String) {
        loop {
            let line = timeout(PATIENCE, self.lines.next_line()).await.unwrap().unwrap().expect(kind);
            let (header, body) = line.split_once('\t').unwrap_or((&line, ""));
            let header: Value = serde_json::from_str(header).unwrap();
            if header["type"] == kind {
                return (header, body.into());
            }
        }
    }

    /// The exit code and stderr.
    async fn end(self) -> (Option<i32>, String) {
        let output = timeout(PATIENCE, self.ptc.wait_with_output()).await.unwrap().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }
}

#[tokio::test]
async fn bodies_pass_as_text() {
    let mut host = Host::started().await;
    host.run(4, "return await tools.double({ n: 2n ** 62n })", json!({})).await;
    let (call, arguments) = host.next("call").await;
    assert_eq!((&call["request"], &call["key"], &*arguments), (&json!(4), &json!(7), r#"{"n":4611686018427387904}"#));
    host.send(format!("\r\n{{\"type\":\"return\",\"id\":{}}}\t[\t9223372036854775808 ]\r", call["id"])).await;
    assert_eq!(host.next("step").await.0["step"]["value"], "[9223372036854775808]");
    assert_eq!(host.end().await, (Some(0), String::new()));
}

#[tokio::test]
async fn a_quiet_open_replies_only_if_it_fails() {
    let mut host = Host::started().await;
    for id in [4, 5] {
        host.send(json!({ "type": "open", "id": id, "session": 2, "options": {}, "quiet": true })).await;
    }
    assert_eq!(host.next("failed").await.0["id"], 5);
    for id in [4, 5] {
        host.send(json!({ "type": "open", "id": id, "session": id, "options": {}, "quiet": id == 4 })).await;
    }
    assert_eq!(host.next("done").await.0["id"], 5);
}

#[tokio::test]
async fn a_bad_request_fails_alone() {
    let mut host = Host::started().await;
    for (request, problem) in [
        (r#"{"type":"dance","id":9}"#, "unknown variant `dance`"),
        (r#"{"type":"scope","id":9,"scope":0,"change":{"hid":["*"]}}"#, "unknown field `hid`"),
        (r#"{"type":"scope","id":9,"scope":5,"parent":0,"change":{"hide":["["]}}"#, "glob"),
        (r#"{"type":"open","id":9,"session":2,"options":{"scope":5}}"#, "there is no scope 5"),
        (r#"{"type":"open","id":9,"session":1,"options":{}}"#, "there is already a session 1"),
        (r#"{"type":"check","id":9,"session":2,"code":""}"#, "there is no session 2"),
        (r#"{"type":"run","id":9,"session":1,"code":"","options":{"maxParallelCalls":0}}"#, "nonzero"),
        (r#"{"type":"continue_run","id":9,"session":1,"state":"{}","answers":{},"options":{}}"#, "invalid state"),
    ] {
        host.send(request).await;
        let (failed, _) = host.next("failed").await;
        assert!(failed["id"] == 9 && failed["message"].as_str().unwrap().contains(problem), "{request}: {failed}");
    }
    host.send(r#"{"type":"run","id":9,"session":1,"code":"return '\ud83d\ude42\ud83d \\ud83d\\ude42'","options":{}}"#)
        .await;
    assert_eq!(host.next("step").await.0["step"]["output"], "🙂\u{fffd} 🙂");
}

#[tokio::test]
async fn a_bad_reply_fails_its_call_and_never_allows_one() {
    let mut host = Host::started().await;
    let deep = format!("{{\"type\":\"return\",\"id\":ID}}\t{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (callback, reply, status) in [
        ("call", "{\"type\":\"return\",\"id\":ID}\tNaN", "ok"),
        ("call", &deep, "ok"),
        ("call", r#"{"type":"throw","id":ID}"#, "unknown"),
        ("call", r#"{"type":"allow","id":ID}"#, "unknown"),
        ("policy", r#"{"type":"return","id":ID}"#, "not_started"),
        ("policy", r#"{"type":"allow","id":ID,"unless":true}"#, "not_started"),
    ] {
        let options = if callback == "policy" { json!({ "policy": ["dou*"] }) } else { json!({}) };
        host.run(4, "await tools.double({})", options).await;
        let id = host.next(callback).await.0["id"].to_string();
        host.send(reply.replace("ID", &id)).await;
        let step = &host.next("step").await.0["step"];
        assert_eq!((&step["ok"], &step["calls"][0]["status"]), (&json!(false), &json!(status)), "{reply:.80}");
    }
}

#[tokio::test]
async fn garbage_ends_the_connection_with_its_cause() {
    for (line, cause) in [
        (&b"hello\n"[..], "not a message"),
        (b"{\"type\":\"cancel\"}\n", "missing field `id`"),
        (b"\xff\xfe\n", "not UTF-8"),
        (b"{\"type\":\"start\",\"id\":1,\"version\":2,\"setup\":{}}\n", "version 2"),
    ] {
        let mut host = Host::new();
        host.write(line).await;
        let (code, stderr) = host.end().await;
        assert!(code == Some(2) && stderr.contains(cause), "{code:?}: {stderr}");
    }
}

#[tokio::test]
async fn a_reply_that_is_cut_short_leaves_the_outcome_unknown() {
    let mut host = Host::started().await;
    host.run(4, "await tools.double({})", json!({})).await;
    let id = host.next("call").await.0["id"].clone();
    host.write(format!("{{\"type\":\"return\",\"id\":{id}}}\t12").as_bytes()).await;
    drop(host.ptc.stdin.take());
    assert_eq!(host.next("step").await.0["step"]["calls"][0]["status"], "unknown");
    assert_eq!(host.end().await.0, Some(0));
}

#[tokio::test]
async fn a_host_can_write_although_it_has_not_read() {
    let mut host = Host::started().await;
    host.run(4, "for (let i = 0; i < 40; i++) console.log('x'.repeat(1e5))", json!({ "events": true })).await;
    host.next("event").await;
    for _ in 0..20_000 {
        host.send(r#"{"type":"check","id":5,"session":2,"code":""}"#).await;
    }
    for _ in 0..40 {
        assert_eq!(host.next("event").await.0["event"]["type"], "console");
    }
    assert_eq!(host.next("step").await.0["step"]["ok"], true);
}

#[tokio::test]
async fn damaged_messages_never_panic_or_hang_it() {
    let messages = [
        r#"{"type":"scope","id":5,"scope":1,"parent":0,"change":{"hide":["a*"],"only":[],"mode":"both"}}"#,
        r#"{"type":"open","id":6,"session":2,"options":{"id":"a","scope":0,"limits":{"calls":1},"user":"u"}}"#,
        r#"{"type":"run","id":7,"session":1,"code":"await tools.double({})","options":{"events":true,"parent":1}}"#,
        r#"{"type":"execute","id":8,"session":1,"calls":[{"id":"","name":"run_code","arguments":""}],"options":{}}"#,
        r#"{"type":"continue_batch","id":9,"session":1,"batch":"b","answers":{"a":{"type":"approve"}},"options":{}}"#,
        r#"{"type":"import_store","id":10,"session":1,"values":{"k":"[1]"}}"#,
        r#"{"type":"delete","id":11,"session":2}"#,
        r#"{"type":"release","scopes":[1],"sessions":[2]}"#,
        r#"{"type":"cancel","id":7}"#,
        "{\"type\":\"wait\",\"id\":1,\"reason\":\"r\"}\t[1]",
        "{\"type\":\"return\",\"id\":2}\t{}",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let mut host = Host::started().await;
        let mut script = Vec::new();
        for _ in 0..30 {
            let mut line = random.choice(messages).unwrap().as_bytes().to_vec();
            // Damage to the start of a line would mostly end the connection at once.
            let place = random.usize(line.len() / 2..line.len());
            if line[place].is_ascii_alphanumeric() || random.u8(..20) == 0 {
                line[place] = random.choice(*b"019az*[").unwrap();
            }
            script.extend([&line[..], b"\n"].concat());
        }
        host.write(&script).await;
        let (code, stderr) = host.end().await;
        assert!(matches!(code, Some(0 | 2)) && !stderr.contains("panicked"), "{code:?}: {stderr}");
    }
}

#[tokio::test]
async fn a_stored_session_is_told_of_the_write_during_which_its_host_died() {
    let folder = tempfile::tempdir().unwrap();
    let start = async || {
        let mut host = Host::new();
        let settings = json!({ "storage": folder.path().join("sessions.db") });
        host.send(json!({ "type": "start", "id": 1, "version": 1, "setup": { "settings": settings } })).await;
        let add = json!([{ "key": 7, "name": "pay", "description": "", "inputSchema": {} }]);
        host.send(json!({ "type": "scope", "id": 2, "scope": 0, "change": { "add": add } })).await;
        host.send(json!({ "type": "open", "id": 3, "session": 1, "options": { "id": "s" } })).await;
        host.run(4, "await tools.pay({})", json!({})).await;
        host
    };
    let mut first = start().await;
    first.next("call").await;
    first.end().await;
    let output = start().await.next("step").await.0["step"]["output"].to_string();
    assert!(output.contains("unknown outcome:\\npay({})"), "{output}");
}
