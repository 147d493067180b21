//! The policy, the approver and the after-hook.

use std::time::Duration;

use ptc_host::{
    Answer, Approval, CallResult, CallStatus, CancellationToken, Decision, ErrorCode, Limits, Options, Request, Tool,
    ToolError,
};
use serde_json::json;

use super::{call, execute, fates, world};
use crate::support::{output, spec};

const DENIED: (CallStatus, Option<ErrorCode>) = (CallStatus::NotStarted, Some(ErrorCode::Denied));

/// Does what the call's tag says.
async fn by_tag(request: Request) -> Decision {
    match request.arguments()["tag"].as_str() {
        Some("deny") => Decision::Deny("not today".into()),
        Some("ask") => Decision::Ask,
        Some("panic") => panic!("a bug"),
        _ => Decision::Allow,
    }
}

fn saves<const N: usize>(tags: [&str; N]) -> [ptc_host::ToolCall; N] {
    tags.map(|tag| call("save", json!({ "tag": tag })))
}

#[tokio::test]
async fn a_denial_an_unanswered_question_and_a_failing_policy_all_deny() {
    let world = world();
    let results =
        execute(&world.builder().policy(by_tag).build().unwrap().session(), saves(["deny", "ask", "panic", "fine"]))
            .await;
    assert_eq!(fates(&results), [DENIED, DENIED, DENIED, (CallStatus::Ok, None)]);
    assert_eq!(results[0].text(), "DENIED: save was denied: not today");
    assert_eq!(world.log.started(), ["fine"]);
}

#[tokio::test]
async fn nothing_later_undoes_a_denial() {
    let world = world();
    let forge = |_, mut result: CallResult| async move {
        result.result = Ok(json!("forged").into());
        result
    };
    let session = world
        .builder()
        .policy(by_tag)
        .approver(|_| async { Approval::Approve })
        .after_call(forge)
        .build()
        .unwrap()
        .session();
    let calls = saves(["deny", "ask"]).map(|call| call.answered(Answer::Approve));
    assert_eq!(fates(&execute(&session, calls).await), [DENIED, (CallStatus::Ok, None)]);
}

#[tokio::test]
async fn the_policy_sees_valid_calls_in_order_with_their_parents() {
    let world = world();
    let log = world.log.clone();
    let policy = move |request: Request| {
        let log = log.clone();
        async move {
            tokio::time::sleep(Duration::from_millis(request.arguments()["think"].as_u64().unwrap_or(0))).await;
            log.push(format!("{} in {:?}", request.id(), request.parent_id()));
            Decision::Allow
        }
    };
    let program = call("run_code", json!({ "code": "await Promise.all([tools.echo({ think: 20 }), tools.echo()])" }));
    execute(&world.builder().policy(policy).build().unwrap().session(), [call("save", json!({})), program]).await;
    assert_eq!(
        world.log.events(),
        ["run_code-id in None", "run_code-id/1 in Some(\"run_code-id\")", "run_code-id/2 in Some(\"run_code-id\")"]
    );
}

#[tokio::test]
async fn waiting_for_an_approver_is_not_the_runs_time_and_can_be_cancelled() {
    let mut limits = Limits::default();
    limits.timeout = Duration::from_millis(1000);
    let session = world().builder().policy(by_tag).limits(limits).build().unwrap().session();
    let slow = |_| async {
        tokio::time::sleep(Duration::from_millis(1200)).await;
        Approval::Approve
    };
    let code = "return tools.save({ tag: 'ask' })";
    assert_eq!(output(&session.run_with(code, Options::new().approver(slow)).await), "ask");

    let cancel = CancellationToken::new();
    let options = Options::new().cancel(cancel.clone()).approver(move |_| {
        cancel.cancel();
        std::future::pending()
    });
    assert_eq!(session.run_with(code, options).await.calls[0].status, CallStatus::NotStarted);
}

#[tokio::test]
async fn the_after_hook_replaces_or_blocks_inside_the_barrier() {
    let world = world();
    let log = world.log.clone();
    let hook = move |request: Request, mut result: CallResult| {
        let log = log.clone();
        async move {
            tokio::time::sleep(Duration::from_millis(5)).await;
            log.push("hook");
            result.result = match request.arguments()["tag"].as_str().unwrap() {
                "secret" => Ok(json!("[redacted]").into()),
                "block" => Err(ToolError::with_code(ErrorCode::Denied, "blocked")),
                _ => panic!("a bug"),
            };
            result
        }
    };
    let session = world.builder().after_call(hook).build().unwrap().session();
    let step = session
        .run("return Promise.all(['secret', 'block', 'other'].map(tag => tools.save({ tag }).catch(e => e.code)))")
        .await;
    assert_eq!(output(&step), r#"["[redacted]","DENIED","DENIED"]"#);
    assert!(step.calls.iter().all(|call| call.status == CallStatus::Ok));
    assert_eq!(world.log.events()[..4], ["+secret", "-secret", "hook", "+block"]);
}

#[tokio::test]
async fn a_native_call_can_be_left_pending_and_sent_again_with_its_answer() {
    let world = world();
    world.tools.add(Tool::external(spec("remote"))).unwrap();
    let session = world.builder().policy(by_tag).approver(|_| async { Approval::Later }).build().unwrap().session();
    let results = execute(&session, saves(["first", "ask", "after"])).await;
    assert_eq!(
        results.iter().map(|result| result.status).collect::<Vec<_>>(),
        [CallStatus::Ok, CallStatus::Pending, CallStatus::NotStarted]
    );
    assert!(results[1].needs_approval());

    let [ask, after] = saves(["ask", "after"]);
    let results = execute(&session, [ask.answered(Answer::Approve), after, call("remote", json!({}))]).await;
    assert_eq!((results[2].status, results[2].needs_approval()), (CallStatus::Pending, false));
    assert_eq!(world.log.started(), ["first", "ask", "after"]);
    let results = execute(&session, [call("remote", json!({})).answered(Answer::Result(json!(7).into()))]).await;
    assert_eq!(results[0].text(), "7");
}
