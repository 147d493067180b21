//! What a step says when a program misreads a tool's result.

use ptc_host::ErrorKind;

use super::bridge::giving;
use crate::support::{assert_fails, output};

const OBJECT: &str = r#"{"items":[{"id":1}],"body":"{\"rows\":[]}"}"#;
const OBJECT_TEXT: &str = r#""{\"items\":[1,2]}""#;
const ARRAY_TEXT: &str = r#""[{\"amount\":1}]""#;

#[tokio::test]
async fn a_slip_that_raises_no_error_gets_a_hint() {
    for (result, code, hint) in [
        (OBJECT, "const r = tools.give(); return r.items?.length ?? 0", "\"items\" was read from a promise"),
        (OBJECT, "return JSON.stringify(tools.give())", "JSON.stringify was given a promise"),
        (OBJECT, "return (await tools.give()).body.rows ?? []", "\"rows\" was read from a string that holds JSON"),
        (OBJECT_TEXT, "const r = await tools.give(); return r.items?.length ?? 0", "Call JSON.parse"),
        (OBJECT_TEXT, "const { results = [] } = await tools.give(); return results", "Call JSON.parse"),
        (
            ARRAY_TEXT,
            "let sum = 0; for (const row of await tools.give()) sum += row.amount ?? 0; return sum",
            "\"amount\"",
        ),
    ] {
        let step = giving(result).session().run(code).await;
        assert!(output(&step).starts_with("Hint: ") && step.output.contains(hint), "{code}: {}", step.output);
    }
}

#[tokio::test]
async fn a_sound_program_gets_no_hint_and_sees_standard_prototypes() {
    for (result, code, expected) in [
        (
            OBJECT,
            "const p = tools.give(); p.cancel?.(); p.tag = 1; return [p.tag, (await p).items]",
            r#"[1,[{"id":1}]]"#,
        ),
        (OBJECT, "return Object.values(await tools.give()).map(value => value.name ?? 0)", "[0,0]"),
        (OBJECT_TEXT, "const r = await tools.give(); return r.items ?? JSON.parse(r).items", "[1,2]"),
        (
            OBJECT_TEXT,
            "const r = await tools.give(); return [r[99], r.then, r.length, 'a'.b]",
            "[undefined,undefined,15,undefined]",
        ),
        (r#""[draft] a [b]""#, "const r = await tools.give(); return r.text ?? r", "[draft] a [b]"),
        ("1", "return JSON.stringify([Promise.resolve(1)])", "[{}]"),
        (
            "1",
            "await tools.give(); return [Promise, String].map(type => Object.getPrototypeOf(type.prototype) === Object.prototype)",
            "[true,true]",
        ),
    ] {
        assert_eq!(output(&giving(result).session().run(code).await), expected, "{code}");
    }
}

#[tokio::test]
async fn an_error_that_comes_from_a_result_shows_how_the_result_starts() {
    let session = giving(OBJECT).session();
    for code in [
        "const r = await tools.give(); await tools.echo({ other: 1 }); return r.data.length",
        "for (const row of (await tools.give()).rows) {}",
        "const { items } = await tools.give(); for (const item of items) console.log(item.owner.name)",
        "let r; r = await tools.give(); return r.items.map(item => item.name.trim())",
        "const [a, b] = await Promise.all([tools.echo(), tools.give()]); return b.filter(Boolean)",
        "const all = await Promise.all([1, 2].map(() => tools.give())); return all[0].data.id",
        "const r = await tools.give(); return JSON.parse(r.text)",
    ] {
        assert_fails(&session.run(code).await, ErrorKind::Exception, &[&format!("tools.give last returned {OBJECT}")]);
    }
    for code in [
        "const r = await tools.give(), own = {}; console.log(r, own.a.b)",
        "throw new TypeError(`${await tools.give()}`)",
    ] {
        let step = session.run(code).await;
        assert!(!step.ok && !step.output.contains("last returned"), "{}", step.output);
    }

    let step = giving(OBJECT_TEXT).session().run("const r = await tools.give(); return r.items.length").await;
    assert_fails(&step, ErrorKind::Exception, &["Call JSON.parse", OBJECT_TEXT]);
    let step = giving(&format!("{:?}", vec![7; 100_000])).session().run("(await tools.give()).rows.length").await;
    assert!(step.output.contains("last returned [7, 7,") && step.output.len() < 1000, "{}", step.output);
}

#[tokio::test]
async fn the_text_of_a_promise_does_not_reach_a_tool() {
    let session = giving(r#""[object Promise]""#).session();
    for text in ["`/x/${tools.give()}`", "'a' + (async () => 1)()", "encodeURIComponent(tools.give())"] {
        let step = session.run(format!("await tools.echo({{ url: {text} }})")).await;
        assert_fails(&step, ErrorKind::Exception, &["INVALID_ARGS", "url has [object Promise]", "Await"]);
    }
    let step = session.run("return (await tools.echo({ text: `${await tools.give()}`.toString() })).text").await;
    assert_eq!(output(&step), "[object Promise]");
}

#[tokio::test]
async fn a_failed_parse_shows_its_own_text() {
    let session = giving(r#"["[1]","Rate limited","[3]"]"#).session();
    for parse in ["JSON.parse(text)", "JSON.parse(text, (key, value) => value)"] {
        let step = session.run(format!("return (await tools.give()).map(text => {parse})")).await;
        assert_fails(&step, ErrorKind::Exception, &["SyntaxError", "was given \"Rate limited\""]);
        assert!(!step.output.contains("last returned"), "{}", step.output);
    }
    let code = "try { JSON.parse('1', () => { throw new SyntaxError('own') }) } catch (error) { return error.message }";
    assert_eq!(output(&session.run(code).await), "own");
}
