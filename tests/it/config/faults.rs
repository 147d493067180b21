use super::{json, load, yaml};

#[test]
fn a_fault_names_its_file_line_and_key() {
    for (text, expected) in [
        ("mcpservers: {}", "1: mcpservers: unknown key; did you mean mcpServers?"),
        ("max_parallel_tool_calls: 2", "1: max_parallel_tool_calls: unknown key; did you mean maxParallelToolCalls?"),
        ("servers:\n a:\n  comand: x", "3: servers.a.comand: unknown key; did you mean command?"),
        ("servers:\n a:\n  command: x\n  args:\n  - a\n  - ${A", "6: servers.a.args[1]: a ${ has no closing }"),
        ("servers:\n a:\n  command: x\n  args: -y", "4: servers.a.args: expected a list"),
        ("servers:\n a: {}", "2: servers.a: needs a command or a url"),
        ("servers:\n a: { command: x, ask: [b] }", "2: servers.a.ask: belongs under the top-level key tools"),
        ("hide: [a]", "1: hide: belongs under the top-level key tools"),
        ("timeout: 1s", "1: timeout: belongs under the key limits"),
        ("tools:\n deny: [a]", "2: tools.deny: unknown key; expected one of only, hide"),
        ("tools:\n ask: ['[a']", "2: tools.ask: error parsing glob '[a'"),
        ("tools: { ask: [a] }\ntools: { hide: [b] }", "2: tools: this key is already on line 1"),
        ("limits:\n timeout: 30", "2: limits.timeout: expected a duration with its unit"),
        ("limits:\n memory: lots", "2: limits.memory: expected a size"),
        ("maxParallelToolCalls: 0", "1: maxParallelToolCalls: must be more than 0"),
        ("mode: code", "1: mode: unknown value `code`, expected one of"),
        ("toolsets:\n- name: a", "2: toolsets[0]: needs name and tools"),
        ("tools:\n\u{a0}\u{a0}hide: [a]", "2: a no-break space"),
        ("# Nothing yet", " the file is empty"),
        ("mode: ptc\n---\nmode: both", "3: a second YAML document"),
        ("mode: ptc\n  a: b", "2: not valid YAML"),
    ] {
        let error = yaml(text).unwrap_err();
        assert!(error.starts_with(&format!("a.yaml:{expected}")), "{text:?}: {error}");
    }
}

#[test]
fn json_faults_have_lines_too() {
    assert!(
        json("{\n\"limits\": {\n\"timeot\": 1 } }").unwrap_err().starts_with("a.json:3: limits.timeot: unknown key")
    );
    assert!(json("{\n\"mode\": \"ptc\"\n\"tools\": {} }").unwrap_err().contains("not valid JSON"));
    assert!(
        json(r#"{ "servers": { "a": { "command": "C:\Users" } } }"#).unwrap_err().starts_with("a.json:1: not valid")
    );
}

#[test]
fn a_missing_file_is_named() {
    let error = ptc_host::config::Config::load(["no/such.json"]).unwrap_err();
    assert!(error.to_string().starts_with("no/such.json: cannot read the file"));
}

#[test]
fn a_fault_does_not_quote_what_may_be_a_secret() {
    for text in ["servers: { a: { command: x, env: KEY=hunter2 } }", "servers: { a: { url: hunter2 } }", "a: [hunter2"]
    {
        assert!(!yaml(text).unwrap_err().contains("hunter2"));
    }
}

#[test]
fn a_file_with_nothing_for_us_gets_a_warning() {
    assert!(json(r#"{ "name": "app" }"#).unwrap().warnings[0].contains("has no mcpServers"));
    assert!(yaml("{}").unwrap().warnings.is_empty());
}

#[test]
fn deep_or_self_multiplying_files_do_no_harm() {
    for name in ["a.json", "a.yaml"] {
        assert!(load(&[(name, &"[".repeat(100_000))]).is_err());
    }
    let doubling = |levels| {
        (1..levels).fold("x0: &x0 a\n".to_owned(), |text, n| text + &format!("x{n}: &x{n} [*x{0}, *x{0}]\n", n - 1))
    };
    assert!(yaml(&doubling(100)).is_ok());
    assert!(yaml(&doubling(1000)).unwrap_err().contains("levels deep"));
}
