//! `YAML.parse` and `YAML.stringify`.

use ptc_host::ErrorKind;
use serde_json::{Value, json};

use crate::support::{World, assert_fails, output};

#[tokio::test]
async fn documents_are_read_by_the_core_schema() {
    let session = World::new().session();
    for (text, expected) in [
        (
            "[no, On, 2026-01-05, 1:30, 1_000, inf, '1', !!str 2, ! 3]",
            r#"["no","On","2026-01-05","1:30","1_000","inf","1","2","3"]"#,
        ),
        (
            "[~, null, True, 0755, 0o17, 0xff, +1., -.5e1, -.inf, .NaN, !!int '4']",
            "[null,null,true,755,15,255,1,-5,-Infinity,NaN,4]",
        ),
        ("[9007199254740993, -123456789012345678901234567890]", "[9007199254740993,-123456789012345678901234567890]"),
        ("\u{feff}a: |\r\n  x\r\n  y\r\nb: >-\r\n  x\r\n  y\r\nc: # none\r\n", r#"{"a":"x\ny\n","b":"x y","c":null}"#),
        ("1.10: a\n1.1: b\n__proto__: {x: 1}\n'<<': c", r#"{"1.10":"a","1.1":"b","__proto__":{"x":1},"<<":"c"}"#),
        (
            "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 0, <<: [*a, *b], z: 3}",
            r#"[{"x":1,"y":1},{"y":2,"z":2},{"x":0,"y":1,"z":3}]"#,
        ),
        ("---\na: 1\n---\n", r#"{"a":1}"#),
        ("# nothing", "null"),
    ] {
        assert_eq!(output(&session.run(format!("console.log(YAML.parse({}))", json!(text))).await), expected, "{text}");
    }
    let code = r"return YAML.parseAll('a: !Ref b\n---\n- 2', { ignoreTags: true })";
    assert_eq!(output(&session.run(code).await), r#"[{"a":"b"},[2]]"#);
}

#[tokio::test]
async fn a_document_that_would_be_misread_or_explode_is_refused() {
    let session = World::new().session();
    let doubling: String = (1..40).map(|n| format!("- &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let deepening: String = (1..300).map(|n| format!("- &a{n} [*a{}]\n", n - 1)).collect();
    for (text, part) in [
        ("a: 1\nb: 2\na: 3", "line 3: the key \"a\" appears twice"),
        ("a:\n\t- 1\n  b: [", "YAML line 2"),
        ("a: {{ name }}", "cannot be a key"),
        ("a: !Ref b", "ignoreTags"),
        ("a: !!int b", "is not a !!int"),
        ("a:\n\u{a0}\u{a0}b: 1", "no-break space"),
        ("a: {<<: 1}", "only a map"),
        ("a\n---\nb", "YAML.parseAll"),
        ("&a [*a]", "what contains it"),
        (&format!("- &a0 x\n{doubling}"), "expand to too much"),
        (&format!("- &a0 x\n{deepening}"), "200 levels"),
        (&"- ".repeat(100_000), "YAML line 1"),
    ] {
        assert_fails(&session.run(format!("YAML.parse({})", json!(text))).await, ErrorKind::Exception, &[part]);
    }
    for (value, part) in
        [("new Map()", "type Map"), ("[tools.echo()]", "type Promise"), ("(a => (a[0] = a))([])", "cycle")]
    {
        assert_fails(&session.run(format!("YAML.stringify({value})")).await, ErrorKind::Exception, &[part]);
    }
}

#[tokio::test]
async fn stringify_writes_block_style_that_older_readers_understand() {
    let code = r"return YAML.stringify({ list: [{ a: 'no', b: [] }, [1e21, 2 ** 60, 2n ** 60n]], gone: undefined,
        at: new Date(0), url: 'https://example.com/a', text: 'x\n\ny\n', odd: -Infinity })";
    let step = World::new().session().run(code).await;
    let expected = r#"list:
  - a: "no"
    b: []
  - - 1.0e+21
    - 1152921504606847000.0
    - 1152921504606846976
at: "1970-01-01T00:00:00.000Z"
url: https://example.com/a
text: |
  x

  y
odd: -.inf
"#;
    assert_eq!(step.value.expect(&step.output).to_text(), expected);
}

fn random_text(rng: &mut fastrand::Rng) -> String {
    const PARTS: [&str; 24] = [
        "a", "a", "é", "🙂", " ", " ", "\n", "\n", "\r", "\t", ":", "#", "-", "---", "'", "\"", "\\", "1", "null",
        "<<", "\u{85}", "\u{a0}", "\0", ",",
    ];
    (0..rng.usize(..6)).map(|_| PARTS[rng.usize(..PARTS.len())]).collect()
}

fn random_value(rng: &mut fastrand::Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 5 } else { 8 }) {
        0 => json!(f64::from_bits(rng.u64(..))),
        1 => json!(rng.i32(..)),
        2..5 => json!(random_text(rng)),
        5 => (0..rng.usize(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => Value::Object((0..rng.usize(..4)).map(|_| (random_text(rng), random_value(rng, depth - 1))).collect()),
    }
}

#[tokio::test]
async fn any_value_survives_writing_and_reading() {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut values: Vec<_> = (0..2000).map(|_| random_value(&mut rng, 3)).collect();
    values.push(json!([{ "k".repeat(2000): { "a": [1] }, "b": true }]));
    let code = format!(
        "return {}.filter(value => {{
            try {{ return JSON.stringify(YAML.parse(YAML.stringify(value))) !== JSON.stringify(value) }} catch {{ return true }}
        }})",
        json!(values)
    );
    assert_eq!(output(&World::new().session().run(code).await), "[]");
}

#[tokio::test]
async fn a_value_that_overflows_a_number_must_be_quoted() {
    let session = World::new().session();
    assert_fails(&session.run("YAML.parse('sha: 12e3456')").await, ErrorKind::Exception, &["line 1: 12e3456", "Quote"]);
    assert_eq!(output(&session.run(r#"YAML.parse('12e3456: "12e3456"')"#).await), r#"{"12e3456":"12e3456"}"#);
}
