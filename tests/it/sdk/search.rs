//! Ranked search.

use serde_json::json;

use super::{object, sdk, tool};

fn found(query: &str) -> Vec<String> {
    let invoice =
        object(json!({ "currency": { "enum": ["euro"] }, "due": { "description": "The payment deadline." } }));
    let sdk = sdk([
        tool("mcp__shop__createInvoice", "Bills a customer.", invoice),
        tool("mcp__shop__list_invoices", "Lists the invoices, to create a report.", json!({})),
        tool("mcp__shop__list", "Shows everything.", json!({})),
        tool("copy-directory", "Duplicates a folder.", json!({})),
        tool("tianqi", "查询城市的天气预报。", json!({})),
        tool("youjian", "发送电子邮件给PDF作者。", json!({})),
    ]);
    sdk.search(query).iter().map(|tool| tool.name().trim_start_matches("mcp__shop__").to_owned()).collect()
}

#[test]
fn a_name_outranks_a_description() {
    assert_eq!(found("create an invoice"), ["createInvoice", "list_invoices"]);
    assert_eq!(found("list")[0], "list");
    assert_eq!(found("mcp__shop__list_invoices")[0], "list_invoices");
}

#[test]
fn inflections_case_and_prefixes_match() {
    for query in ["copying DIRECTORIES", "copied", "duplicate", "dir"] {
        assert_eq!(found(query), ["copy-directory"], "for {query}");
    }
}

#[test]
fn parameters_are_searched() {
    for query in ["currency", "euro", "deadline"] {
        assert_eq!(found(query), ["createInvoice"], "for {query}");
    }
}

#[test]
fn chinese_needs_no_spaces() {
    assert_eq!(found("明天的天气"), ["tianqi"]);
    assert_eq!(found("邮件"), ["youjian"]);
    assert_eq!(found("pdf"), ["youjian"]);
}

#[test]
fn unknown_and_empty_words_match_nothing() {
    for query in ["", "the a", "submarine", "?!"] {
        assert!(found(query).is_empty(), "for {query}");
    }
}
