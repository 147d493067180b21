//! Integers beyond 2^53.

use ptc_host::ErrorKind;

use super::bridge::giving;
use crate::support::{World, assert_fails, output};

/// JSON text with two ids that round to the same number, and one that rounds to another.
const TEXT: &str = r#""{\"ids\":[9007199254740995,9007199254740996],\"far\":-1234567890123456789}""#;

#[tokio::test]
async fn a_rounded_integer_never_reaches_a_tool() {
    let session = giving(TEXT).session();
    for (value, original) in [
        ("parsed.ids[0]", "9007199254740995"),
        ("parsed.ids[1]", "9007199254740995"),
        ("parsed.far", "1234567890123456789"),
        ("`/users/${parsed.ids[0]}/posts`", "9007199254740995"),
        ("encodeURIComponent('a ' + -parsed.far)", "1234567890123456789"),
        ("`${parsed.far}7`", "1234567890123456789"),
        ("`shard1.${-parsed.far}`", "1234567890123456789"),
        ("`/x/${JSON.parse('1234567890123456789012')}`", "1234567890123456789012"),
        ("encodeURIComponent('a ' + JSON.parse('1000000000000000000001'))", "1000000000000000000001"),
        ("BigInt(parsed.far)", "1234567890123456789"),
        ("`${BigInt(parsed.far)}`", "1234567890123456789"),
        ("JSON.stringify(parsed)", "9007199254740995"),
        ("YAML.stringify(parsed)", "9007199254740995"),
        ("{ [parsed.far]: true }", "1234567890123456789"),
        ("JSON.parse('[9007199254741001]', (key, value) => value)", "9007199254741001"),
        ("JSON.parse('9007199254741001', (key, value) => String(value))", "9007199254741001"),
        ("JSON.parse('['.repeat(3000) + '9007199254741001' + ']'.repeat(3000)).flat(Infinity)", "9007199254741001"),
        ("9007199254740993", "9007199254740993"),
        ("-9_007_199_254_740_993", "9007199254740993"),
        ("0x20000000000001", "9007199254740993"),
        ("123456789012345678901234567890", "123456789012345678901234567890"),
    ] {
        let code = format!("const parsed = JSON.parse(await tools.give()); await tools.echo({{ id: {value} }})");
        let step = session.run(code).await;
        assert_fails(
            &step,
            ErrorKind::Exception,
            &["INVALID_ARGS", &format!("rounded from {original}"), "BigInt(source)"],
        );
        assert_eq!(step.calls.len(), 1, "{value}");
    }
    let step = giving("[123456789012345678901]").session().run("await tools.echo({ id: await tools.give() })").await;
    assert_fails(&step, ErrorKind::Exception, &["id[0] has", "rounded from 123456789012345678901"]);
}

#[tokio::test]
async fn what_was_not_rounded_is_sent_digit_for_digit() {
    let session = giving(TEXT).session();
    let exact = r"JSON.parse(text, (k, v, { source }) => /^-?\d{16,}$/.test(source) ? BigInt(source) : v)";
    for (value, expected) in [
        ("[1e21, 1.7e18, 2 ** 53, 0.1 + 0.2]", "[1e+21,1700000000000000000,9007199254740992,0.30000000000000004]"),
        ("[1152921504606846976, -1234567890123456800]", "[1152921504606846976,-1234567890123456800]"),
        ("JSON.parse('[6.02214076e23, 1.2345678901234567e18]')", "[6.02214076e+23,1234567890123456800]"),
        (&format!("{exact}.ids"), "[9007199254740995,9007199254740996]"),
        (&format!("{exact}.ids.join()"), "9007199254740995,9007199254740996"),
        ("(JSON.parse(text), text)", &serde_json::from_str::<String>(TEXT).unwrap()),
        ("(JSON.parse(text), 'é' + 'e+1 .e+ 1.5e+21%201234567890123456789')", "ée+1 .e+ 1.5e+21%201234567890123456789"),
        ("(JSON.parse('1000000000000000001'), `${10n ** 19n}`)", "10000000000000000000"),
        ("(JSON.parse(text), 9007199254740996n)", "9007199254740996"),
        ("JSON.parse(`[9007199254740995, \"\\\\\"\", \"${2n ** 53n + 4n}\"]`)[2]", "9007199254740996"),
    ] {
        let code = format!("const text = await tools.give(); return (await tools.echo({{ id: {value} }})).id");
        assert_eq!(output(&session.run(code).await), expected, "{value}");
    }
    let code = "const [id] = await tools.give(); JSON.parse(`${id - 1n}`); return tools.echo({ id, text: `${id}` })";
    let step = giving("[9007199254740996]").session().run(code).await;
    assert_eq!(output(&step), r#"{"id":9007199254740996,"text":"9007199254740996"}"#);
}

#[tokio::test]
async fn a_stored_value_keeps_its_type_and_the_record_of_its_rounding() {
    let session = World::new().session();
    output(&session.run("store('all', [1.7e18, -(2 ** 60), 2n ** 60n]); store('id', 9007199254740995)").await);
    let code = "const [a, b, c] = load('all'); await tools.echo({ a, b, c })
        return [a === 1.7e18, b === -(2 ** 60), c === 2n ** 60n, typeof load('id')]";
    assert_eq!(output(&session.run(code).await), r#"[true,true,true,"number"]"#);
    let step = session.run("await tools.echo({ id: load('id') })").await;
    assert_fails(&step, ErrorKind::Exception, &["rounded from 9007199254740995"]);
}

#[tokio::test]
async fn stringify_writes_a_bigint_and_shows_it_to_a_replacer() {
    let code = "const value = { id: 9007199254740995n, other: 1 }
        let reads = 0
        console.log(JSON.stringify({ get reads() { return ++reads }, id: 1n }))
        console.log(JSON.stringify(value), JSON.stringify(value, ['id']), JSON.stringify(value, (key, item) => item))
        console.log(JSON.stringify(value, (key, item) => key === 'id' ? typeof item : item), 'toJSON' in BigInt.prototype)";
    assert_eq!(
        output(&World::new().session().run(code).await),
        r#"{"reads":1,"id":1}
{"id":9007199254740995,"other":1} {"id":9007199254740995} {"id":9007199254740995,"other":1}
{"id":"bigint","other":1} false"#
    );
}

#[tokio::test]
async fn a_direct_call_with_an_integer_beyond_64_bits_is_refused() {
    let world = World::new();
    world.tools.set_mode(ptc_host::Mode::Native);
    let kept = r#"{"a":1e30,"b":"1180591620717411303425","c":18446744073709551615,"d":100000000000000000000}"#;
    let calls = [kept, r#"{"n":[-1180591620717411303425]}"#].map(|text| ptc_host::ToolCall::new("1", "echo", text));
    let results = world.session().execute_with(calls, ptc_host::Options::new()).await;
    assert!(!results[0].is_error() && results[1].text().contains("-1180591620717411303425 does not fit"));
}
