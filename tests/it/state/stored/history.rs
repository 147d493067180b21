//! What the history records.

use ptc_host::{Approval, CallStatus, Options, Request, ToolCall, history, storage::Memory};
use serde_json::json;

use super::{instance, postponing};
use crate::support::{World, output};

#[tokio::test]
async fn a_run_is_recorded_with_its_calls_and_approvals() {
    let (world, storage) = (World::new(), Memory::new());
    let session = instance(&world, &storage).open_session("s").with_user("support");
    let code =
        "await tools.save({ tag: '?yes' }); await tools.save({ tag: '?no' }).catch(() => {}); return tools.fail()";
    let approver = async |request: Request| {
        if request.arguments()["tag"] == "?yes" { Approval::Approve } else { Approval::Deny("no".into()) }
    };
    let call = ToolCall::new("1", "run_code", json!({ "code": code, "description": "Saves." }));
    let results = session.execute_with([call], Options::new().approver(approver)).await;
    let run = history::runs(&storage, "", 10).await.unwrap().remove(0);
    assert_eq!((run.program.as_deref(), run.description.as_deref()), (Some(code), Some("Saves.")));
    assert_eq!((&*run.session, run.user.as_deref(), run.status), ("s", Some("support"), Some(CallStatus::Error)));
    assert_eq!(run.output, results[0].text());
    let calls: Vec<_> = run.calls.iter().map(|call| (&*call.arguments, call.status.unwrap(), call.approved)).collect();
    assert_eq!(
        calls,
        [
            (r#"{"tag":"?yes"}"#, CallStatus::Ok, Some(true)),
            (r#"{"tag":"?no"}"#, CallStatus::NotStarted, Some(false)),
            ("{}", CallStatus::Error, None),
        ]
    );
}

#[tokio::test]
async fn secrets_are_redacted_and_the_history_can_be_turned_off() {
    let (world, storage) = (World::new(), Memory::new());
    let session = postponing(&world).storage(storage.clone()).secrets(["configured-1"]).build().unwrap().session();
    let code = r#"const p = 'learnt-2', d = 'learnt-11'; const apiKey = 'named-3', pageSize = 'kept-1';
        return tools.echo({ password: p, key: 'kept-2', note: 'configured-1', url: 'postgres://me:url-4@db/kept-3',
            env: 'DB_PASSWORD=dotenv-5\nPORT=kept-4', json: JSON.stringify({ client_secret: 'nested-6' }),
            headers: ['Authorization: Bearer bearer-7-abcdefgh'], any: 'ghp_shaped8aaaaaaaaaaaaaaaa', password2: 987654321,
            deep: { secret: { a: { b: 'inner-9' }, c: d }, token: ['listed-10'], e: 'TOKEN=' + 'kept-5'.slice(6) } })"#;
    output(&session.run(code).await);
    let recorded = serde_json::to_string(&history::runs(&storage, "", 10).await.unwrap()).unwrap();
    for secret in [
        "configured-1",
        "learnt-2",
        "named-3",
        "url-4",
        "dotenv-5",
        "nested-6",
        "bearer-7",
        "shaped8",
        "987654321",
        "inner-9",
        "listed-10",
        "learnt-11",
    ] {
        assert!(!recorded.contains(secret), "{secret} is in {recorded}");
    }
    assert!((1..=5).all(|n| recorded.contains(&format!("kept-{n}"))), "{recorded}");

    let unrecorded = Memory::new();
    output(&world.builder().storage(unrecorded.clone()).history(false).build().unwrap().session().run("1").await);
    assert_eq!(history::runs(&unrecorded, "", 10).await.unwrap(), []);
}

#[tokio::test]
async fn a_secret_stays_redacted_when_its_run_is_continued() {
    let (world, storage) = (World::new(), Memory::new());
    let session = instance(&world, &storage).open_session("s");
    session
        .run(
            r#"const p = 'hid"den-1'; await tools.echo({ password: p }); await tools.save({ tag: '?' + p }); return p"#,
        )
        .await;
    let batch = session.pending().await.unwrap().remove(0);
    session.continue_batch(&batch.id, super::approve_all(&batch), Options::new()).await.unwrap();
    let runs = history::runs(&storage, "", 10).await.unwrap();
    assert!(runs.len() == 2 && !format!("{runs:?}").contains("den-1"), "{runs:?}");
}
