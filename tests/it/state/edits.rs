//! The arguments of `run_code`: edits to the last program, and blanks that mean "absent".

use ptc_host::{CancellationToken, Decision, Request, Session, ToolCall};
use serde_json::{Value, json};

use crate::support::World;

async fn call(session: &Session, tool: &str, arguments: Value) -> String {
    session.execute([ToolCall::new("id", tool, arguments.to_string())], CancellationToken::new()).await[0].text()
}

fn edits(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(old, new)| json!({ "old": old, "new": new })).collect()
}

#[tokio::test]
async fn edits_apply_in_order_and_only_if_each_matches_once() {
    let session = World::new().session();
    let edit = async |pairs: &[(&str, &str)]| call(&session, "run_code", json!({ "edits": edits(pairs) })).await;
    assert!(edit(&[("a", "b")]).await.contains("no earlier program"));
    call(&session, "run_code", json!({ "code": "return [1, 'aaa', (]" })).await;
    assert_eq!(edit(&[("(", "$&"), ("$&", "'$&'")]).await, r#"[1,"aaa","$&"]"#);
    assert!(edit(&[("1", "2"), ("x", "y")]).await.contains("edit 2, \"x\", is not in"));
    for old in ["aa", ""] {
        assert!(edit(&[(old, "b")]).await.contains("more than once"));
    }
    assert_eq!(edit(&[("1, ", "")]).await, r#"["aaa","$&"]"#);
    assert!(
        call(&session, "run_code", json!({ "code": "1", "edits": edits(&[("aaa", "b")]) })).await.contains("not both")
    );
    assert!(call(&session, "run_code", json!({})).await.contains("code is required"));
}

#[tokio::test]
async fn edits_resume_the_failed_program_and_the_policy_sees_the_whole_of_it() {
    let world = World::new();
    let policy = async |request: Request| match request.arguments()["code"].as_str() {
        Some(code) if code.contains("forbidden") => Decision::Deny("no".into()),
        _ => Decision::Allow,
    };
    let session = world.builder().policy(policy).build().unwrap().session();
    call(&session, "run_code", json!({ "code": "await tools.save({ tag: 'a' }); return oops" })).await;
    assert!(
        call(&session, "run_code", json!({ "edits": edits(&[("oops", "1")]) })).await.contains("has finished writes")
    );
    let forbidden = json!({ "edits": edits(&[("oops", "forbidden")]), "resume": false });
    assert!(call(&session, "run_code", forbidden).await.contains("denied"));
    call(&session, "run_code", json!({ "code": "return 'a look at the oops'" })).await;
    let mend = json!({ "edits": edits(&[("oops", "tools.save({ tag: 'b' })")]), "resume": true });
    assert_eq!(call(&session, "run_code", mend).await, "b\nResumed: 1 call reused.");
    assert_eq!(world.log.started().concat(), "ab");
}

#[tokio::test]
async fn null_and_empty_text_mean_absent() {
    let session = World::new().session();
    for blank in [Value::Null, json!("")] {
        let arguments = json!({ "code": "return 1", "description": blank, "resume": blank, "edits": blank });
        assert_eq!(call(&session, "run_code", arguments).await, "1");
        assert_eq!(call(&session, "run_code", json!({ "code": blank, "edits": edits(&[("1", "2")]) })).await, "2");
        let query = json!({ "names": ["save"], "toolsets": blank, "query": blank, "format": blank, "offset": blank, "snapshot": blank });
        assert_eq!(
            call(&session, "tool_help", query).await,
            call(&session, "tool_help", json!({ "names": ["save"] })).await
        );
    }
}
