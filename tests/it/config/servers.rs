use std::{collections::BTreeMap, path::Path};

use ptc_host::{config::Config, mcp::Transport};

use super::{json, load, yaml};

pub(super) fn stdio(config: &Config) -> (&str, &[String], &BTreeMap<String, String>) {
    let Transport::Stdio { command, args, env, .. } = &config.servers[0].transport else { panic!("not stdio") };
    (command, args, env)
}

pub(super) fn names(config: &Config) -> Vec<&str> {
    config.servers.iter().map(|server| server.name.as_str()).collect()
}

#[test]
fn each_client_s_file_works_unchanged() {
    let server = r#"{ "notes": { "type": "stdio", "command": "npx", "args": ["-y"], "autoApprove": [], "dev": {},
        "_comment": "Mine", "comment": "", "transportType": "stdio", "timeout": 60 }, "_note": "Add more here" }"#;
    for text in [
        format!(r#"{{ "globalShortcut": "", "model": "any", "mcpServers_old": {{}}, "mcpServers": {server} }}"#),
        format!("\u{feff}// Mine\r\n{{\r\n /* both */ \"inputs\": [], \"servers\": {server},\r\n}}\r\n"),
        format!(r#"{{ "editor.tabSize": 2, "mcp": {{ "servers": {server} }} }}"#),
    ] {
        let config = json(&text).unwrap();
        assert_eq!((names(&config), stdio(&config).0, stdio(&config).1), (vec!["notes"], "npx", &["-y".into()][..]));
        assert_eq!(config.warnings, [""; 0]);
    }
}

#[test]
fn yaml_scalars_keep_their_spelling() {
    let config = yaml("\u{feff}servers:\r\n  a:\r\n    command: x\r\n    args: [0755, 1.10, no, 1e3, '']\r\n").unwrap();
    assert_eq!(stdio(&config).1, ["0755", "1.10", "no", "1e3", ""]);
}

#[test]
fn yaml_anchors_and_merges_are_followed() {
    let config =
        yaml("x-base: &base { command: x, args: [a] }\nservers:\n  a:\n    args: [b]\n    <<: *base\n").unwrap();
    assert_eq!((stdio(&config).0, stdio(&config).1), ("x", &["b".into()][..]));
}

#[test]
fn variables_are_substituted_once_and_remembered_as_secrets() {
    let args = r#"["${TOKEN}", "${env:HOME}/a", "${NONE:-b}", "${EMPTY:-c}", "${EMPTY}", "${NONE:-${userHome}}",
        "$${NONE} $HOME ${1%.txt}"]"#;
    let config = json(&format!(r#"{{ "servers": {{ "a": {{ "command": "~/x", "args": {args} }} }} }}"#)).unwrap();
    assert_eq!(stdio(&config).0, "/home/user/x");
    assert_eq!(
        stdio(&config).1,
        ["s3cret-${HOME}", "/home/user/a", "b", "c", "", "/home/user", "${NONE} $HOME ${1%.txt}"]
    );
    assert_eq!(config.servers[0].secrets, ["s3cret-${HOME}"]);
}

#[test]
fn the_workspace_is_the_folder_that_holds_dot_vscode() {
    let text = r#"{ "servers": { "a": { "command": "${workspaceFolder}", "args": ["${workspaceFolderBasename}"] } } }"#;
    let config = load(&[("shop/.vscode/mcp.json", text)]).unwrap();
    assert!(Path::new(stdio(&config).0).ends_with("shop"));
    assert_eq!(stdio(&config).1, ["shop"]);
}

#[test]
fn an_env_file_lies_under_env() {
    let text = "servers: { a: { command: x, envFile: FOLDER/.env, env: { B: 2 } } }";
    let config = load(&[("a.yml", text), (".env", "# Keys\r\nexport A=\"x # y\"\r\n\r\nB=1\nC = z # note\n")]).unwrap();
    assert_eq!(*stdio(&config).2, [("A", "x # y"), ("B", "2"), ("C", "z")].map(|(k, v)| (k.into(), v.into())).into());
}

#[test]
fn http_servers_have_headers() {
    let config =
        yaml("servers: { a: { type: streamable-http, url: 'http://localhost/mcp', headers: { Key: '${TOKEN}' } } }");
    let Transport::Http { url, headers } = &config.unwrap().servers[0].transport else { panic!("not http") };
    assert_eq!((url.as_str(), headers["Key"].as_str()), ("http://localhost/mcp", "s3cret-${HOME}"));
}

#[test]
fn a_disabled_server_is_not_looked_at() {
    let config =
        yaml("servers: { a: { disabled: true, command: '${NONE}' }, b: { enabled: false, type: sse } }").unwrap();
    assert!(config.servers.is_empty() && config.unsupported.is_empty());
}

#[test]
fn what_only_another_client_can_do_costs_only_that_server() {
    let config =
        yaml("servers:\n a: { type: sse, url: 'http://localhost' }\n b: { command: x }\n c: { url: '${input:url}' }")
            .unwrap();
    assert_eq!(names(&config), ["b"]);
    let reasons: Vec<_> = config.unsupported.iter().map(|server| server.reason.to_string()).collect();
    assert!(reasons[0].contains("a.yaml:2: servers.a.type: the old HTTP+SSE transport"), "{reasons:?}");
    assert!(reasons[1].contains("a.yaml:4: servers.c.url: only an editor can fill ${input:url}"), "{reasons:?}");
}

#[test]
fn the_gateway_s_own_entry_is_left_out() {
    let config = yaml("servers: { me: { command: ptc, args: [serve, --config, FOLDER/a.yaml] }, b: { command: x } }");
    assert_eq!(names(&config.unwrap()), ["b"]);
}

#[test]
fn an_env_file_that_only_an_editor_can_find_costs_only_that_server() {
    for file in ["${input:f}", "${workspaceFolder:api}/.env"] {
        let config =
            yaml(&format!("servers: {{ a: {{ command: x, envFile: '{file}' }}, b: {{ command: x }} }}")).unwrap();
        assert_eq!((names(&config), config.unsupported.len()), (vec!["b"], 1));
    }
}

#[test]
fn a_server_of_vs_code_starts_in_its_workspace() {
    let config = load(&[("shop/.vscode/mcp.json", r#"{ "servers": { "a": { "command": "x" } } }"#)]).unwrap();
    assert!(matches!(&config.servers[0].transport, Transport::Stdio { cwd: Some(cwd), .. } if cwd.ends_with("shop")));
}

#[test]
fn servers_of_single_projects_get_a_warning() {
    let config = yaml("mcpServers: {}\nprojects: { /shop: { mcpServers: { a: { command: x } } } }").unwrap();
    assert!(config.warnings[0].contains("a.yaml:2: projects: the servers of single projects"), "{:?}", config.warnings);
}

#[test]
fn a_missing_variable_file_or_sandbox_costs_only_that_server() {
    for (entry, reason) in [
        ("{ command: x, env: { KEY: '${NONE}' } }", "servers.a.env.KEY: the environment variable NONE is not set"),
        ("{ url: '${NONE}/mcp' }", "servers.a.url: the environment variable NONE is not set"),
        ("{ command: x, envFile: FOLDER/gone.env }", "gone.env: cannot read the file"),
        ("{ command: x, envFile: FOLDER/.env }", ".env:2: expected `=`"),
        ("{ command: x, sandboxEnabled: true }", "servers.a.sandboxEnabled: ptc cannot confine"),
    ] {
        let text = format!("servers: {{ a: {entry}, b: {{ command: x, sandboxEnabled: false }} }}");
        let config = load(&[("a.yaml", &text), (".env", "A=1\nB hunter2")]).unwrap();
        let found = config.unsupported[0].reason.to_string();
        assert!(names(&config) == ["b"] && found.contains(reason) && !found.contains("hunter2"), "{found}");
    }
}

#[test]
fn a_variable_may_come_from_the_entry_s_own_env() {
    let entry = "{ command: x, args: ['Auth:${AUTH}', '${TOKEN}', '${env:TOKEN}'], env: { AUTH: 'Bearer ${TOKEN}', TOKEN: own } }";
    let config = yaml(&format!("servers: {{ a: {entry} }}")).unwrap();
    assert_eq!(stdio(&config).1, ["Auth:Bearer s3cret-${HOME}", "own", "s3cret-${HOME}"]);
}

#[test]
fn an_env_file_keeps_dollars_and_spaces_and_may_have_several_lines_in_a_value() {
    let file = "A=x\t# note\nB=pa$HOME word\nC=\"one\r\ntwo\\nthree\"\nD=C:\\tools\n";
    let config = load(&[("a.yml", "servers: { a: { command: x, envFile: FOLDER/.env } }"), (".env", file)]).unwrap();
    assert_eq!(Vec::from_iter(stdio(&config).2.values()), ["x", "pa$HOME word", "one\ntwo\nthree", "C:\\tools"]);
}

#[test]
fn utf_16_is_read_and_other_encodings_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: Vec<u8>| {
        std::fs::write(folder.path().join("a.json"), bytes).unwrap();
        Config::load([folder.path().join("a.json")])
    };
    for mark in ["\u{feff}", ""] {
        let text = format!(r#"{mark}{{ "servers": {{ "café": {{ "command": "x" }} }} }}"#);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(names(&read(text.encode_utf16().flat_map(order).collect()).unwrap()), ["café"]);
        }
    }
    assert!(read(b"{ \"caf\xe9\": 1 }".to_vec()).unwrap_err().to_string().ends_with("save it as UTF-8"));
}
