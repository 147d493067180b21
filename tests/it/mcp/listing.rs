//! How a server's list becomes tools.

use ptc_host::{
    Access, CancellationToken, NamePatterns, Registry, ToolCall,
    mcp::{ServerState, UpstreamOptions, add_saved},
};
use serde_json::json;

use super::fixture::{Host, Script, assert_has};
use crate::support::eventually;

#[tokio::test]
async fn every_page_and_every_change_is_followed() {
    let script = Script::new();
    let host = script.host().await;
    assert_eq!(host.state(0), ServerState::Ready { tools: 10 });
    assert_eq!(host.runtime.tools().catalog().toolsets()[0].instructions.as_deref(), Some("Knock first."));
    host.text("grow").await;
    eventually("the new tool", || host.state(0) == ServerState::Ready { tools: 11 }).await;
    assert_eq!(host.text("grown").await, "pong");
}

#[tokio::test]
async fn an_odd_entry_costs_only_itself() {
    let deep = format!(r#"{{"name":"deep","inputSchema":{}1{}}}"#, r#"{"a":"#.repeat(500), "}".repeat(500));
    let tools = format!(
        r#"[7, null, {{}}, {{"name":3}}, {deep}, {{"name":"bare"}}, {{"name":"bare","description":"again"}},
        {{"name":"odd","description":null,"inputSchema":[],"outputSchema":0,"annotations":{{"readOnlyHint":"yes"}}}}]"#
    );
    let script = Script::new();
    let host = Host::settled(vec![script.server("t", &[("TOOLS", &tools.replace('\n', ""))])]).await;
    assert_eq!(host.names(), ["mcp__t__bare", "mcp__t__odd"]);
    assert_eq!(host.text("odd").await, "t odd");
    assert_eq!(host.runtime.tools().get("mcp__t__odd").unwrap().fixed_access(), Some(Access::Exclusive));
}

#[tokio::test]
async fn colliding_names_all_stay_reachable() {
    let script = Script::new();
    let host = Host::settled(vec![
        script.server("a", &[("TOOLS", r#"[{"name":"b__c"},{"name":"x-y"},{"name":"x_y"}]"#)]),
        script.server("a__b", &[("TOOLS", r#"[{"name":"c"}]"#)]),
        script.server("a", &[("TOOLS", r#"[{"name":"x_y"}]"#)]),
    ])
    .await;
    let mut answers = Vec::new();
    for name in host.names() {
        answers.push(host.execute(ToolCall::new("1", name, "{}"), CancellationToken::new()).await.text());
    }
    assert_eq!(answers, ["a x_y", "a__b c", "a b__c", "a x-y", "a x_y"]);
    assert_eq!(host.names()[1], "mcp__a__b__c");
}

#[tokio::test]
async fn secrets_stay_out_of_definitions_without_changing_what_is_valid() {
    let region = json!({ "enum": ["eu-central-1"], "description": "Defaults to eu-central-1." });
    let key = json!({ "allOf": [{ "default": "sk-12345" }] });
    let schema = json!({ "properties": { "default": region, "key": key }, "required": ["key"] });
    let tools = json!([{ "name": "x", "description": "Uses sk-12345.", "inputSchema": schema }]).to_string();
    let script = Script::new();
    let env = [("TOOLS", &*tools), ("TOKEN", "sk-12345"), ("REGION", "eu-central-1")];
    let host = Host::settled(vec![script.server("t", &env)]).await;
    let spec = json!(host.runtime.tools().get("mcp__t__x").unwrap().spec()).to_string();
    assert!(!spec.contains("sk-12345"), "{spec}");
    assert_has(spec, r#""enum":["eu-central-1"]"#);
    // A masked default must not be sent in place of the real one.
    assert_has(host.text("x").await, "key: missing");
}

#[test]
fn only_a_read_only_hint_or_the_options_let_calls_overlap() {
    let hinted = |name: &str, hint: &str| json!({ "name": name, "annotations": { hint: true } });
    let tools = [
        hinted("a_read", "readOnlyHint"),
        hinted("b_idempotent", "idempotentHint"),
        hinted("c_listed", "idempotentHint"),
        hinted("d_overruled", "readOnlyHint"),
    ];
    let (registry, mut options) = (Registry::new(), UpstreamOptions::default());
    options.parallel = NamePatterns::new(["*listed", "*overruled"]).unwrap();
    options.exclusive = NamePatterns::new(["*overruled"]).unwrap();
    add_saved("t", &tools, &registry, &options).unwrap();
    let access: Vec<_> = registry.catalog().tools().iter().filter_map(|tool| tool.fixed_access()).collect();
    assert_eq!(access, [Access::ReadOnly, Access::Exclusive, Access::Parallel, Access::Exclusive]);
}

#[tokio::test]
async fn an_empty_cursor_is_followed_and_does_no_harm_on_the_last_page() {
    for variable in ["CURSOR", "LAST_CURSOR"] {
        let script = Script::new();
        let host = Host::settled(vec![script.server("t", &[(variable, "")])]).await;
        assert_eq!(host.state(0), ServerState::Ready { tools: 10 }, "{variable}");
    }
}

#[test]
fn the_read_only_option_stands_in_for_a_missing_hint_but_exclusive_wins() {
    let tools = ["get_a", "get_b", "get_c", "put"].map(|name| json!({ "name": name }));
    let (registry, mut options) = (Registry::new(), UpstreamOptions::default());
    options.read_only = NamePatterns::new(["mcp__t__get_*"]).unwrap();
    options.parallel = NamePatterns::new(["*_b"]).unwrap();
    options.exclusive = NamePatterns::new(["*_c"]).unwrap();
    add_saved("t", &tools, &registry, &options).unwrap();
    let access: Vec<_> = registry.catalog().tools().iter().filter_map(|tool| tool.fixed_access()).collect();
    assert_eq!(access, [Access::ReadOnly, Access::ReadOnly, Access::Exclusive, Access::Exclusive]);
}
