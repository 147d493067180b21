//! When a resumed run may write: not on stale data, and in place of a failed write only if the order is harmless.

use std::sync::{Arc, Mutex};

use ptc_host::{ErrorKind, Options, Session, Step, Tool};
use serde_json::{Value, json};

use crate::support::{World, assert_fails, output, spec};

/// `get` gives what the test has set, or fails for null. `put` logs its arguments, and fails while they contain `bad`.
struct Service {
    world: World,
    session: Session,
    value: Arc<Mutex<Value>>,
    bad: Arc<Mutex<&'static str>>,
}

impl Service {
    fn new(value: Value, bad: &'static str) -> Self {
        let (world, value, bad) = (World::new(), Arc::new(Mutex::new(value)), Arc::new(Mutex::new(bad)));
        let (current, refused, log) = (value.clone(), bad.clone(), world.log.clone());
        let get = move |_, _| {
            std::future::ready(Some(current.lock().unwrap().clone()).filter(|it| !it.is_null()).ok_or("missing".into()))
        };
        let put = move |arguments: Value, _| {
            let is_bad = arguments.to_string().contains(*refused.lock().unwrap());
            if !is_bad {
                log.push(format!("+{arguments}"));
            }
            std::future::ready(if is_bad { Err("refused".into()) } else { Ok("ok") })
        };
        world.tools.add(Tool::json(spec("get"), get).read_only()).unwrap();
        world.tools.add(Tool::json(spec("put"), put)).unwrap();
        Self { session: world.session(), world, value, bad }
    }

    async fn fail_then_resume(&self, failing: &str, value: Value, mended: &str) -> Step {
        assert!(!self.session.run(format!("{failing}; throw 1")).await.ok);
        (*self.value.lock().unwrap(), *self.bad.lock().unwrap()) = (value, "nothing");
        self.session.run_with(mended, Options::new().resume()).await
    }

    fn writes(&self) -> String {
        self.world.log.started().concat().replace('"', "")
    }
}

#[tokio::test]
async fn a_changed_read_stops_the_run_unless_its_own_writes_explain_the_change() {
    let (file, row) = ("{ path: 'd/a', content: 'old\\nmine' }", "{ table: 't', id: 1, state: 'done' }");
    let rows =
        |states: [&str; 2]| json!({ "rows": [{ "id": 1, "state": states[0] }, { "id": 2, "state": states[1] }] });
    let text = |value: Value| json!(value.to_string());
    for (read, write, before, own, foreign) in [
        ("{ path: 'd/a' }", file, json!("old"), json!("old\nmine"), json!("old\nmine\ntheirs")),
        ("{ path: 'd/b' }", file, json!("old"), json!("old"), json!("old\nmine")),
        ("{ path: 'd/a' }", file, Value::Null, json!("old\nmine"), json!("theirs")),
        ("{ path: 'd' }", file, json!("[FILE] b"), json!("[FILE] a\n[FILE] b"), json!("[FILE] a\n[FILE] b\n[FILE] c")),
        ("{}", file, json!([]), json!([{ "path": "d/a", "size": 8 }]), json!([{ "path": "d/a" }, { "path": "d/c" }])),
        ("{ table: 't' }", row, rows(["new", "new"]), rows(["done", "new"]), rows(["done", "lost"])),
        (
            "{ sql: 'select * from t' }",
            "{ sql: 'update t set x = y where id = 1' }",
            text(rows(["a", "a"])),
            text(rows(["b", "a"])),
            text(rows(["b", "b"])),
        ),
        ("{ path: 'd/a' }", file, json!("old"), json!("old\nmine"), json!("mine")),
        (
            "{ sql: 'select * from t' }",
            "{ sql: 'update t set x = 2\\nWHERE id = 1' }",
            rows(["a", "a"]),
            rows(["b", "a"]),
            rows(["b", "b"]),
        ),
        (
            "{ sql: 'select * from t' }",
            "{ sql: 'update t set x = ? where id = ?', params: [2, 1] }",
            rows(["a", "a"]),
            rows(["b", "a"]),
            rows(["b", "b"]),
        ),
        (
            "{ account: 'a' }",
            "{ account: 'a', amount: 10 }",
            json!({ "balance": 90, "at": 1 }),
            json!({ "balance": 80, "at": 9 }),
            json!({ "balance": 5, "at": 9 }),
        ),
        (
            "{ id: 7 }",
            "{ id: 7, label: 'mine' }",
            json!({ "labels": [] }),
            json!({ "labels": ["mine"] }),
            json!({ "labels": ["mine", "theirs"] }),
        ),
        ("{ state: 'open' }", "{ id: 7 }", json!("Found 2:\n#7 a\n#8 b"), json!("Found 1:\n#8 b"), json!("Found 0:")),
        ("{ key: 'k' }", "{ key: 'k', value: 6 }", json!(5), json!(6), json!(9)),
        (
            "{}",
            "{ to: 'ann', amount: 30 }",
            json!({ "balance": 100 }),
            json!({ "balance": 70 }),
            json!({ "balance": 20 }),
        ),
        (
            "{ id: 7 }",
            "{ id: 8 }",
            json!({ "id": 7, "price": 1 }),
            json!({ "id": 7, "price": 1 }),
            json!({ "id": 7, "price": 2 }),
        ),
        ("{ id: 7 }", "{ id: 8 }", json!("there"), json!("there"), Value::Null),
    ] {
        let failing = format!("await tools.get({read}).catch(() => {{}}); await tools.put({write})");
        let mended = format!("{failing}; await tools.put({{ path: 'new' }})");
        let service = Service::new(before.clone(), "nothing");
        output(&service.fail_then_resume(&failing, own, &mended).await);
        assert_eq!(service.world.log.started().len(), 2, "{failing}");

        let service = Service::new(before, "nothing");
        let step = service.fail_then_resume(&failing, foreign, &mended).await;
        assert!(!step.ok, "{failing}");
        assert_fails(&step, ErrorKind::Diverged, &["before it wrote anything new: get("]);
        assert_eq!(service.world.log.started().len(), 1, "{failing}");
    }
}

#[tokio::test]
async fn a_read_that_fails_when_it_is_checked_stops_the_run_unless_the_run_removed_its_target() {
    for (error, finishes) in [("rate limit", false), ("No such file", true)] {
        let world = World::new();
        let log = world.log.clone();
        let get = move |_, _| std::future::ready(if log.started().is_empty() { Ok("text") } else { Err(error.into()) });
        world.tools.add(Tool::json(spec("get"), get).read_only()).unwrap();
        let (session, code) = (world.session(), "await tools.get({ tag: 'a' }); await tools.save({ tag: 'a' });");
        session.run(format!("{code} throw 1")).await;
        let step = session.run_with(format!("{code} await tools.save({{ tag: 'b' }})"), Options::new().resume()).await;
        assert_eq!((step.ok, world.log.started().len()), (finishes, 1 + usize::from(finishes)), "{}", step.output);
    }
}

#[tokio::test]
async fn a_failed_write_is_tried_again_or_mended_between_finished_ones() {
    let each = |body: &str| format!("for (const id of ['a', 'bad', 'c']) try {{ {body} }} catch {{}}");
    let (plain, two_steps) =
        (each("await tools.put({ id })"), each("await tools.put({ id }); await tools.put({ id, step: 2 })"));
    let lanes = "await Promise.allSettled(['a', 'bad', 'c'].map(async id => { await tools.put({ id }); await tools.save({ tag: id + crypto.randomUUID() }) }))";
    for (failing, mended, last, count) in [
        (&*plain, &*plain, "{id:bad}", 3),
        (&plain, &plain.replace("bad", "good"), "{id:good}", 3),
        (&two_steps, &two_steps, "{id:bad}{id:bad,step:2}", 6),
        (lanes, lanes, "", 6),
    ] {
        let service = Service::new(Value::Null, "bad");
        output(&service.fail_then_resume(failing, Value::Null, mended).await);
        assert!(service.writes().ends_with(last), "{}", service.writes());
        assert_eq!(service.world.log.started().len(), count, "{}", service.writes());
    }
}

#[tokio::test]
async fn a_failed_write_leaves_no_room_for_finished_ones_that_are_spelt_anew() {
    let each = |ids: &str| format!("for (const id of {ids}) await tools.put({{ id }}).catch(() => {{}})");
    for mended in ["['good', 'B', 'C']", "['B', 'c']", "['b', 'C']"] {
        let service = Service::new(Value::Null, "bad");
        let step = service.fail_then_resume(&each("['bad', 'b', 'c']"), Value::Null, &each(mended)).await;
        assert_fails(&step, ErrorKind::Diverged, &["before it wrote anything new", "before repeating"]);
        assert_eq!(service.writes(), "{id:b}{id:c}");
    }
}

#[tokio::test]
async fn no_write_lands_after_a_later_one_on_the_same_target() {
    for (first, later) in [
        ("{ path: 'a', content: 'bad' }", "{ path: 'a', content: 'final' }"),
        ("{ path: 'd', mode: 'bad' }", "{ path: './d/x' }"),
        ("{ state: 'bad', orderId: 7 }", "{ order_id: 7, line_id: 1 }"),
        ("{ cell: 'A1', formula: 'bad' }", "{ cell: 'A1', formula: '1' }"),
    ] {
        let failing = format!("await Promise.allSettled([tools.put({first}), tools.put({later})])");
        for mended in [failing.clone(), failing.replace("bad", "good")] {
            let service = Service::new(Value::Null, "bad");
            assert_fails(
                &service.fail_then_resume(&failing, Value::Null, &mended).await,
                ErrorKind::Diverged,
                &["same target"],
            );
            assert_eq!(service.world.log.started().len(), 1);
        }
    }
}

#[tokio::test]
async fn a_failure_that_led_to_a_fallback_or_a_retry_is_retraced_and_not_tried_again() {
    for code in [
        "await tools.put({ order: 1, card: 'bad' }).catch(() => tools.put({ order: 1, card: 'spare' }))",
        "try { await tools.put({ to: 'bad' }) } catch { await tools.save({ tag: 'by post' }) }",
        "for (const card of ['bad', 'good']) try { await tools.put({ id: crypto.randomUUID(), card }); break } catch {}",
        "const [it] = await Promise.allSettled([tools.put({ to: 'bad' }), tools.echo()]); if (it.reason) await tools.put({ to: 'b' })",
    ] {
        let service = Service::new(Value::Null, "bad");
        let step = service.fail_then_resume(code, Value::Null, code).await;
        assert!(output(&step).contains("not tried again"), "{}", step.output);
        assert_eq!(service.world.log.started().len(), 1, "{code}");
    }
}

#[tokio::test]
async fn a_fallback_does_not_keep_another_failed_write_from_being_tried_again() {
    let service = Service::new(Value::Null, "bad");
    let code = "await tools.put({ id: 'bad card' }).catch(() => tools.put({ id: 'post' }))
        for (const id of ['bad', 'c']) await tools.put({ id }).catch(() => {})";
    output(&service.fail_then_resume(code, Value::Null, code).await);
    assert_eq!(service.writes(), "{id:post}{id:c}{id:bad}");
}

#[tokio::test]
async fn a_read_that_was_missing_does_not_keep_a_failed_write_from_being_tried_again() {
    let service = Service::new(Value::Null, "bad");
    let code = "const first = await tools.get({ key: 'setting' }).catch(() => 'a')
        for (const id of [first, 'bad', 'c']) await tools.put({ id }).catch(() => {})";
    output(&service.fail_then_resume(code, Value::Null, code).await);
    assert_eq!(service.writes(), "{id:a}{id:c}{id:bad}");
}
