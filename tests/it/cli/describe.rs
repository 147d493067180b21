use super::Shell;

const CATALOG: &str = r#"{ "server": "shop", "tools": [
    { "name": "price", "description": "Quote a price.", "annotations": { "readOnlyHint": true },
      "inputSchema": { "type": "object",
        "properties": { "sku": { "type": "string", "description": "As on the box." } } } },
    { "name": "refund", "description": "Pay an order back.", "inputSchema": { "type": "object" } },
    { "name": "wipe", "description": "Delete everything.", "inputSchema": { "type": "object" } }
] }"#;

fn shop() -> Shell {
    Shell::new(&[("shop.json", CATALOG), ("a.yaml", "tools: { hide: ['*wipe'], ask: ['*refund'] }")])
}

#[test]
fn sdk_prints_the_instructions_and_the_callable_tools() {
    let text = shop().ptc(&["sdk", "-c", "a.yaml", "--catalog", "shop.json"]).stdout;
    for part in ["mcp__shop__price", "As on the box.", "run_code", "tool_help"] {
        assert!(text.contains(part), "{part} is missing from {text}");
    }
    assert!(!text.contains("wipe"));
}

#[test]
fn sdk_has_smaller_and_complete_forms() {
    let sdk = |flags: &[&str]| {
        shop().ptc(&[&["sdk", "--catalog", "shop.json", "--presentation", "catalog"], flags].concat()).stdout
    };
    assert!(!sdk(&[]).contains("As on the box."));
    assert!(sdk(&["--dts"]).contains("As on the box."));
    assert!(sdk(&["--stats"]).contains("bytes"));
}

#[test]
fn tools_lists_scheduling_presentation_and_rules() {
    shop().ptc(&["tools", "-c", "a.yaml", "--catalog", "shop.json"]).expect(
        0,
        "TOOL               SCHEDULING  PRESENTATION  RULES  DESCRIPTION\n\
         mcp__shop__price   read-only   complete             Quote a price.\n\
         mcp__shop__refund  exclusive   complete      ask    Pay an order back.\n",
    );
}

#[test]
fn tools_searches_and_shows_definitions() {
    let found = shop().ptc(&["tools", "--search", "pay", "back", "--catalog", "shop.json"]).stdout;
    assert!(found.contains("mcp__shop__refund") && !found.contains("mcp__shop__price"), "{found}");
    assert!(shop().ptc(&["tools", "mcp__shop__price", "--catalog", "shop.json"]).stdout.contains("As on the box."));
}
