//! Programs that wait for answers, and go on in another runtime.

use ptc_host::{
    Answer, Approval, CallResult, CallStatus, CancellationToken, Decision, Event, JournalError, Need, Options, Request,
    RuntimeBuilder, Session, Step, Suspended, Tool, ToolCall, ToolError, ToolSpec, event_channel,
};
use serde_json::json;

use crate::support::{World, output, spec};

/// Every call whose tag starts with `?` is left for later.
pub(super) fn postponing(world: &World) -> RuntimeBuilder {
    let policy = async |request: Request| {
        tokio::time::sleep(std::time::Duration::from_millis(request.arguments()["think"].as_u64().unwrap_or(0))).await;
        match request.arguments()["tag"].as_str() {
            Some(tag) if tag.starts_with('?') => Decision::Ask,
            _ => Decision::Allow,
        }
    };
    world.builder().policy(policy).approver(|_| async { Approval::Later })
}

/// The suspended program after a trip through text.
pub(super) fn stored(step: Step) -> Suspended {
    serde_json::from_str(&serde_json::to_string(&step.suspended.expect(&step.output)).unwrap()).unwrap()
}

pub(super) fn approvals(suspended: &Suspended) -> Vec<(String, Answer)> {
    suspended.pending().iter().map(|call| (call.id.clone(), Answer::Approve)).collect()
}

#[tokio::test]
async fn another_runtime_continues_and_nothing_happens_twice() {
    let (world, (sender, mut events)) = (World::new(), event_channel());
    let new_session = || postponing(&world).events(sender.clone()).build().unwrap().session();
    let code = "
        console.log('seed', load('seed')); store('kept', 1); await tools.picture()
        const id = crypto.randomUUID() + Date.now()
        const winner = await Promise.race([tools.read({ tag: 'slow', ms: 150 }), new Promise(r => setTimeout(r, 5, 'timer'))])
        const saved = await Promise.allSettled([`?${id}`, '?second', 'third'].map(tag => tools.save({ tag })))
        return [winner, saved[0].value === `?${id}`, saved[1].reason.message, saved[2].value]";
    let first = new_session();
    first.import_store([("seed".into(), json!(7).into())]).unwrap();
    let suspended = stored(first.run(code).await);
    assert_eq!(world.log.events(), ["+slow", "-slow"]);
    let [one, two] = suspended.pending() else { panic!("{:?}", suspended.pending()) };
    assert_eq!((&*two.tool, &two.arguments, two.needs), ("save", &json!({ "tag": "?second" }), Need::Approval));

    let (second, answers) =
        (new_session(), [(one.id.clone(), Answer::Approve), (two.id.clone(), Answer::Deny("no".into()))]);
    let step = second.continue_run(&suspended, answers, Options::new()).await.unwrap();
    assert_eq!(output(&step), "seed 7\n[\"timer\",true,\"save was denied: no\",\"third\"]");
    assert_eq!((step.attachments.len(), second.export_store().len()), (1, 1));
    assert_eq!(world.log.started(), ["slow", one.arguments["tag"].as_str().unwrap(), "third"]);
    drop((first, second, sender));
    let mut lines = 0;
    while let Some(event) = events.next().await {
        lines += usize::from(matches!(event, Event::Console { .. }));
    }
    assert_eq!(lines, 1);
}

#[tokio::test]
async fn the_host_can_execute_a_tool_elsewhere() {
    let world = World::new();
    let mut remote = spec("remote");
    remote.output_schema = Some(json!({ "type": "integer" }));
    world.tools.add(Tool::external(remote).read_only()).unwrap();
    let session = world.session();
    let code = "return Promise.all([0, 1, 2].map(n => tools.remote({ n }).catch(e => e.code)))";
    let results =
        session.execute([ToolCall::new("call-9", "run_code", json!({ "code": code }))], CancellationToken::new()).await;
    let suspended = results[0].suspended().unwrap();
    assert_eq!((results[0].status, suspended.step_id(), suspended.pending().len()), (CallStatus::Pending, "call-9", 3));

    let answer = |id: &str, answer| [(id.to_owned(), answer)];
    let wrong_kind = session.continue_run(suspended, answer("call-9/1", Answer::Approve), Options::new()).await;
    assert!(matches!(wrong_kind, Err(JournalError::UnexpectedAnswer(_))));
    let suspended = stored(
        session
            .continue_run(suspended, answer("call-9/2", Answer::Result(json!(5).into())), Options::new())
            .await
            .unwrap(),
    );
    let rest =
        [answer("call-9/1", Answer::Error("down".into())), answer("call-9/3", Answer::Result(json!("text").into()))]
            .concat();
    assert_eq!(
        output(&session.continue_run(&suspended, rest, Options::new()).await.unwrap()),
        r#"["TOOL_ERROR",5,"INVALID_OUTPUT"]"#
    );
}

#[tokio::test]
async fn any_change_is_refused_before_a_new_effect() {
    let world = World::new();
    let session = postponing(&world).build().unwrap().session();
    let code = "await tools.echo({ big: 'x'.repeat(500) }).catch(() => {}); await tools.save({ tag: '?pay 5' })";
    let suspended = stored(session.run(code).await);
    let text = serde_json::to_string(&suspended).unwrap();
    for (altered, complaint) in
        [(text.replacen("pay 5", "pay 1", 1), "differ"), (text.replace("pay 5", "pay 9"), "checksum")]
    {
        assert!(serde_json::from_str::<Suspended>(&altered).unwrap_err().to_string().contains(complaint));
    }

    let mut limits = ptc_host::Limits::default();
    limits.value_bytes = 100;
    let stricter = postponing(&world).limits(limits).build().unwrap().session();
    let diverged = stricter.continue_run(&suspended, approvals(&suspended), Options::new()).await;
    assert!(matches!(diverged, Err(JournalError::Diverged(_))), "{diverged:?}");

    world.tools.replace(["save"], [Tool::json(spec("save"), |_, _| async { Ok(()) })]).unwrap();
    let changed = session.continue_run(&suspended, approvals(&suspended), Options::new()).await;
    assert!(matches!(changed, Err(JournalError::ToolChanged(name)) if name == "save"));
    let denial = [(suspended.pending()[0].id.clone(), Answer::Deny("no".into()))];
    world.tools.hide(["save"]).unwrap();
    let step = session.continue_run(&suspended, denial, Options::new()).await.unwrap();
    assert!(step.output.contains("save was denied: no"), "{}", step.output);
    assert!(world.log.events().is_empty());
}

#[tokio::test]
async fn a_new_description_does_not_strand_an_approval() {
    let world = World::new();
    let pay = |words: &str| {
        let schema = json!({ "type": "object", "properties": { "tag": { "type": "string", "description": words } } });
        Tool::json(ToolSpec::new("pay", words, schema), |_, _| async { Ok("paid") })
    };
    world.tools.add(pay("Pays.")).unwrap();
    let session = postponing(&world).build().unwrap().session();
    let suspended = stored(session.run("return tools.pay({ tag: '?' })").await);
    world.tools.replace(["pay"], [pay("Pays at once.")]).unwrap();
    assert_eq!(output(&session.continue_run(&suspended, approvals(&suspended), Options::new()).await.unwrap()), "paid");
}

#[tokio::test]
async fn the_after_hook_sees_the_output_of_a_continued_run() {
    let redact = async |request: Request, mut result: CallResult| {
        if request.tool().name() == "run_code" {
            result.result = result.result.map(|text| json!(text.to_text().replace("4111", "****")).into());
        }
        result
    };
    let session = postponing(&World::new()).after_call(redact).build().unwrap().session();
    let call = ToolCall::new("a", "run_code", json!({ "code": "return tools.save({ tag: '?4111' })" }));
    let results = session.execute([call], CancellationToken::new()).await;
    let suspended = results[0].suspended().unwrap();
    let step = session.continue_run(suspended, approvals(suspended), Options::new()).await.unwrap();
    assert_eq!((output(&step), &step.value), ("?****", &None));
}

#[tokio::test]
async fn answering_a_pending_run_code_call_continues_it_once() {
    let world = World::new();
    let runtime = postponing(&world).build().unwrap();
    let session = runtime.session();
    let code =
        "for (const tag of ['a', '?b']) await tools.save({ tag }); return tools.save({ tag: '?c' }).catch(e => e.code)";
    let call = ToolCall::new("id", "run_code", json!({ "code": code }));
    let send = async |session: &Session, call| session.execute([call], CancellationToken::new()).await.remove(0);
    assert!(send(&session, call.clone()).await.needs_approval());
    assert!(
        send(&session, call.clone().answered(Answer::Result(json!(1).into()))).await.text().contains("another kind")
    );
    assert!(send(&runtime.session(), call.clone().answered(Answer::Approve)).await.text().contains("continue_run"));
    let result = send(&session, call.clone().answered(Answer::Approve)).await;
    assert_eq!(result.suspended().unwrap().pending()[0].arguments["tag"], "?c");
    assert_eq!(send(&session, call.clone().answered(Answer::Deny("no".into()))).await.text(), "DENIED");
    assert!(send(&session, call.answered(Answer::Approve)).await.text().contains("no program of that call"));
    assert_eq!(world.log.started(), ["a", "?b"]);
}

#[tokio::test]
async fn an_unknown_outcome_survives_serialisation() {
    let world = World::new();
    world.tools.add(Tool::external(spec("remote"))).unwrap();
    let session = world.session();
    let suspended = stored(session.run("await tools.remote()").await);
    let answer = serde_json::to_string(&Answer::Error(ToolError::new("no reply").outcome_unknown())).unwrap();
    let answers = [(suspended.pending()[0].id.clone(), serde_json::from_str(&answer).unwrap())];
    let step = session.continue_run(&suspended, answers, Options::new()).await.unwrap();
    assert_eq!(step.calls[0].status, CallStatus::Unknown);
}

#[tokio::test]
async fn a_resumed_run_that_waits_for_approval_checks_its_reads_when_it_goes_on() {
    let world = World::new();
    let session = postponing(&world).build().unwrap().session();
    let code = "await tools.read({ tag: 'r' }); await tools.save({ tag: 'a' });";
    session.run(format!("{code} throw 1")).await;
    let suspended =
        stored(session.run_with(format!("{code} return tools.save({{ tag: '?b' }})"), Options::new().resume()).await);
    let step = session.continue_run(&suspended, approvals(&suspended), Options::new()).await.unwrap();
    assert_eq!(output(&step), "?b\nResumed: 2 calls reused.");
    assert_eq!(world.log.started().concat(), "rarr?b");
}

#[tokio::test]
async fn a_slow_policy_behind_a_pending_call_does_not_keep_the_run_from_suspending() {
    let session = postponing(&World::new()).build().unwrap().session();
    let step = session.run("await Promise.all([tools.save({ tag: '?w' }), tools.echo({ think: 50 })])").await;
    assert_eq!(stored(step).pending().len(), 1);
}

#[tokio::test]
async fn a_write_that_the_host_has_finished_is_finished_even_if_the_run_fails_first() {
    let world = World::new();
    world.tools.add(Tool::external(spec("remote")).parallel()).unwrap();
    let session = world.session();
    let suspended = stored(session.run("await Promise.all([tools.remote({ n: 1 }), tools.remote({ n: 2 })])").await);
    let answers = [Answer::Error("down".into()), Answer::Result(json!("done").into())];
    let answers = suspended.pending().iter().map(|call| call.id.clone()).zip(answers);
    let step = session.continue_run(&suspended, answers, Options::new()).await.unwrap();
    assert_eq!(step.calls.iter().map(|call| call.status).collect::<Vec<_>>(), [CallStatus::Error, CallStatus::Ok]);
}
