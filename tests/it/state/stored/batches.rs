//! Batches that wait for answers.

use ptc_host::{
    Answer, Call, CallResult, CallStatus, JournalError, Options, SessionError, Suspended, Tool, ToolCall,
    storage::Memory,
};
use serde_json::{Value, json};

use super::{approve_all, instance, postponing, program, send};
use crate::support::{World, output, spec};

fn save(id: &str, tag: &str) -> ToolCall {
    ToolCall::new(id, "save", json!({ "tag": tag }))
}

fn texts(results: &[CallResult]) -> Vec<String> {
    results.iter().map(CallResult::text).collect()
}

#[tokio::test]
async fn continuing_gives_the_results_of_the_whole_batch() {
    let (world, storage) = (World::new(), Memory::new());
    world.tools.set_mode(ptc_host::Mode::Both);
    let open = || instance(&world, &storage).open_session("s");
    let calls = [
        save("1", "a"),
        program("2", "await tools.save({ tag: 'b' }); return tools.save({ tag: '?c' })"),
        save("3", "?d"),
        save("4", "e"),
    ];
    let results = open().execute_with(calls, Options::new()).await;
    let results: Vec<CallResult> = serde_json::from_str(&serde_json::to_string(&results).unwrap()).unwrap();
    let batch = results[1].pending_batch().unwrap();
    assert_eq!(open().pending().await.unwrap(), std::slice::from_ref(batch));
    let asked: Vec<_> = batch.calls.iter().map(|call| (&*call.id, call.reason.as_deref().unwrap())).collect();
    assert_eq!(asked, [("2/2", "?c is large"), ("3", "?d is large")]);

    let wrong = open().continue_batch(&batch.id, [("4".to_owned(), Answer::Approve)], Options::new()).await;
    assert!(matches!(wrong, Err(SessionError::Journal(JournalError::UnexpectedAnswer(_)))));
    let stranger = instance(&world, &storage)
        .open_session("t")
        .continue_batch(&batch.id, approve_all(batch), Options::new())
        .await;
    assert!(matches!(stranger, Err(SessionError::NotWaiting)));

    let results =
        open().continue_batch(&batch.id, [("2/2".to_owned(), Answer::Approve)], Options::new()).await.unwrap();
    assert_eq!(results[2].pending_batch().unwrap().calls.len(), 1);
    let results =
        open().continue_batch(&batch.id, [("3".to_owned(), Answer::Deny("no".into()))], Options::new()).await.unwrap();
    assert_eq!(texts(&results), ["a", "?c", "DENIED: save was denied: no", "e"]);
    assert_eq!(world.log.started().concat(), "ab?ce");
    assert_eq!(open().pending().await.unwrap(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_answers_take_effect_once() {
    let (world, storage) = (World::new(), Memory::new());
    let [one, other] = [(); 2].map(|()| instance(&world, &storage).open_session("s"));
    let call = program("1", "await tools.save({ tag: '?a', ms: 20 }); await tools.save({ tag: '?unseen' })");
    let result = send(&one, call.clone()).await;
    let (batch, suspended) = (result.pending_batch().unwrap(), result.suspended().unwrap());
    let (a, b, c, d) = tokio::join!(
        one.continue_batch(&batch.id, approve_all(batch), Options::new()),
        other.continue_batch(&batch.id, approve_all(batch), Options::new()),
        one.continue_run(suspended, approve_all(batch), Options::new()),
        send(&other, call.answered(Answer::Approve)),
    );
    assert_eq!([a.is_ok(), b.is_ok(), c.is_ok(), !d.is_error()].iter().filter(|won| **won).count(), 1);
    assert_eq!(world.log.started(), ["?a"]);
}

#[tokio::test]
async fn a_suspended_run_belongs_to_its_session() {
    let (world, storage) = (World::new(), Memory::new());
    let runtime = instance(&world, &storage);
    let step = runtime.open_session("s").run("return tools.save({ tag: '?a' })").await;
    let suspended: Suspended = serde_json::from_str(&serde_json::to_string(&step.suspended).unwrap()).unwrap();
    let go_on = async |id| {
        let answers = [(suspended.pending()[0].id.clone(), Answer::Approve)];
        instance(&world, &storage).open_session(id).continue_run(&suspended, answers, Options::new()).await
    };
    assert!(matches!(go_on("t").await, Err(JournalError::OtherSession)));
    assert_eq!(output(&go_on("s").await.unwrap()), "?a");
    assert!(matches!(go_on("s").await, Err(JournalError::NotWaiting)));
}

#[tokio::test]
async fn a_cancelled_continuation_still_waits_and_too_many_batches_are_refused() {
    let (world, storage) = (World::new(), Memory::new());
    world.tools.set_mode(ptc_host::Mode::Both);
    let session = instance(&world, &storage).open_session("s");
    for _ in 0..64 {
        assert!(send(&session, save("1", "?a")).await.needs_approval());
    }
    assert!(send(&session, save("1", "?a")).await.text().contains("64 earlier ones"));
    let (batch, cancel) = (session.pending().await.unwrap().remove(0), ptc_host::CancellationToken::new());
    cancel.cancel();
    _ = session.continue_batch(&batch.id, approve_all(&batch), cancel.into()).await;
    assert_eq!(texts(&session.continue_batch(&batch.id, approve_all(&batch), Options::new()).await.unwrap()), ["?a"]);
}

#[tokio::test]
async fn keys_differ_between_calls_and_sessions_but_not_between_tries() {
    let (world, storage) = (World::new(), Memory::new());
    let log = world.log.clone();
    let pay = move |arguments: Value, call: Call| {
        log.push(call.idempotency_key());
        let is_first_try = log.events().iter().filter(|key| **key == call.idempotency_key()).count() == 1;
        async move { if arguments["flaky"] == true && is_first_try { Err("try again".into()) } else { Ok(()) } }
    };
    world.tools.add(Tool::json(spec("pay"), pay)).unwrap();
    let runtime = instance(&world, &storage);
    for id in ["s", "t"] {
        output(&runtime.open_session(id).run("await tools.pay({}); await tools.pay({})").await);
    }
    assert_eq!(world.log.events().into_iter().collect::<std::collections::HashSet<_>>().len(), 4);

    let session = runtime.open_session("s");
    session.run("await tools.pay({}); await tools.pay({ flaky: true })").await;
    output(
        &session
            .run_with(
                "await tools.echo(); await tools.pay({}); await tools.pay({ flaky: true })",
                Options::new().resume(),
            )
            .await,
    );

    let batch = send(&session, program("1", "await tools.pay({ tag: '?' })")).await.pending_batch().unwrap().clone();
    session.continue_batch(&batch.id, approve_all(&batch), Options::new()).await.unwrap();
    assert_eq!(world.log.events().last(), Some(&batch.calls[0].idempotency_key));
}

#[tokio::test]
async fn a_sub_agent_suspends_its_parent_and_hears_the_answer() {
    let (inner, outer, storage) = (World::new(), World::new(), Memory::new());
    let agents = instance(&inner, &storage);
    let delegate = move |_, call: Call| {
        let session = agents.open_session(call.idempotency_key());
        async move {
            let result = match call.answer() {
                None => {
                    send(
                        &session,
                        program(
                            "1",
                            "await tools.save({ tag: 'a' }); return tools.save({ tag: '?b' }).catch(e => e.code)",
                        ),
                    )
                    .await
                }
                Some((state, answer)) => {
                    let batch: ptc_host::PendingBatch = state.parse()?;
                    let answers = batch.calls.iter().map(|call| (call.id.clone(), answer.clone()));
                    session.continue_batch(&batch.id, answers, Options::new()).await?.remove(0)
                }
            };
            match result.pending_batch() {
                Some(batch) => Err(call.wait("the helper wants ?b", ptc_host::Json::new(batch)?)),
                None => Ok(result.text()),
            }
        }
    };
    outer.tools.add(Tool::json(spec("delegate"), delegate)).unwrap();
    outer.tools.set_mode(ptc_host::Mode::Both);
    let open = || postponing(&outer).storage(storage.clone()).build().unwrap().open_session("parent");
    for (call, answer, expected) in [
        (program("1", "return tools.delegate()"), Answer::Approve, "?b"),
        (program("2", "return tools.delegate()"), Answer::Deny("no".into()), "DENIED"),
        (ToolCall::new("3", "delegate", "{}"), Answer::Deny("no".into()), "DENIED"),
    ] {
        let batch = send(&open(), call).await.pending_batch().unwrap().clone();
        assert_eq!(batch.calls[0].reason.as_deref(), Some("the helper wants ?b"));
        assert_eq!(open().continue_batch(&batch.id, [], Options::new()).await.unwrap()[0].status, CallStatus::Pending);
        let results = open().continue_batch(&batch.id, [(batch.calls[0].id.clone(), answer)], Options::new()).await;
        assert_eq!(texts(&results.unwrap()), [expected]);
    }
    assert_eq!(inner.log.started().concat(), "a?baa");
}

#[tokio::test]
async fn an_answer_sent_twice_approves_nothing_else() {
    let (world, storage) = (World::new(), Memory::new());
    let log = world.log.clone();
    let ask_again = move |_, call: Call| {
        call.answer().into_iter().for_each(|_| log.push("+answered"));
        async move { Err::<(), _>(call.wait("more", json!(null).into())) }
    };
    world.tools.add(Tool::json(spec("agent"), ask_again)).unwrap();
    world.tools.set_mode(ptc_host::Mode::Both);
    let session = instance(&world, &storage).open_session("s");
    for calls in [
        vec![ToolCall::new("c", "agent", "{}")],
        vec![program("c", "await tools.agent()")],
        vec![save("c", "?a"), save("c", "?b")],
    ] {
        let batch = session.execute_with(calls, Options::new()).await[0].pending_batch().unwrap().clone();
        let first = || approve_all(&batch).into_iter().take(1);
        let both = first().chain([(batch.calls[0].id.clone(), Answer::Deny("no".into()))]);
        assert!(session.continue_batch(&batch.id, both, Options::new()).await.is_err());
        let results = session.continue_batch(&batch.id, first(), Options::new()).await.unwrap();
        assert!(results.iter().all(|result| result.id == "c"));
        assert!(session.continue_batch(&batch.id, first(), Options::new()).await.is_err());
    }
    assert_eq!(world.log.started(), ["answered", "answered", "?a"]);
}

#[tokio::test]
async fn a_program_that_cannot_be_replayed_now_goes_on_waiting() {
    let (world, storage) = (World::new(), Memory::new());
    world.tools.set_mode(ptc_host::Mode::Both);
    let runtime = instance(&world, &storage);
    let calls = [program("1", "return tools.save({ tag: '?a' })"), save("2", "b")];
    let batch = runtime.open_session("s").execute_with(calls, Options::new()).await[0].pending_batch().unwrap().clone();
    runtime.shutdown().await;
    let refused = runtime.open_session("s").continue_batch(&batch.id, approve_all(&batch), Options::new()).await;
    assert!(refused.unwrap_err().to_string().contains("shut down") && world.log.started().is_empty());
    let results = instance(&world, &storage)
        .open_session("s")
        .continue_batch(&batch.id, approve_all(&batch), Options::new())
        .await;
    assert_eq!(texts(&results.unwrap()), ["?a", "b"]);
}
