//! The files of clients that have a format of their own.

use ptc_host::{Registry, config::Config, mcp::Transport};
use serde_json::{Value, json};

use super::{
    json, load,
    servers::{names, stdio},
};

/// Arguments for `sh` that make it a server with the tools `get`, `list`, `put`, `drop` and `drop.all`.
fn server_arguments() -> Value {
    let tools = Value::from_iter(["get", "list", "put", "drop", "drop.all"].map(|name| json!({ "name": name })));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/server.sh");
    json!(["-c", format!("LOG=/dev/null TOOLS='{tools}' sh '{script}'")])
}

/// The tools that a model sees, with `?` after those that need approval.
async fn visible(config: &Config) -> String {
    let tools = Registry::new();
    let (_, upstreams) = config.start(&tools);
    upstreams.settled().await;
    let show = |name: &str| name.replace("mcp__", "") + if config.asks(name) { "?" } else { "" };
    Vec::from_iter(config.scope(&tools).catalog().tools().iter().map(|tool| show(tool.name()))).join(" ")
}

fn headers(config: &Config, index: usize) -> Value {
    let Transport::Http { headers, .. } = &config.servers[index].transport else { panic!("not http") };
    json!(headers)
}

#[test]
fn vs_code_expands_the_home_folder_appends_the_path_and_starts_from_the_workspace() {
    let text = r#"{ "servers": { "a": { "command": "x", "args": ["~/a", "~", "~b"], "cwd": "api", "env": { "PATH": "/opt" } } } }"#;
    let config = load(&[("shop/.vscode/mcp.json", text)]).unwrap();
    assert_eq!(stdio(&config).1, ["/home/user/a", "/home/user", "~b"]);
    assert_eq!(stdio(&config).2["PATH"], "/usr/bin:/bin:/opt");
    assert!(
        matches!(&config.servers[0].transport, Transport::Stdio { cwd: Some(cwd), .. } if cwd.ends_with("shop/api"))
    );

    let other = json(text).unwrap();
    assert_eq!((&*stdio(&other).1[0], &*stdio(&other).2["PATH"]), ("~/a", "/opt"));
}

#[tokio::test]
async fn codex_s_tool_lists_and_approvals_hold() {
    let text = format!(
        "model = 'any'\n[tools]\nweb_search = true\n[projects.'/shop']\ntrust_level = 'trusted'\n\
         [mcp_servers.db]\ncommand = 'sh'\nargs = {}\nstartup_timeout_sec = 20.5\n\
         enabled_tools = ['get', 'put', 'drop']\ndisabled_tools = ['drop']\ntools.put.approval_mode = 'prompt'\n\
         [mcp_servers.off]\ncommand = 'x'\nenabled = false\n",
        server_arguments()
    );
    let config = load(&[("config.toml", &text)]).unwrap();
    assert_eq!((visible(&config).await.as_str(), &config.warnings[..]), ("db__get db__put?", &[][..]));
}

#[test]
fn codex_names_the_variables_to_pass_and_substitutes_none() {
    let text = "[mcp_servers.a]\ncommand = 'x'\nargs = ['${NONE}']\nenv_vars = ['TOKEN', 'NONE']\nenv = { B = '1' }\n\
        [mcp_servers.b]\nurl = 'http://localhost'\nbearer_token_env_var = 'TOKEN'\nhttp_headers = { A = '1' }\n\
        env_http_headers = { B = 'HOME', C = 'NONE' }\n[mcp_servers.c]\nurl = 'http://localhost'\nbearer_token_env_var = 'NONE'";
    let config = load(&[("config.toml", text)]).unwrap();
    assert_eq!(
        json!([stdio(&config).1, stdio(&config).2]),
        json!([["${NONE}"], { "B": "1", "TOKEN": "s3cret-${HOME}" }])
    );
    assert_eq!(headers(&config, 1), json!({ "A": "1", "B": "/home/user", "Authorization": "Bearer s3cret-${HOME}" }));
    assert!(config.unsupported[0].reason.to_string().contains("config.toml:13: mcp_servers.c.bearer_token_env_var"));
    assert_eq!(load(&[("CONFIG.TOML", text)]).unwrap().servers.len(), 2);
    assert!(load(&[("a.toml", "\nmode = ")]).unwrap_err().starts_with("a.toml:2: not valid TOML"));
    assert!(load(&[("a.toml", &format!("a = {}", "[".repeat(100_000)))]).is_err());
}

#[tokio::test]
async fn gemini_s_exclusions_hold() {
    let db = json!({ "command": "sh", "args": server_arguments(), "includeTools": ["get", "list(x)", "put", "drop"], "excludeTools": ["drop"] });
    let text = json!({
        "model": { "name": "any" },
        "tools": { "exclude": ["run_shell_command(rm)", "db__put"], "sandbox": false },
        "mcp": { "allowed": ["db", "old"], "excluded": ["old"] },
        "mcpServers": { "db": db, "old": { "command": "x" }, "other": { "command": "x" } },
    });
    let config = json(&text.to_string()).unwrap();
    assert_eq!((names(&config), visible(&config).await.as_str()), (vec!["db"], "db__get db__list"));
}

#[test]
fn gemini_s_variables_and_sandbox_are_understood() {
    let web = json!({ "httpUrl": "http://localhost", "headers": { "A": "$TOKEN $NONE" } });
    let text = json!({ "tools": { "sandbox": "docker" }, "mcpServers": { "web": web, "local": { "command": "x" } } });
    let config = json(&text.to_string()).unwrap();
    assert_eq!(headers(&config, 0), json!({ "A": "s3cret-${HOME} $NONE" }));
    assert!(config.unsupported[0].reason.to_string().contains("tools.sandbox: ptc cannot confine"));
}

#[tokio::test]
async fn opencode_s_last_matching_rule_decides() {
    let command = Value::from_iter([json!("sh")].into_iter().chain(server_arguments().as_array().unwrap().clone()));
    for (tools, permission, expected) in [
        (json!({ "bash": false, "my_db*": false, "my_db_get": true }), json!({}), "my.db__get"),
        (
            json!({ "*_list": false }),
            json!({ "my_db_drop_all": "deny", "my_db_d*p": "ask" }),
            "my.db__drop? my.db__get my.db__put",
        ),
        (json!({}), json!({ "*": "deny", "bash": { "git *": "allow" }, "my_db_put": "ask" }), "my.db__put?"),
        (json!({}), json!("deny"), ""),
    ] {
        let servers = json!({ "my.db": { "type": "local", "command": command }, "elsewhere": { "enabled": true } });
        let text = json!({ "mcp": servers, "mode": { "plan": {} }, "tools": tools, "permission": permission });
        assert_eq!(visible(&json(&text.to_string()).unwrap()).await, expected);
    }
}

#[test]
fn opencode_s_variables_are_filled() {
    let local = json!({ "type": "local", "command": ["x", "${A}"], "environment": { "KEY": "{file:.env}" } });
    let remote = json!({ "type": "remote", "url": "http://localhost", "headers": { "A": "{env:TOKEN}" } });
    let config =
        load(&[("opencode.json", &json!({ "mcp": { "a": local, "b": remote } }).to_string()), (".env", "k-123\n")])
            .unwrap();
    assert_eq!(json!([stdio(&config).1, stdio(&config).2]), json!([["${A}"], { "KEY": "k-123" }]));
    assert_eq!(headers(&config, 1), json!({ "A": "s3cret-${HOME}" }));
}

#[tokio::test]
async fn zed_s_profile_and_permissions_hold() {
    let profile =
        json!({ "context_servers": { "db": { "tools": { "get": true, "put": true, "drop": true, "list": false } } } });
    let permissions = json!({ "mcp:db:put": { "default": "confirm" }, "mcp:db:drop": { "default": "deny" } });
    let agent = json!({ "default_profile": "mine", "profiles": { "mine": profile }, "tool_permissions": { "tools": permissions } });
    for db in [
        json!({ "source": "custom", "command": "sh", "args": server_arguments() }),
        json!({ "command": { "path": "sh", "args": server_arguments(), "env": null } }),
    ] {
        let text =
            json!({ "theme": "any", "agent": agent, "context_servers": { "db": db, "extension": { "settings": {} } } });
        let config = json(&text.to_string()).unwrap();
        assert_eq!((visible(&config).await.as_str(), &*config.unsupported[0].name), ("db__get db__put?", "extension"));
    }
}

#[test]
fn our_own_rules_still_count_in_another_client_s_file() {
    let config = json(r#"{ "context_servers": {}, "tools": { "ask": ["*"] } }"#).unwrap();
    assert!(config.asks("any"));
}
