//! How much of each tool is shown.

use ptc_host::{
    Mode, Registry, Tool, ToolSpec, Toolset,
    sdk::{Detail, HelpQuery, Presentation, Sdk, Summary, ToolsetRule},
};
use serde_json::json;

use super::{assert_text, object, patterns, registry, sdk, sdk_with, tool, wide};

fn tools() -> Vec<Tool> {
    let mut plot = object(json!({
        "kind": { "enum": ["bar", "line"], "description": "The kind of plot." },
        "size": object(json!({ "width": { "type": "number" } })),
        "style": wide(20),
    }));
    plot["required"] = json!(["kind"]);
    let ping = object(json!({ "host": { "type": "string", "description": "Whom to ask." } }));
    vec![tool("plot", "Draws, e.g. bars. Slow.", plot), tool("ping", "Pings. Quick.", ping)]
}

fn shown(presentation: Presentation) -> String {
    sdk_with(&registry(tools()), |options| options.presentation = Some(presentation)).model_input().instructions
}

fn selective(tools: impl IntoIterator<Item = Tool>) -> Sdk {
    sdk_with(&registry(tools), |options| options.presentation = Some(Presentation::Selective))
}

fn crowd(count: usize, toolsets: usize) -> Registry {
    let member =
        |n| tool(&format!("tool_{n}"), "Does a thing. Well.", wide(2)).toolset(format!("set_{}", n % toolsets));
    registry((0..count).map(member))
}

const PLOT_OUTLINE: &str = r#"plot(args:{kind:"bar"|"line",size?:{width?:number},style?:object}):Promise<unknown>"#;

#[test]
fn each_presentation_shows_what_it_promises() {
    assert_text(&shown(Presentation::Full), &["Slow.", "The kind of plot.", "Setting number 19."], &["abridged"]);
    let marked = format!("Slow.\n{PLOT_OUTLINE} // abridged\n");
    assert_text(&shown(Presentation::Selective), &[&marked, "Whom to ask."], &["field_0", "The kind of plot."]);
    assert_text(&shown(Presentation::Signatures), &[PLOT_OUTLINE, "// Draws, e.g. bars.\n"], &["Slow.", "Whom"]);
    assert_text(&shown(Presentation::Catalog), &["ping // Pings.\nplot // Draws, e.g. bars.\n"], &["(args:"]);
    assert_text(&shown(Presentation::Reads), &["// also ping(host?) plot(kind size?{width?} style?)\n"], &["Pings"]);
    assert_text(&shown(Presentation::Names), &["// also ping plot\n"], &["host"]);
    assert_text(&shown(Presentation::Counts), &["2 tools"], &["plot"]);
}

#[test]
fn unused_definitions_and_tiny_savings_defer_nothing() {
    let mut unused = wide(8);
    unused["$defs"] = json!({ "Spare": wide(30) });
    let long_enum = object(json!({ "x": { "enum": (0..400).collect::<Vec<_>>(), "description": "A number." } }));
    let sdk = selective([tool("unused", "", unused), tool("enum", "", long_enum), tool("large", "", wide(20))]);
    let details = ["unused", "enum", "large", "absent"].map(|name| sdk.detail(name));
    assert_eq!(details, [Some(Detail::Complete), Some(Detail::Complete), Some(Detail::Deferred), None]);
}

#[test]
fn a_large_result_is_cut_on_its_own() {
    let mut spec = ToolSpec::new("report", "", wide(1));
    spec.output_schema = Some(object(json!({ "totals": wide(20) })));
    let sdk = selective([Tool::external(spec)]);
    let parts = ["Setting number 0.", "Promise<{totals?:object}> // abridged result"];
    assert_text(&sdk.model_input().instructions, &parts, &["field_19"]);
    assert_text(&sdk.definition("report").unwrap(), &["field_19"], &["abridged"]);
}

#[test]
fn a_set_presentation_ignores_the_budget() {
    let sdk = sdk_with(&crowd(5, 1), |options| {
        options.presentation = Some(Presentation::Full);
        options.max_sdk_bytes = 10;
    });
    assert_text(&sdk.model_input().instructions, &["tool_4(", "set_0"], &[]);
}

#[test]
fn ten_thousand_tools_fit_even_in_as_many_toolsets() {
    let sdk = sdk_with(&crowd(10_000, 10_000), |_| {});
    let text = sdk.model_input().instructions;
    assert!(text.len() <= 14_000);
    assert_text(&text, &["Not listed here: 9", "set_0", " more\n"], &["tool_9999"]);
    assert_eq!(sdk.detail("tool_9999"), Some(Detail::Counted));
}

#[test]
fn neither_registration_order_nor_lookups_change_the_text() {
    let (forwards, backwards) = (sdk(tools()), sdk(tools().into_iter().rev()));
    backwards.help(&HelpQuery { names: vec!["plot".into()], ..HelpQuery::default() }).unwrap();
    assert_eq!(forwards.model_input(), backwards.model_input());
    assert_eq!(forwards.declarations(), backwards.declarations());
}

#[test]
fn a_summary_applies_only_while_its_fingerprint_matches() {
    let tools = registry(tools());
    let summarised = |fingerprint: String| {
        let summary = Summary { name: "plot".into(), fingerprint, text: "Makes pictures.".into() };
        sdk_with(&tools, |options| {
            options.presentation = Some(Presentation::Selective);
            options.summaries = vec![summary];
        })
    };
    let current = tools.get("plot").unwrap().spec().fingerprint();
    let fresh = summarised(current.clone());
    assert_text(&fresh.model_input().instructions, &["Makes pictures."], &["Slow."]);
    assert_text(&fresh.definition("plot").unwrap(), &["Slow."], &["Makes pictures."]);
    assert!(fresh.warnings().is_empty());

    let stale = summarised("0".repeat(16));
    assert_text(&stale.model_input().instructions, &["Slow."], &["Makes pictures."]);
    assert_text(&stale.warnings().concat(), &["plot", &current], &[]);
}

#[test]
fn patterns_that_match_nothing_are_reported_to_the_user_alone() {
    let sdk = sdk_with(&registry(tools()), |options| {
        options.always_inline = patterns(&["p*", "plto"]);
        options.toolsets = vec![ToolsetRule { name: "admin".into(), description: "".into(), tools: patterns(&["x*"]) }];
    });
    let expected = [r#"alwaysInline: "plto" matches no tool"#, r#"toolset "admin": "x*" matches no tool"#];
    assert_eq!(sdk.warnings(), expected);
    assert_text(&sdk.model_input().instructions, &[], &["admin"]);
}

#[test]
fn the_mode_decides_which_tools_are_direct() {
    let tools = registry(tools());
    tools.set_direct(["plot"]).unwrap();
    for (mode, expected) in [
        (Mode::Ptc, &["run_code", "tool_help", "plot"][..]),
        (Mode::Both, &["run_code", "tool_help", "ping", "plot"]),
        (Mode::Native, &["ping", "plot"]),
    ] {
        tools.set_mode(mode);
        let input = Sdk::new(tools.catalog(), Default::default()).model_input();
        assert_eq!(input.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(), expected);
        assert_eq!(input.instructions.is_empty(), mode == Mode::Native);
    }
}

#[test]
fn an_unavailable_toolset_is_named_with_both_ends_of_its_failure() {
    let tools = registry(tools());
    let mut broken = Toolset::new("db", "");
    broken.unavailable = Some(format!("exited with status 1\n{}```\nno password", "noise\n".repeat(1000)));
    tools.describe_toolset(broken);
    let text = sdk_with(&tools, |_| {}).model_input().instructions;
    let line = text.lines().find(|line| line.starts_with(r#"// - "db" (unavailable) exited with status 1"#)).unwrap();
    assert!(line.ends_with("no password") && line.len() < 400, "{line}");
}

#[test]
fn the_start_of_the_gateway_description_is_enough_and_says_that_it_may_be_cut() {
    for (toolsets, named) in [(10, "\"set_9\" (30 tools)"), (300, " more\n")] {
        let tools = crowd(300, toolsets);
        let mut starting = Toolset::new("slow", "");
        starting.unavailable = Some("starting".into());
        tools.describe_toolset(starting);
        let text = sdk_with(&tools, |_| {}).gateway_description();
        let needed = ["await tools.", "store(", named, "\"slow\" (unavailable)", "(end of SDK)\"", "no arguments."];
        assert_text(&text[..2000], &needed, &[]);
        assert!(text.contains("tool_299") && text.ends_with("\n(end of SDK)\n"));
    }
}

#[test]
fn a_gateway_description_too_short_to_be_cut_has_no_warning() {
    let sdk = selective(tools());
    assert_eq!(sdk.gateway_description(), sdk.model_input().instructions);
}
