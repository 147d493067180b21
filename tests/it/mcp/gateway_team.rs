//! Replicas that share a database, and named users.

use ptc_host::{
    CancellationToken, Limits, Registry, RuntimeBuilder,
    config::Config,
    mcp::{Gateway, User},
    storage::Database,
};
use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    fixture::assert_has,
    gateway::{program, text},
    gateway_http::{Endpoint, loopback, message},
    gateway_runs::{World, id_in, impatient, run_code},
};

fn patient(builder: RuntimeBuilder) -> Gateway {
    Gateway::new(builder.build().unwrap())
}

struct Replicas {
    world: World,
    endpoints: [Endpoint; 2],
    stop_first: CancellationToken,
    _folder: TempDir,
}

impl Replicas {
    async fn start(gateway: fn(RuntimeBuilder) -> Gateway) -> Self {
        let (world, folder, stop_first) = (World::new(), TempDir::new().unwrap(), CancellationToken::new());
        let start = async |stop| {
            let storage = Database::open(folder.path().join("db").to_str().unwrap()).await.unwrap();
            Endpoint::of(&gateway(world.builder().storage(storage)), loopback(), stop).await
        };
        let endpoints = [start(stop_first.clone()).await, start(CancellationToken::new()).await];
        Self { world, endpoints, stop_first, _folder: folder }
    }

    /// One new session, as reached through each replica.
    async fn session(&self) -> [Endpoint; 2] {
        let id = self.endpoints[0].open().await;
        self.endpoints.each_ref().map(|endpoint| endpoint.with("mcp-session-id", &id))
    }
}

async fn call(endpoint: &Endpoint, params: Value) -> Value {
    message(endpoint.post(&[], "tools/call", params).await).await
}

async fn follow(endpoint: &Endpoint, mut reply: Value, part: &str) -> Value {
    while !reply.to_string().contains(part) {
        let id = id_in(&reply, "wait").unwrap_or_else(|| panic!("the run ended without {part:?}: {reply}"));
        reply = call(endpoint, run_code(json!({ "wait": id }))).await;
    }
    reply
}

async fn next_event(response: &mut Response) -> Value {
    let mut received = String::new();
    loop {
        received += &String::from_utf8_lossy(&response.chunk().await.unwrap().unwrap());
        if let Some(event) = received.lines().find_map(|line| line.strip_prefix("data:")?.parse().ok()) {
            return event;
        }
    }
}

/// Sends the answer to the question in `asked`, as a client of protocol 2026-07-28 does.
async fn approve(endpoint: &Endpoint, asked: &Value) -> Value {
    let mut params = program("");
    let key = asked["result"]["inputRequests"].as_object().unwrap().keys().next().unwrap();
    params["requestState"] = asked["result"]["requestState"].clone();
    params["inputResponses"] = json!({ key: { "action": "accept" } });
    endpoint.stateless("tools/call", params).await
}

#[tokio::test]
async fn a_session_keeps_its_store_and_its_failed_run_on_every_replica() {
    let replicas = Replicas::start(patient).await;
    let [one, other] = replicas.session().await;
    assert_has(text(&call(&one, program("return load('n')")).await), "stored");
    call(&one, program("store('n', 7)")).await;
    call(&other, program("await tools.write({}); throw load('n')")).await;
    let mended = json!({ "edits": [{ "old": "throw", "new": "return 6 *" }], "resume": true });
    assert_has(text(&call(&one, run_code(mended)).await), "42");
    assert_eq!(replicas.world.count("write"), 1);
}

#[tokio::test]
async fn without_sessions_a_handle_does_the_same_and_is_given_only_when_it_is_of_use() {
    let replicas = Replicas::start(patient).await;
    let [one, other] = &replicas.endpoints;
    let run = async |endpoint: &Endpoint, arguments| endpoint.stateless("tools/call", run_code(arguments)).await;
    assert_has(&one.stateless("tools/list", json!({})).await["result"]["tools"][0]["inputSchema"], "session");
    assert_eq!(id_in(&run(one, json!({ "code": "return 1" })).await, "session"), None);

    let session = id_in(&run(one, json!({ "code": "store('n', 7)" })).await, "session").unwrap();
    assert_has(text(&run(other, json!({ "code": "return load('n') ?? 'nothing'" })).await), "nothing");
    run(other, json!({ "code": "await tools.write({}); throw 1", "session": session })).await;
    let mut mended = json!({ "code": "await tools.write({}); return 6 * load('n')", "resume": true });
    assert_has(text(&run(one, mended.clone()).await), "need the session");
    mended["session"] = "0".repeat(session.len()).into();
    assert_has(text(&run(one, mended.clone()).await), "unknown");
    mended["session"] = session.into();
    assert_has(text(&run(one, mended).await), "42");
    assert_eq!(replicas.world.count("write"), 1);
}

#[tokio::test]
async fn another_replica_waits_for_a_run_and_stops_it() {
    let replicas = Replicas::start(impatient).await;
    let [one, other] = replicas.session().await;
    let reply = call(&one, program("await tools.pause(); console.log('halfway'); await tools.pause()")).await;
    replicas.world.release();
    let reply = follow(&other, reply, "halfway").await;
    replicas.world.sees("pause", 2).await;
    let reply = call(&other, run_code(json!({ "stop": id_in(&reply, "stop") }))).await;
    assert!(!text(&follow(&other, reply, r#""isError":true"#).await).contains("halfway\n"));
    assert_eq!(replicas.world.count("cancelled"), 1);
}

#[tokio::test]
async fn a_long_run_does_not_hold_up_the_sessions_calls_on_another_replica() {
    let replicas = Replicas::start(impatient).await;
    let [one, other] = replicas.session().await;
    let long = follow(&one, call(&one, program("await tools.pause(); return 'long done'")).await, "for pause").await;
    let short =
        async || follow(&other, call(&other, program("await tools.look({}); return 'seen it'")).await, "seen it").await;
    tokio::join!(short(), short(), short());
    assert_eq!(replicas.world.count("look"), 3);
    replicas.world.release();
    follow(&other, long, "long done").await;
    short().await;
    assert_eq!(replicas.world.count("look"), 4);
}

#[tokio::test]
async fn another_replica_takes_a_cancellation_and_the_end_of_the_session() {
    let replicas = Replicas::start(patient).await;
    let [one, other] = replicas.session().await;
    let begin = async |id| {
        one.send(json!({ "id": id, "method": "tools/call", "params": program("await tools.pause()") })).await
    };
    let (_first, second) = (begin(1).await, begin(2).await);
    replicas.world.sees("pause", 2).await;
    other.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } })).await;
    replicas.world.sees("cancelled", 1).await;
    replicas.world.release();
    assert_eq!(message(second).await["result"]["isError"], false);

    let third = begin(3).await;
    replicas.world.sees("pause", 3).await;
    other.request(Method::DELETE).send().await.unwrap().error_for_status().unwrap();
    assert_eq!(message(third).await["result"]["isError"], true);
    assert_eq!(begin(4).await.status(), StatusCode::NOT_FOUND);
}

#[tokio::test]
async fn ending_a_session_stops_a_run_that_nobody_waits_for() {
    let replicas = Replicas::start(impatient).await;
    let [one, other] = replicas.session().await;
    let reply = call(&one, program("await tools.write({}); await tools.pause()")).await;
    let reply = follow(&one, reply, "waiting for pause").await;
    other.request(Method::DELETE).send().await.unwrap();
    replicas.world.sees("cancelled", 1).await;
    let [_, later] = replicas.session().await;
    assert!(!text(&follow(&later, reply, "cannot be resumed").await).contains("resume: true"));
}

#[tokio::test]
async fn another_replica_takes_the_answer_to_a_question() {
    let replicas = Replicas::start(patient).await;
    let [one, other] = replicas.session().await;
    let mut response = one.post(&[], "tools/call", program("await tools.erase({}); return 'erased'")).await;
    let question = next_event(&mut response).await;
    other.send(json!({ "id": question["id"], "result": { "action": "accept" } })).await.error_for_status().unwrap();
    assert_eq!(text(&message(response).await), "erased");
}

#[tokio::test]
async fn without_sessions_many_questions_outlast_a_clients_limit_on_rounds() {
    let replicas = Replicas::start(patient).await;
    let code = "for (let n = 0; n < 12; n++) await tools.erase({ n }); return 'erased'";
    let (mut reply, mut rounds) = (replicas.endpoints[0].stateless("tools/call", program(code)).await, 0);
    for endpoint in replicas.endpoints.iter().cycle() {
        if reply["result"]["requestState"].is_string() {
            (reply, rounds) = (approve(endpoint, &reply).await, rounds + 1);
            assert!(rounds < 10);
        } else if let Some(id) = id_in(&reply, "wait") {
            (reply, rounds) = (endpoint.stateless("tools/call", run_code(json!({ "wait": id }))).await, 0);
        } else {
            break;
        }
    }
    assert_eq!((text(&reply), replicas.world.count("erase")), ("erased", 12));
}

#[tokio::test]
async fn a_replica_that_stops_answers_its_requests_and_leaves_the_results_of_its_other_runs() {
    let replicas = Replicas::start(patient).await;
    let [one, other] = replicas.session().await;
    let in_flight = one.post(&[], "tools/call", program("await tools.write({}); await tools.pause()")).await;
    let asked = one.stateless("tools/call", program("await tools.write({}); await tools.erase({})")).await;
    replicas.world.sees("pause", 1).await;
    replicas.stop_first.cancel();
    assert_has(text(&message(in_flight).await), "Finished writes: write");
    replicas.world.sees("cancelled", 1).await;
    assert_has(text(&approve(&other, &asked).await), "Finished writes: write");
    assert_eq!(replicas.world.count("erase"), 0);
}

/// A gateway with these users, as reached with the tokens `a` and `b`.
async fn team(gateway: fn(RuntimeBuilder) -> Gateway, builder: RuntimeBuilder, users: Vec<User>) -> [Endpoint; 2] {
    let mut options = loopback();
    options.users = users;
    let endpoint = Endpoint::of(&gateway(builder), options, CancellationToken::new()).await;
    assert_eq!(endpoint.post(&[], "ping", json!({})).await.status(), StatusCode::UNAUTHORIZED);
    ["Bearer a", "Bearer b"].map(|token| endpoint.with("authorization", token))
}

fn two_users() -> Vec<User> {
    vec![User::new("ana", "a"), User::new("ben", "b")]
}

async fn in_session(endpoint: &Endpoint) -> Endpoint {
    endpoint.with("mcp-session-id", &endpoint.open().await)
}

#[tokio::test]
async fn no_user_reaches_the_sessions_handles_runs_or_tickets_of_another() {
    let world = World::new();
    let [ana, ben] = team(impatient, world.builder(), two_users()).await;
    let id = ana.open().await;
    let (session, stolen) = (ana.with("mcp-session-id", &id), ben.with("mcp-session-id", &id));
    let running =
        follow(&session, call(&session, program("await tools.pause(); return 'done'")).await, "for pause").await;
    assert_eq!(stolen.post(&[], "tools/call", program("1")).await.status(), StatusCode::NOT_FOUND);
    assert_eq!(stolen.request(Method::GET).send().await.unwrap().status(), StatusCode::NOT_FOUND);
    stolen.request(Method::DELETE).send().await.unwrap();
    for argument in ["wait", "stop"] {
        let reply = ben.stateless("tools/call", run_code(json!({ argument: id_in(&running, "wait") }))).await;
        assert_has(text(&reply), "No run has that id");
    }
    world.release();
    follow(&session, running, "done").await;

    let settle = async |mut reply: Value| {
        while let Some(id) = id_in(&reply, "wait") {
            reply = ana.stateless("tools/call", run_code(json!({ "wait": id }))).await;
        }
        reply
    };
    let handle = id_in(&settle(ana.stateless("tools/call", program("store('a', 1)")).await).await, "session");
    let reply = ben.stateless("tools/call", run_code(json!({ "code": "load('a')", "session": handle.unwrap() }))).await;
    assert_has(text(&reply), "unknown");
    let asked = settle(ana.stateless("tools/call", program("await tools.erase({})")).await).await;
    assert_eq!(approve(&ben, &asked).await["error"]["code"], -32602);
    assert_eq!(world.count("erase"), 0);
    approve(&ana, &asked).await;
    world.sees("erase", 1).await;
}

fn load(files: &[&str]) -> Result<Config, ptc_host::config::ConfigError> {
    let folder = TempDir::new().unwrap();
    let paths = files.iter().enumerate().map(|(index, text)| {
        let path = folder.path().join(format!("{index}.yaml"));
        std::fs::write(&path, text).unwrap();
        path
    });
    Config::load_with(paths, |name| (name == "ANA").then(|| "a\n".to_owned()))
}

#[tokio::test]
async fn each_user_has_the_tools_that_the_files_give_them() {
    let files = [
        "users: { ana: { token: '${ANA}', tools: { hide: write } }, ben: { token: old, tools: { ask: write } } }",
        "users: { ana: { tools: { hide: pause } }, ben: { token: b } }",
    ];
    let runtime = World::new().builder().build().unwrap();
    let users = load(&files).unwrap().users(runtime.tools()).unwrap();
    let [ana, ben] = team(patient, World::new().builder().tools(runtime.tools().clone()), users).await;
    let description = ana.stateless("tools/list", json!({})).await["result"]["tools"][0]["description"].to_string();
    assert!(description.contains("erase") && !description.contains("pause"), "{description}");
    assert_eq!(
        text(&ana.stateless("tools/call", program("return Object.keys(tools).includes('write')")).await),
        "false"
    );
    assert_has(ben.stateless("tools/call", program("await tools.write({})")).await, "Allow write?");
}

#[tokio::test]
async fn a_user_without_a_token_of_their_own_is_an_error_rather_than_an_open_gateway() {
    for (file, problem) in [
        ("users: { ana: }", "users.ana: needs a token"),
        ("users: { ana: {} }", "users.ana: needs a token"),
        ("users: { ana: { token: '${UNSET}' } }", "UNSET is not set"),
        ("users: { ana: { token: a, tools: { direct: x } } }", "unknown key"),
        ("users:", "names no user"),
        ("users: {}", "names no user"),
        ("user: { ana: { token: a } }", "did you mean users?"),
        ("users: { a/b: { token: a } }", "no slash"),
    ] {
        assert_has(load(&[file]).and_then(|config| config.users(&Registry::new())).unwrap_err(), problem);
    }
    let mut options = loopback();
    options.users = vec![User::new("ana", "same"), User::new("ben", "same")];
    assert_has(patient(World::new().builder()).bind_http(options).await.unwrap_err(), "someone else's");
}

#[test]
fn a_gateways_time_limit_is_half_an_hour_unless_a_file_sets_it() {
    for (file, seconds) in [("limits: { calls: 5 }", 1800), ("limits: { timeout: 120s }", 120)] {
        let mut config = load(&[file]).unwrap();
        config.allow_long_jobs();
        assert_eq!(config.upstream_options().call_timeout.as_secs(), seconds);
    }
}

#[tokio::test]
async fn neither_a_client_nor_a_user_can_take_every_slot() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.runs = 4;
    let [ana, ben] = team(patient, world.builder().limits(limits), two_users()).await;
    let mut held = Vec::new();
    let mut flood = async |session: Endpoint| {
        for _ in 0..5 {
            held.push(session.post(&[], "tools/call", program("await tools.pause()")).await);
        }
    };
    flood(in_session(&ana).await).await;
    world.sees("pause", 1).await;
    assert_eq!(text(&call(&in_session(&ana).await, program("return 1")).await), "1");
    for _ in 0..4 {
        flood(in_session(&ana).await).await;
    }
    world.sees("pause", 2).await;
    assert_eq!(text(&call(&in_session(&ben).await, program("return 1")).await), "1");
    assert_eq!(world.count("pause"), 2);
}

#[tokio::test]
async fn runs_that_wait_for_an_answer_leave_their_slots_to_others() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.runs = 2;
    let [ana, _] = team(patient, world.builder().limits(limits), two_users()).await;
    let mut questions = Vec::new();
    for _ in 0..3 {
        questions.push(ana.stateless("tools/call", program("await tools.erase({}); return 'erased'")).await);
    }
    assert_eq!(text(&ana.stateless("tools/call", program("return 1")).await), "1");
    for asked in &questions {
        assert_eq!(text(&approve(&ana, asked).await), "erased");
    }
}
