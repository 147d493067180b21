//! `tool_help`.

use ptc_host::{
    Registry, Toolset,
    sdk::{HelpError, Sdk, ToolsetRule},
};
use serde_json::{Value, json};

use super::{assert_text, patterns, registry, sdk_with, tool, wide};

fn tools() -> Registry {
    let member = |(name, fields, toolset)| tool(name, &format!("About {name}. More."), wide(fields)).toolset(toolset);
    registry(
        [("alpha", 1, "x"), ("beta", 1, "x"), ("delta", 60, "y"), ("gamma", 1, "y"), ("omega", 1, "y")].map(member),
    )
}

fn ask(sdk: &Sdk, query: &Value) -> Result<String, HelpError> {
    sdk.help(&serde_json::from_value(query.clone()).unwrap())
}

fn ask_json(sdk: &Sdk, query: &Value) -> Value {
    serde_json::from_str(&ask(sdk, query).unwrap()).unwrap()
}

/// The names on each page of an answer in JSON.
fn pages(sdk: &Sdk, mut query: Value) -> Vec<String> {
    query["format"] = "json".into();
    let mut pages = Vec::new();
    while !query.is_null() {
        let page = ask_json(sdk, &query);
        let names = page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
        pages.push(names.collect::<Vec<_>>().join(" "));
        query = page["nextQuery"].clone();
    }
    pages
}

/// Each page of an answer in TypeScript.
fn text_pages(sdk: &Sdk, query: &Value) -> Vec<String> {
    let next = |page: &String| {
        let query = page.lines().last()?.split_once(" more: tool_help(")?.1.strip_suffix(')')?;
        Some(ask(sdk, &serde_json::from_str(query).unwrap()).unwrap())
    };
    std::iter::successors(Some(ask(sdk, query).unwrap()), next).collect()
}

#[test]
fn json_has_the_original_schemas() {
    let tools = tools();
    let fingerprint = tools.get("beta").unwrap().spec().fingerprint();
    let expected = json!({
        "tools": [{ "name": "beta", "description": "About beta. More.", "parameters": wide(1), "output": null,
                    "fingerprint": fingerprint }],
        "matchedCount": 1, "offset": 0, "nextQuery": null,
    });
    assert_eq!(ask_json(&sdk_with(&tools, |_| {}), &json!({ "names": ["beta", "beta"], "format": "json" })), expected);
}

#[test]
fn wrong_names_are_corrected_and_the_rest_answered() {
    let query = json!({ "names": ["gamam", "delta", "zzz"], "toolsets": ["xx"] });
    let text = ask(&sdk_with(&tools(), |_| {}), &query).unwrap();
    let corrections = [r#""gamam"; did you mean "gamma"?"#, r#"no tool "zzz"."#, r#"toolset "xx"; did you mean "x"?"#];
    assert_text(&text, &corrections, &[]);
    assert_text(&text, &["Setting number 59."], &["About gamma"]);
}

#[test]
fn pages_end_at_the_count_or_the_size_and_a_large_definition_comes_alone() {
    let by_count = sdk_with(&tools(), |options| options.max_tools_per_query = 2);
    assert_eq!(pages(&by_count, json!({})), ["alpha beta", "delta gamma", "omega"]);
    assert_eq!(pages(&by_count, json!({ "names": ["omega"], "toolsets": ["y"] })), ["omega delta", "gamma"]);

    let by_size = sdk_with(&tools(), |options| options.max_document_bytes = 1000);
    assert_eq!(pages(&by_size, json!({})), ["alpha beta", "delta", "gamma omega"]);
    let texts = text_pages(&by_size, &json!({ "toolsets": ["x", "y"] }));
    assert_eq!(texts.iter().map(|page| page.len() <= 1000).collect::<Vec<_>>(), [true, false, true]);
    assert_text(&texts[1], &["field_0", "field_59"], &["gamma("]);
}

#[test]
fn the_index_lists_every_tool_once_within_the_page_size() {
    let tools = registry((0..300).map(|n| tool(&format!("t{n}"), "Short. Long.", wide(1)).toolset("all")));
    let pages = text_pages(&sdk_with(&tools, |options| options.max_document_bytes = 1000), &json!({}));
    assert!(pages.iter().all(|page| page.len() <= 1000));
    assert_text(&pages[0], &[r#""all" (300 tools)"#, "\nt0 // Short.\n"], &["Long", "field_0"]);
    assert_eq!(pages.concat().matches(" // Short.").count(), 300);
}

#[test]
fn a_snapshot_goes_stale_only_when_what_it_matched_changes() {
    let tools = tools();
    let current = || sdk_with(&tools, |options| options.max_tools_per_query = 1);
    let next = ask_json(&current(), &json!({ "toolsets": ["x"], "format": "json" }))["nextQuery"].take();

    tools.remove("omega");
    assert_eq!(ask_json(&current(), &next)["tools"][0]["name"], "beta");
    tools.replace(["alpha"], [tool("alpha", "About alpha. More.", wide(2)).toolset("x")]).unwrap();
    assert_eq!(ask(&current(), &next), Err(HelpError::StaleSnapshot));
}

#[test]
fn an_offset_past_the_end_is_refused() {
    let answer = ask(&sdk_with(&tools(), |_| {}), &json!({ "offset": 5 }));
    assert_eq!(answer, Err(HelpError::OffsetPastEnd { offset: 5, matched: 5 }));
}

#[test]
fn configured_toolsets_add_to_the_tools_own_and_narrow_a_search() {
    let rule = ToolsetRule { name: "ends".into(), description: "Both ends.".into(), tools: patterns(&["al*", "om*"]) };
    let sdk = sdk_with(&tools(), |options| options.toolsets = vec![rule]);
    assert_text(&sdk.model_input().instructions, &[r#""ends" (2 tools) Both ends."#, r#""x" (2 tools)"#], &[]);
    assert_eq!(pages(&sdk, json!({ "toolsets": ["ends"] })), ["alpha omega"]);
    assert_eq!(pages(&sdk, json!({ "toolsets": ["ends"], "query": "omega gamma" })), ["omega"]);
}

fn with_instructions(instructions: &str) -> Sdk {
    let tools = tools();
    let mut toolset = Toolset::new("x", "Letters.");
    toolset.instructions = Some(instructions.into());
    tools.describe_toolset(toolset);
    sdk_with(&tools, |_| {})
}

#[test]
fn short_instructions_are_in_the_sdk_and_not_repeated_by_a_lookup() {
    let sdk = with_instructions("Start with alpha.\nThen beta.");
    assert_text(&sdk.model_input().instructions, &["Start with alpha.\n// Then beta.\n"], &["has instructions"]);
    assert_text(&ask(&sdk, &json!({ "names": ["alpha"] })).unwrap(), &[], &["Then beta."]);
    assert_text(&ask(&sdk, &json!({ "toolsets": ["x"], "format": "json" })).unwrap(), &["Then beta."], &[]);
}

#[test]
fn long_instructions_come_once_with_any_lookup_of_their_tools() {
    let sdk = with_instructions(&format!("Start with alpha. {}", "Take care. ".repeat(100)));
    assert_text(&sdk.model_input().instructions, &["Letters. [has instructions]"], &["Start with"]);
    for (query, times) in [
        (json!({ "names": ["alpha", "beta"] }), 1),
        (json!({ "query": "beta" }), 1),
        (json!({ "toolsets": ["x"] }), 1),
        (json!({ "names": ["gamma"] }), 0),
        (json!({}), 0),
    ] {
        assert_eq!(ask(&sdk, &query).unwrap().matches("Start with alpha.").count(), times, "for {query}");
    }
}

#[test]
fn a_lookup_by_names_fills_its_page_and_needs_no_prefixes() {
    let names: Vec<_> = (0..20).map(|n| format!("t{n}")).collect();
    let member = |server, name| tool(&format!("mcp__{server}__{name}"), "", wide(1)).toolset(server);
    let tools = registry(names.iter().map(|name| member("a", &**name)).chain([member("b", "t0")]));
    let sdk = sdk_with(&tools, |_| {});
    let sizes = |query| pages(&sdk, query).iter().map(|page| page.split(' ').count()).collect::<Vec<_>>();
    assert_eq!(sizes(json!({ "names": names })), [21]);
    assert_eq!(sizes(json!({ "toolsets": ["a"] })), [8, 8, 4]);
}

#[test]
fn a_search_says_when_it_has_no_good_match() {
    let tools = registry((0..6).map(|n| tool(&format!("create_chart_{n}"), "Draws data.", wide(1))));
    let search = |words| ask(&sdk_with(&tools, |_| {}), &json!({ "query": words })).unwrap();
    assert_text(&search("create a calendar event"), &["No good match", "chart_2"], &["chart_3"]);
    assert_text(&search("draw sales charts"), &["chart_5"], &["No good match"]);
    assert_text(&search("weather"), &["No tool matches"], &["chart"]);
}

#[test]
fn a_hidden_tool_is_neither_found_nor_suggested() {
    let scope = tools().scope();
    scope.hide(["gamma"]).unwrap();
    let sdk = sdk_with(&scope, |_| {});
    for query in [json!({}), json!({ "names": ["gamam"] }), json!({ "toolsets": ["y"] }), json!({ "query": "gamma" })] {
        assert_text(&ask(&sdk, &query).unwrap(), &[], &["gamma"]);
    }
}

#[test]
fn a_toolset_among_the_names_is_called_a_toolset() {
    let answer = ask(&sdk_with(&tools(), |_| {}), &json!({ "names": ["y", "alpha"] })).unwrap();
    assert_text(
        &answer,
        &[r#""y" is a toolset, not a tool: tool_help({"toolsets":["y"]})"#, "alpha("],
        &["There is no"],
    );
}
