use super::Shell;

/// `ptc` itself, offering the file tools directly, is a real server that is always at hand.
fn with_servers(other: &str) -> Shell {
    let config = format!(
        "servers:\n  docs: {{ command: '${{PTC_BINARY}}', args: [serve, --root, ., -c, n.yaml] }}\n  other: {other}"
    );
    Shell::new(&[("a.yaml", &config), ("n.yaml", "mode: native"), ("note.txt", "hello")])
}

const READ: &str = "return tools.mcp__docs__read_file.raw({ path: 'note.txt' }).then(reply => reply.content[0].text)";
const BROKEN: &str = "{ command: sh, args: [-c, 'echo no licence >&2; exit 3'] }";

#[test]
fn a_broken_server_is_named_and_does_not_stop_the_others() {
    let finished = with_servers(BROKEN).ptc(&["run", "-c", "a.yaml", "-e", READ]);
    finished.expect(0, "hello\n");
    assert!(finished.stderr.contains("other") && finished.stderr.contains("no licence"), "{finished:?}");
}

#[test]
fn the_health_check_fails_unless_every_server_is_ready() {
    for (other, status, reason) in
        [(BROKEN, 2, "no licence"), ("{ type: sse }", 2, "a.yaml:3: servers.other.type"), ("{ disabled: true }", 0, "")]
    {
        let finished = with_servers(other).ptc(&["tools", "-c", "a.yaml"]);
        assert!(finished.status == status && finished.stderr.contains(reason), "{finished:?}");
        assert!(finished.stdout.contains("ready") && finished.stdout.contains("mcp__docs__read_file"), "{finished:?}");
    }
}

#[test]
fn a_run_does_not_wait_for_a_server_that_it_cannot_use() {
    let finished =
        with_servers("{ command: sh, args: [-c, 'cat >/dev/null'] }").ptc(&["run", "-c", "a.yaml", "-e", READ]);
    finished.expect(0, "hello\n");
    assert!(finished.stderr.contains("other is still starting"), "{finished:?}");
}

#[test]
fn serving_beyond_loopback_needs_a_token() {
    let finished = Shell::new(&[]).ptc(&["serve", "--http", "0.0.0.0:0"]);
    assert!(finished.status == 2 && finished.stderr.contains("PTC_TOKEN"), "{finished:?}");
}

#[test]
fn a_command_under_one_of_its_own_servers_skips_only_that_one() {
    let script = r#"'[ -e inner ] || "$PTC_BINARY" tools -c a.yaml >inner 2>&1'"#;
    let shell =
        with_servers(&format!("{{ command: sh, args: [-c, {script}], env: {{ PTC_BINARY: '${{PTC_BINARY}}' }} }}"));
    shell.ptc(&["tools", "-c", "a.yaml"]);
    let inner = shell.read("inner").unwrap();
    assert!(inner.contains("mcp__docs__read_file") && inner.contains("under that same server"), "{inner}");
}

#[test]
fn a_server_inherits_the_display_and_the_ssh_agent() {
    let finished = with_servers("{ command: sh, args: [-c, 'echo at $DISPLAY with $SSH_AUTH_SOCK >&2'] }")
        .ptc(&["tools", "-c", "a.yaml"]);
    assert!(finished.stderr.contains("at :7 with agent.sock"), "{finished:?}");
}

#[test]
fn arguments_inside_the_command_get_advice() {
    let finished = with_servers("{ command: sh -c true }").ptc(&["tools", "-c", "a.yaml"]);
    assert!(finished.stderr.contains("put its arguments in `args`"), "{finished:?}");
}
