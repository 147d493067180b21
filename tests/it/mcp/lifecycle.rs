//! Starting, restarting and stopping server processes.

use std::{fs, process::Command, time::Duration};

use ptc_host::{
    CallStatus, CancellationToken, ErrorCode, ToolCall,
    mcp::{ServerConfig, ServerState, Transport, UpstreamOptions},
};
use serde_json::json;

use super::fixture::{Host, Script, assert_has, shell};
use crate::support::eventually;

fn is_running(pid: &str) -> bool {
    let alive = Command::new("sh").args(["-c", "kill -0 $0", pid]).output().unwrap().status.success();
    // Where nothing reaps orphans, a killed one stays as a zombie.
    alive && !fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "))
}

#[tokio::test]
async fn a_slow_or_broken_server_holds_up_no_other_and_joins_when_ready() {
    let script = Script::new();
    let gate = script.path("gate");
    let slow = script.server("slow", &[("GATE", gate.to_str().unwrap())]);
    let broken = shell("broken", r"printf '\033[31mno such database\033[0m\n' >&2; exit 7", &[]);
    let host = Host::start(vec![slow, broken, script.server("t", &[])], UpstreamOptions::default());

    eventually("two servers settle", || {
        host.state(1) != ServerState::Starting && host.state(2) != ServerState::Starting
    })
    .await;
    assert_eq!(host.text("ping").await, "pong");
    assert_eq!(host.state(0), ServerState::Starting);
    assert_eq!(
        host.upstreams.status()[1].to_string(),
        "broken: failed: the process ended (exit status: 7); its stderr ends:\n  no such database"
    );
    assert_has(host.runtime.session().model_input().instructions, "no such database");

    fs::write(gate, "").unwrap();
    host.upstreams.settled().await;
    assert!(host.names().contains(&"mcp__slow__ping".to_owned()));
}

#[tokio::test]
async fn a_missing_program_or_folder_is_named() {
    let server = |name: &str, command: &str, cwd: Option<&str>| {
        let (command, cwd) = (command.to_owned(), cwd.map(Into::into));
        ServerConfig::new(name, Transport::Stdio { command, args: Vec::new(), env: [].into(), cwd })
    };
    let host = Host::settled(vec![server("a", "no-such-program", None), server("b", "sh", Some("/no/such"))]).await;
    assert_has(host.state(0), r#"cannot start "no-such-program""#);
    assert_has(host.state(1), r#"the working directory "/no/such""#);
}

#[tokio::test]
async fn a_server_that_never_answers_fails_at_the_startup_timeout() {
    let mut options = UpstreamOptions::default();
    options.startup_timeout = Duration::from_millis(50);
    let host = Host::start(vec![shell("mute", "sleep 600", &[])], options);
    host.upstreams.settled().await;
    assert_has(host.state(0), "not ready within 50ms");
}

#[tokio::test]
async fn a_failed_start_is_tried_again() {
    let script = Script::new();
    let marker = script.path("tried");
    let flaky = format!("[ -e {marker:?} ] || {{ : >{marker:?}; exit 1; }}\n{}", include_str!("server.sh"));
    let host = Host::settled(vec![shell("t", &flaky, &[("LOG", "/dev/null")])]).await;
    eventually("the second start", || matches!(host.state(0), ServerState::Ready { .. })).await;
    assert_eq!(host.runtime.tools().catalog().toolsets()[0].unavailable, None);
}

#[tokio::test]
async fn a_crash_fails_the_call_once_and_the_next_call_waits_for_the_restart() {
    let script = Script::new();
    let host = script.host().await;
    for _ in 0..2 {
        let crashed = host.call("crash", json!({})).await;
        assert_eq!(crashed.status, CallStatus::Unknown);
        assert_has(crashed.text(), "exit status: 3");
        assert_has(crashed.text(), "out of cheese");
        assert_eq!(host.text("ping").await, "pong");
    }
    assert_eq!(script.log(), ["start", "crash", "start", "crash", "start"]);
}

#[tokio::test]
async fn cancellation_goes_upstream_and_a_waiting_call_is_never_sent() {
    let script = Script::new();
    let host = script.host().await;
    let cancel = CancellationToken::new();
    let call = |name: &str| host.execute(ToolCall::new("1", name, "{}"), cancel.clone());
    let later = async {
        script.logged("hanging").await;
        tokio::join!(call("mcp__t__write"), async {
            // By the time that this is answered, the write is waiting for its turn.
            host.text("ping").await;
            cancel.cancel();
        })
    };
    let (sent, (waiting, ())) = tokio::join!(call("mcp__t__hang"), later);

    assert_eq!((sent.status, sent.result.unwrap_err().code), (CallStatus::Unknown, ErrorCode::Aborted));
    assert_eq!(waiting.status, CallStatus::NotStarted);
    host.upstreams.shutdown().await;
    assert_eq!(script.log(), ["start", "hanging", "cancelled", "closed"]);
}

#[tokio::test]
async fn exclusive_calls_from_different_sessions_never_overlap() {
    let script = Script::new();
    let host = script.host().await;
    tokio::join!(host.text("write"), host.text("write"), host.text("write"));
    assert_eq!(script.log()[1..], ["+", "-", "+", "-", "+", "-"]);
}

#[tokio::test]
async fn shutdown_lets_a_server_finish_and_then_ends_its_group() {
    let script = Script::new();
    let host = script.host().await;
    let pids = host.text("orphan").await;
    assert!(pids.split(' ').all(is_running));
    host.upstreams.shutdown().await;
    assert_eq!(script.log(), ["start", "closed"]);
    eventually("the group ends", || !pids.split(' ').any(is_running)).await;
}

#[tokio::test]
async fn shutdown_ends_a_server_that_ignores_its_input_and_sigterm() {
    let script = Script::new();
    let pid_file = script.path("pid");
    let stubborn = shell("t", &format!("trap '' TERM; echo $$ >{pid_file:?}; sleep 600"), &[]);
    let host = Host::start(vec![stubborn], UpstreamOptions::default());
    let pid = || fs::read_to_string(&pid_file).unwrap_or_default();
    eventually("the server writes its id", || pid().ends_with('\n')).await;
    host.upstreams.shutdown().await;
    assert!(!is_running(pid().trim()));
}

#[tokio::test]
async fn dropping_leaves_no_process() {
    let script = Script::new();
    let host = script.host().await;
    let pids = host.text("orphan").await;
    drop(host);
    eventually("the group ends", || !pids.split(' ').any(is_running)).await;
}

#[tokio::test]
async fn a_child_gets_its_own_variables_and_few_of_the_hosts() {
    let script = Script::new();
    let host = Host::settled(vec![script.server("t", &[("OWN", "mine")])]).await;
    let value = async |name: &str| host.call("variable", json!({ "of": name })).await.text();
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some(), "cargo sets this for a test");
    assert_eq!(value("CARGO_MANIFEST_DIR").await, "unset");
    assert_eq!(value("PATH").await, std::env::var("PATH").unwrap());
    assert_eq!(value("OWN").await, "mine");
}

#[tokio::test]
async fn secrets_stay_out_of_a_failure_and_of_debug_output() {
    let env = [("API_KEY", "k3y!"), ("DATABASE", "postgres://me:hunter2@db/x"), ("LEVEL", "info")];
    let mut server = shell("t", r#"echo "$LEVEL: $API_KEY, hunter2, from-a-variable" >&2; exit 1"#, &env);
    server.secrets.push("from-a-variable".to_owned());
    assert!(!format!("{server:?} {:?}", server.transport).contains("hunter2"));
    let host = Host::settled(vec![server]).await;
    assert_has(host.state(0), "info: [redacted], [redacted], [redacted]");
}

#[tokio::test]
async fn secrets_in_arguments_are_masked_and_ordinary_settings_are_not() {
    let env = [("NODE_ENV", "production"), ("USE_OAUTH", "true"), ("DB_PASSWORD", "swordfish")];
    let mut server =
        shell("t", "echo 'production true swordfish sk-live-1 k-12345 p@ss!x a1b2c3d4e5f6a7b8c9' >&2", &env);
    let ptc_host::mcp::Transport::Stdio { args, .. } = &mut server.transport else { panic!("not stdio") };
    let urls = ["postgres://u:p%40ss!x@db/x", "--url=https://example.com/s/a1b2c3d4e5f6a7b8c9/mcp"];
    let headers = ["--header", "Authorization: Bearer sk-live-1", "--header=X-Api-Key:k-12345"];
    args.extend(urls.into_iter().chain(headers).map(str::to_owned));
    let host = Host::settled(vec![server]).await;
    assert_has(host.state(0), &format!("production true{}", " [redacted]".repeat(5)));
}
