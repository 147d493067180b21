//! Values on their way to a tool and back.

use ptc_host::{ErrorKind, Json, Tool};
use serde_json::{Value, json};

use crate::support::{World, assert_fails, output, spec};

fn random_text(rng: &mut fastrand::Rng) -> String {
    const PARTS: [&str; 12] =
        ["a", "é", "🙂", "\"", "\\", "\n", "\0", "__proto__", "toJSON", "1", "\u{2028}", "length"];
    (0..rng.usize(..4))
        .map(|_| if rng.bool() { rng.char(..).to_string() } else { PARTS[rng.usize(..PARTS.len())].into() })
        .collect()
}

fn random_value(rng: &mut fastrand::Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 6 } else { 9 }) {
        0 => json!([Value::Null, json!(true), json!(false)][rng.usize(..3)]),
        1 => json!(rng.i64(..) >> rng.u32(..64)),
        2 => json!(rng.u64(..)),
        // A whole float comes back as the integer that it equals, so those are left to the arm above.
        3 => json!(Some(f64::from_bits(rng.u64(..))).filter(|float| float.fract() != 0.0 || float.abs() > 1e21)),
        4 | 5 => json!(random_text(rng)),
        6 => (0..rng.usize(..8)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => Value::Object((0..rng.usize(..8)).map(|_| (random_text(rng), random_value(rng, depth - 1))).collect()),
    }
}

/// A world whose `give` returns `text`.
pub(super) fn giving(text: &str) -> World {
    let (world, value) = (World::new(), text.parse::<Json>().unwrap());
    world.tools.add(Tool::json(spec("give"), move |_, _| std::future::ready(Ok(value.clone())))).unwrap();
    world
}

#[tokio::test]
async fn any_json_value_comes_back_equal() {
    let mut rng = fastrand::Rng::with_seed(7);
    let values: Vec<Value> = (0..1500).map(|_| random_value(&mut rng, 4)).collect();
    let session = giving(&serde_json::to_string_pretty(&values).unwrap()).session();
    let step =
        session.run("return Promise.all((await tools.give()).map(async v => (await tools.echo({ v })).v))").await;
    let returned: Vec<Value> = step.value.expect(&step.output).parse().unwrap();
    assert_eq!(returned.len(), values.len());
    values.iter().zip(&returned).for_each(|(sent, returned)| assert_eq!(sent, returned));
}

#[tokio::test]
async fn large_integers_are_bigints_and_stay_exact() {
    let session =
        giving("[9007199254740991,9007199254740993,-9223372036854775808,18446744073709551615,1e400,-0]").session();
    let step =
        session.run("const r = await tools.give(); console.log(r.map(n => typeof n)); return JSON.stringify(r)").await;
    assert_eq!(
        output(&step),
        "[\"number\",\"bigint\",\"bigint\",\"bigint\",\"number\",\"number\"]\n\
         [9007199254740991,9007199254740993,-9223372036854775808,18446744073709551615,null,0]"
    );
}

#[tokio::test]
async fn half_a_surrogate_pair_in_a_result_arrives() {
    let step =
        giving(r#"{"\ud83d":"a\ud83d"}"#).session().run("return (await tools.give())['\\ud83d'].charCodeAt(1)").await;
    assert_eq!(output(&step), "55357");
}

#[tokio::test]
async fn arguments_follow_the_rules_of_json_and_are_copied_at_the_call() {
    let code = "
        const args = { gone: undefined, list: [undefined], at: new Date(0), own: { toJSON: () => 6 / 2 }, ms: 1767225600000 }
        const echoed = tools.echo(args)
        args.list = 'changed'
        return echoed";
    assert_eq!(
        output(&World::new().session().run(code).await),
        r#"{"list":[null],"at":"1970-01-01T00:00:00.000Z","own":3,"ms":1767225600000}"#
    );
}

#[tokio::test]
async fn what_json_would_corrupt_is_refused_with_its_path() {
    let session = World::new().session();
    for bad in [
        "NaN",
        "-Infinity",
        "new Map()",
        "new Set()",
        "() => 1",
        "Promise.resolve()",
        "Symbol()",
        "2n ** 64n",
        "new Date(NaN)",
        "/a/",
        "new Error('e')",
        "new Uint8Array(1)",
        "new URLSearchParams('a=1')",
        "[].values()",
        "top",
    ] {
        let step = session
            .run(format!("const top = {{ 'a-b': [1] }}; top['a-b'].push({{ c: {bad} }}); await tools.echo(top)"))
            .await;
        assert_fails(&step, ErrorKind::Exception, &["INVALID_ARGS", r#"["a-b"][1].c is "#]);
        assert!(step.calls.is_empty());
    }
}

#[tokio::test]
async fn tampering_with_built_ins_changes_nothing_that_crosses() {
    let code = "
        const echo = tools.echo, when = new Date(0)
        class Point { x = 1 }
        for (const type of [Object, Array, Date]) type.prototype.toJSON = () => 'forged'
        Object.defineProperty(Object.prototype, 'a', { set() { throw 'setter' } })
        JSON.stringify = JSON.parse = Object.keys = Reflect.apply = Date.prototype.toISOString = () => 'forged'
        globalThis.Promise = globalThis.Error = null
        return echo({ a: [5, when, new Point()] })";
    assert_eq!(output(&World::new().session().run(code).await), r#"{"a":[5,"1970-01-01T00:00:00.000Z",{"x":1}]}"#);
}

#[tokio::test]
async fn a_result_that_is_too_deep_fails_only_its_call() {
    let session = giving(&("[".repeat(100_000) + &"]".repeat(100_000))).session();
    assert_eq!(output(&session.run("return tools.give().catch(e => e.code)").await), "INVALID_OUTPUT");
}

#[tokio::test]
async fn a_large_result_is_not_seen_unless_it_is_valid() {
    let world = World::new();
    let mut numbers = spec("numbers");
    numbers.output_schema = Some(json!({ "type": "array", "items": { "type": "integer" } }));
    let body = async |arguments: Value, _| {
        Ok((0..100_000).map(Value::from).chain([arguments["last"].clone()]).collect::<Value>())
    };
    world.tools.add(Tool::json(numbers, body).read_only()).unwrap();
    let code = "return Promise.all([7, 'x', 8].map(last => tools.numbers({ last, pad: 'p'.repeat(3e5) }).then(all => all.at(-1), e => e.code)))";
    assert_eq!(output(&world.session().run(code).await), r#"[7,"INVALID_OUTPUT",8]"#);
}

#[tokio::test]
async fn a_long_list_is_judged_rightly_whatever_its_items_hold() {
    let world = World::new();
    let mut list = spec("list");
    list.output_schema = Some(json!({ "type": "array", "items": { "required": ["id"] } }));
    let body = async |arguments: Value, _| {
        let item = |n: u64| if arguments["bad"] == n { json!({}) } else { json!({ "id": arguments["id"] }) };
        Ok((0..30_000).map(item).collect::<Value>())
    };
    world.tools.add(Tool::json(list, body).read_only()).unwrap();
    let code = "const ids = [1, [{ id: 1 }, { id: 2 }], 'a,{'], faults = [-1, 0, 17000, 29999]
        return Promise.all(ids.flatMap(id => faults.map(bad => tools.list({ id, bad }).then(() => 1, () => 0))))";
    assert_eq!(output(&world.session().run(code).await), "[1,0,0,0,1,0,0,0,1,0,0,0]");
}
