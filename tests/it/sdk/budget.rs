//! How the SDK fits its budget when no presentation is set.

use std::time::Duration;

use ptc_host::{
    Access, Limits, Runtime, Tool, ToolSpec,
    sdk::{
        Detail,
        Presentation::{self, Counts, Full, Names, Reads, Selective, Signatures},
        Sdk,
    },
};
use serde_json::json;

use super::{assert_text, object, patterns, registry, sdk_with, tool, wide};

/// A server with `size` tools, of which one in four reads.
fn server(name: &str, size: usize) -> Vec<Tool> {
    let member = |n| {
        let verb = if n % 4 == 0 { "get" } else { "set" };
        let schema = object(json!({ "id": { "type": "string" }, format!("{name}_{n}"): wide(20 * (n % 2)) }));
        let description = "Works on one of the things that this server has. It may take a while to finish.";
        tool(&format!("mcp__{name}__{verb}_thing_{n}"), description, schema).toolset(name)
    };
    (0..size).map(member).collect()
}

fn chosen(sdk: &Sdk) -> Vec<Presentation> {
    sdk.stats().toolsets.into_values().collect()
}

#[test]
fn a_shrinking_budget_steps_through_the_presentations_and_is_kept() {
    let tools = registry(server("a", 40));
    let mut seen = Vec::new();
    for budget in std::iter::successors(Some(40_000), |bytes| Some(bytes * 9 / 10)).take_while(|&bytes| bytes > 1500) {
        let sdk = sdk_with(&tools, |options| options.max_sdk_bytes = budget);
        assert!(sdk.stats().bytes <= budget);
        seen.extend(chosen(&sdk));
    }
    seen.dedup();
    assert_eq!(seen, [Full, Selective, Signatures, Reads, Names, Counts]);
}

#[test]
fn the_largest_toolsets_are_cut_first_and_every_tool_is_named() {
    let small = || [server("a", 1), server("b", 14)].concat();
    assert_eq!(chosen(&sdk_with(&registry(small()), |_| {})), [Full, Full]);

    let tools = registry([small(), server("c", 387)].concat());
    let sdk = sdk_with(&tools, |_| {});
    assert_eq!(chosen(&sdk), [Full, Full, Names]);
    let text = sdk.model_input().instructions;
    assert!((0..387).all(|n| text.split([' ', '\n']).any(|word| word.ends_with(&format!("et_thing_{n}")))));
}

#[test]
fn a_setting_for_a_tool_or_a_toolset_wins() {
    let tools = registry([server("a", 2), server("b", 100), server("c", 2)].concat());
    for presentation in [None, Some(Signatures)] {
        let sdk = sdk_with(&tools, |options| {
            options.presentation = presentation;
            options.toolset_presentations =
                [("a", Counts), ("b", Full), ("d", Full)].map(|(n, p)| (n.into(), p)).into();
            options.always_inline = patterns(&["mcp__a__get_*"]);
        });
        assert_eq!(chosen(&sdk)[..2], [Counts, Full]);
        assert_eq!(sdk.detail("mcp__a__get_thing_0"), Some(Detail::Complete));
        assert_text(&sdk.warnings().concat(), &[r#""d" has a presentation but no tools"#], &[]);
    }
}

#[test]
fn a_name_marks_a_read_only_where_the_server_gives_no_hints() {
    let hinted = |name: &str, is_read: bool| {
        let mut spec = ToolSpec::new(name, "", wide(1));
        spec.annotations = Some(json!({ "readOnlyHint": is_read }));
        Tool::external(spec).toolset("hints").access(if is_read { Access::ReadOnly } else { Access::Exclusive })
    };
    let unhinted = ["mcp__set__git_status", "getUser", "create_search_index", "frobnicate"];
    let unhinted = unhinted.map(|name| tool(name, "", wide(1)).toolset("none"));
    let tools = registry([hinted("whoami", true), hinted("get_and_clear", false)].into_iter().chain(unhinted));
    let sdk = sdk_with(&tools, |options| options.presentation = Some(Reads));
    let catalog = tools.catalog();
    let reads =
        catalog.tools().iter().map(|tool| tool.name()).filter(|name| sdk.detail(name) == Some(Detail::Signature));
    assert_eq!(reads.collect::<Vec<_>>(), ["getUser", "mcp__set__git_status", "whoami"]);
    assert_eq!(tools.get("getUser").unwrap().fixed_access(), Some(Access::Exclusive));
}

#[tokio::test]
async fn the_instructions_state_the_runtimes_time_limit() {
    let mut limits = Limits::default();
    limits.timeout = Duration::from_secs(45);
    let session = Runtime::builder().limits(limits).build().unwrap().session();
    assert_text(&session.model_input().instructions, &["Time limit: 45s.", ".raw("], &[]);
}

#[test]
fn a_toolset_with_a_set_presentation_leaves_the_budget_to_the_others() {
    let others = || [server("a", 3), server("b", 30)].concat();
    let tools = registry([others(), server("c", 200)].concat());
    let sdk = sdk_with(&tools, |options| options.toolset_presentations = [("c".into(), Full)].into());
    assert_eq!(chosen(&sdk)[..2], chosen(&sdk_with(&registry(others()), |_| {})));
    assert_text(&sdk.model_input().instructions, &[r#""a" (3 tools)"#, r#""c" (200 tools)"#], &[]);
}

#[test]
fn the_descriptions_of_a_small_toolset_take_no_signatures_from_a_larger_one() {
    let larger_with = |description: &str, budget| {
        let small = tool("get_time", description, wide(1)).toolset("b");
        let tools = registry(server("a", 40).into_iter().chain([small]));
        chosen(&sdk_with(&tools, |options| options.max_sdk_bytes = budget))[0].max(Reads)
    };
    let outcomes =
        |description: &str| Vec::from_iter((3000..14_000).step_by(200).map(|it| larger_with(description, it)));
    let without = outcomes("");
    assert!(without.contains(&Reads) && without.contains(&Names));
    assert_eq!(outcomes(&"Tells the time. ".repeat(20)), without);
}
