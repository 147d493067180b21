//! Who sees which tools, and how.

use ptc_host::{Mode, Registry, RegistryError, Tool};
use serde_json::json;

use super::{call, execute, world};
use crate::support::{World, output, spec};

fn names(scope: &Registry) -> Vec<String> {
    scope.catalog().tools().iter().map(|tool| tool.name().to_owned()).collect()
}

fn constant(name: &str, value: &'static str) -> Tool {
    Tool::json(spec(name), move |_, _| async move { Ok(value) })
}

#[tokio::test]
async fn scopes_add_shadow_and_restrict() {
    let world = world();
    let preset = world.tools.scope();
    preset.only(["echo", "read", "s*"]).unwrap();
    let agent = preset.scope();
    agent.only(["echo", "save", "fail", "own"]).unwrap();
    agent.add(constant("echo", "shadowed")).unwrap();
    agent.add(constant("own", "own")).unwrap();
    assert_eq!(names(&agent), ["echo", "own", "save"]);
    world.tools.hide(["sa*"]).unwrap();
    assert_eq!(names(&agent), ["echo", "own"]);

    let session = world.builder().build().unwrap().session_in(agent.clone());
    assert_eq!(output(&session.run("return tools.echo()").await), "shadowed");
    assert!(agent.remove("echo"));
    assert_eq!(output(&session.run("return tools.echo()").await), "{}");
}

#[tokio::test]
async fn a_hidden_tool_cannot_be_told_from_an_absent_one() {
    let (hidden, absent) = (world(), world());
    hidden.tools.hide(["save"]).unwrap();
    absent.tools.remove("save");
    let observe = async |world: World| {
        let session = world.session();
        let code = "return [Object.keys(tools), 'save' in tools, await tools.save({}).catch(e => e)]";
        let calls = [
            call("save", json!({ "tag": "w" })),
            call("sav", json!({})),
            call("tool_help", json!({ "names": ["save", "echo"] })),
            call("tool_help", json!({ "query": "waits save" })),
            call("tool_help", json!({})),
            call("run_code", json!({ "code": code })),
            call("run_code", json!({ "code": "await tools.save({})" })),
        ];
        let texts: Vec<_> = execute(&session, calls).await.iter().map(|result| result.text()).collect();
        (texts, session.model_input().instructions, serde_json::to_string(&session.model_input().tools).unwrap())
    };
    assert_eq!(observe(hidden).await, observe(absent).await);
}

#[tokio::test]
async fn the_nearest_mode_decides() {
    let world = World::new();
    let (runtime, scope) = (world.builder().build().unwrap(), world.tools.scope());
    scope.only(["echo", "read"]).unwrap();
    let session = runtime.session_in(scope.clone());
    let offered = || session.model_input().tools.into_iter().map(|tool| tool.name).collect::<Vec<_>>();
    let accepted = async || {
        let calls =
            [call("run_code", json!({ "code": "" })), call("echo", json!({})), call("read", json!({ "tag": "r" }))];
        execute(&session, calls).await.iter().map(|result| !result.is_error()).collect::<Vec<_>>()
    };
    assert_eq!((offered().join(" "), accepted().await), ("run_code tool_help".into(), vec![true, false, false]));
    world.tools.set_direct(["re*"]).unwrap();
    assert_eq!((offered().join(" "), accepted().await), ("run_code tool_help read".into(), vec![true, false, true]));
    world.tools.set_mode(Mode::Native);
    assert_eq!((offered().join(" "), accepted().await), ("echo read".into(), vec![false, true, true]));
    scope.set_mode(Mode::Both);
    assert_eq!(
        (offered().join(" "), accepted().await),
        ("run_code tool_help echo read".into(), vec![true, true, true])
    );
}

#[tokio::test]
async fn a_direct_call_to_an_inner_tool_gets_the_program_that_works() {
    let world = World::new();
    world.tools.add(constant("add-row", "added")).unwrap();
    let session = world.session();
    let text = execute(&session, [call("add-row", json!({ "a": "\"" }))]).await[0].text();
    let (_, program) = text.split_once("run_code: ").unwrap();
    assert_eq!(output(&session.run(program).await), "added");
}

#[tokio::test]
async fn reserved_names_stay_reserved() {
    let world = World::new();
    assert!(matches!(world.tools.add(constant("tool_help", "")), Err(RegistryError::Reserved(_))));
    assert!(matches!(world.tools.add(constant("echo", "")), Err(RegistryError::Duplicate(_))));
    let step = world.session().run("return tools.run_code({ code: '1' }).catch(e => e.code)").await;
    assert_eq!(output(&step), "UNKNOWN_TOOL");
}

#[test]
fn an_unavailable_server_is_not_mentioned_where_its_tools_would_be_hidden() {
    let tools = ptc_host::Registry::new();
    let mut payroll = ptc_host::Toolset::new("payroll", "");
    payroll.unavailable = Some("a login is needed".into());
    tools.describe_toolset(payroll);
    for (hide, only, is_shown) in [
        ("mcp__payroll__*", "*", false),
        ("x", "mcp__crm__*", false),
        ("*delete*", "mcp__payroll__list", true),
        ("mcp__payroll__pay*", "mcp__*__list", true),
    ] {
        let scope = tools.scope();
        scope.hide([hide]).and_then(|()| scope.only([only])).unwrap();
        assert_eq!(scope.catalog().toolsets().len(), usize::from(is_shown), "{hide} {only}");
    }
}
