use std::time::Duration;

use ptc_host::{Limits, Mode, Registry, Tool, ToolSpec, config::Config, mcp::Transport, sdk::Presentation};

use super::{load, yaml};

fn layered(first: &str, second: &str) -> Config {
    load(&[("a.yaml", first), ("b.yaml", second)]).unwrap()
}

fn registry(names: &[&str]) -> Registry {
    let tool = |name: &&str| Tool::json(ToolSpec::new(*name, "", true.into()), |_, _| async { Ok("done") });
    let tools = Registry::new();
    tools.replace([], names.iter().map(tool)).unwrap();
    tools
}

#[test]
fn every_limit_can_be_set() {
    let config = yaml(
        "limits: { timeout: 1m 30s, compute: 1.5s, grace: 0s, memory: 32MiB, sourceBytes: 1 kB, sourceDepth: 2,
          calls: 3, valueBytes: 4, valueDepth: 5, printedBytes: 6, outputBytes: 7, attachmentBytes: 8, storedBytes: 9,
          journalBytes: 10, runs: 11, totalMemory: 1GiB, workerIdle: 500ms, outputImages: 12, outputImageBytes: 13 }",
    );
    let Limits { timeout, compute, grace, worker_idle, total_memory, .. } = config.clone().unwrap().limits;
    assert_eq!([timeout, compute, grace, worker_idle], [90_000, 1500, 0, 500].map(Duration::from_millis));
    let l = config.unwrap().limits;
    assert_eq!((l.memory, l.source_bytes, total_memory), (32 << 20, 1000, Some(1 << 30)));
    assert_eq!([l.source_depth, l.calls, l.value_bytes, l.value_depth, l.printed_bytes], [2, 3, 4, 5, 6]);
    assert_eq!([l.output_bytes, l.attachment_bytes, l.stored_bytes, l.journal_bytes, l.runs], [7, 8, 9, 10, 11]);
    assert_eq!([l.output_images, l.output_image_bytes], [12, 13]);
}

#[test]
fn a_later_file_changes_only_what_it_names() {
    let config = layered(
        "{ mode: both, presentation: full, limits: { timeout: 1s, calls: 5 }, 
           toolsets: [{ name: a, tools: x, presentation: full }] }",
        "{ presentation: Catalog, limits: { calls: 6 },
           toolsets: [{ name: b, presentation: names }, { name: a, description: new, tools: z }] }",
    );
    assert_eq!((config.mode, config.sdk.presentation), (Mode::Both, Some(Presentation::Catalog)));
    assert_eq!((config.limits.timeout, config.limits.calls), (Duration::from_secs(1), 6));
    let toolsets: Vec<_> =
        config.sdk.toolsets.iter().map(|set| (set.name.as_str(), set.description.as_str())).collect();
    assert_eq!(toolsets, [("b", ""), ("a", "new")]);
    assert_eq!(config.sdk.toolset_presentations, [("b".into(), Presentation::Names)].into());
}

#[test]
fn a_later_server_entry_replaces_or_disables_the_earlier_one() {
    let config = layered(
        "servers: { a: { url: 'http://localhost:1', headers: { Key: k } }, b: { command: '${NONE}' } }",
        "mcpServers: { a: { url: 'http://localhost:2' }, b: { disabled: true } }",
    );
    assert_eq!(config.servers.len(), 1);
    assert_eq!(config.servers[0].transport, Transport::Http { url: "http://localhost:2".into(), headers: [].into() });
}

#[tokio::test]
async fn a_later_file_cannot_drop_a_restriction() {
    let config =
        layered("tools: { only: [a*, b*], hide: [a1], ask: [a2] }", "tools: { only: [a*, c*], hide: [], ask: [a3] }");
    let (builder, _upstreams) = config.start(&registry(&["a1", "a2", "a3", "a4", "b", "c"]));
    let program = "const names = Object.keys(tools).filter(name => name != 'tool_help')
        return Promise.all(names.map(name => tools[name]().catch(e => e.code).then(result => `${name} ${result}`)))";
    let step = builder.build().unwrap().session().run(program).await;
    assert_eq!(step.output, r#"["a2 DENIED","a3 DENIED","a4 done"]"#);
}

#[tokio::test]
async fn a_host_s_policy_adds_to_tools_ask() {
    let (builder, _upstreams) = yaml("tools: { ask: [a, b] }").unwrap().start(&registry(&["a", "b", "c"]));
    let policy = async |request: ptc_host::Request| match request.tool().name() {
        "b" => ptc_host::Decision::Deny("never".into()),
        _ => ptc_host::Decision::Allow,
    };
    let program = "return Promise.all([...'abc'].map(name => tools[name]().catch(e => e.message)))";
    assert_eq!(
        builder.policy(policy).build().unwrap().session().run(program).await.output,
        r#"["a was denied: it needs approval, and there is nobody to ask","b was denied: never","done"]"#
    );
}

#[test]
fn a_client_s_disabled_tools_stay_hidden() {
    let config = yaml("servers: { s: { command: x, disabledTools: [drop] } }").unwrap();
    let scope = config.scope(&registry(&["mcp__s__drop", "mcp__s__read"]));
    assert!(scope.get("mcp__s__drop").is_none() && scope.get("mcp__s__read").is_some());
}

#[test]
fn a_glob_that_matches_nothing_is_reported() {
    let config = yaml("tools:\n  hide: [mcp__s__drop]\n  ask:\n  - mcp__s__*\n  - delete").unwrap();
    let warnings = config.unmatched_globs(&registry(&["mcp__s__drop", "mcp__s__delete"]));
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].ends_with(r#"a.yaml:5: tools.ask[1]: "delete" matches no tool; did you mean mcp__s__delete?"#));
}

#[test]
fn a_misspelt_disabled_tool_is_reported() {
    let config = yaml("servers: { s: { command: x, disabledTools: [drop, delte] } }").unwrap();
    let warnings = config.unmatched_globs(&registry(&["mcp__s__drop", "mcp__s__delete"]));
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].ends_with(r#"disabledTools[1]: "delte" matches no tool; did you mean delete?"#));
}
