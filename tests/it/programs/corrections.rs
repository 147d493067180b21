//! Where QuickJS differs from the language, and a rewrite makes up for it.

use super::{assert_outputs, session};

/// Each body runs in an async function that has an empty array `kept`. The result is what the closures in it give.
const CASES: [(&str, &str); 19] = [
    ("for (let i = 0; i < 3; i++) { kept.push(() => i); if (i < 9) continue }", "0,1,2"),
    ("for (let i = 0; i++ < 2; ) { kept.push(() => i); switch (i) { default: continue } }", "1,2"),
    ("rows: for (let i = 0; i < 2; i++) for (const n of [1]) { kept.push(() => i); continue rows }", "0,1"),
    ("for (let i = 0; i < 2; i++) try { kept.push(() => i) } finally { continue }", "0,1"),
    ("a: b: for (const n of [1, 2]) { kept.push(() => n); continue a }", "1,2"),
    ("for (const n of 'xy') try { const row = n; kept.push(() => row); JSON.parse(n) } catch {}", "x,y"),
    ("for (const n of 'xy') try { let row = n; kept.push(() => row); const a = JSON.parse(n) } catch {}", "x,y"),
    ("for (const n of 'xy') try { const row = n; kept.push(() => row); const { a } = null } catch {}", "x,y"),
    (
        "for (const n of 'xy') try { const A = class { n = n }; kept.push(() => A.name + new A().n); a } catch {}",
        "Ax,Ay",
    ),
    ("for (const n of 'xy') try { for (const row of [n]) { kept.push(() => row); throw 0 } } catch {}", "x,y"),
    ("for (const n of 'xy') try { switch (0) { case 0: let a = n; kept.push(() => a); throw 0 } } catch {}", "x,y"),
    ("for (const n of 'xy') try { throw n } catch (a) { kept.push(() => a); throw 0 } finally { continue }", "x,y"),
    ("for (const n of 'xy') try { const row = n; kept.push(() => row); return } finally { continue }", "x,y"),
    (
        "async function* rows() { try { yield } finally { await tools.echo({}); kept.push(() => 'closed') } }
         try { for await (const row of rows()) throw 0 } catch { kept.push(() => 'caught') }",
        "closed,caught",
    ),
    (
        "async function* rows() { try { yield null } finally { await tools.echo({}); kept.push(() => 'closed') } }
         try { for await (const { id } of rows()); } catch { kept.push(() => 'caught') }",
        "closed,caught",
    ),
    (
        "async function* rows() { try { yield } finally { throw 'second' } }
         try { for await (const row of rows()) throw 'first' } catch (error) { kept.push(() => error) }",
        "first",
    ),
    (
        "const rows = { next: () => Promise.reject(), return: () => kept.push(() => 'closed') }
         try { for await (const row of { [Symbol.asyncIterator]: () => rows }); } catch { kept.push(() => 'caught') }",
        "caught",
    ),
    ("const most = Math.max(...Array(70000).fill(1)); kept.push(() => most)", "1"),
    ("const all = []; all.push.apply(all, Array(70000)); kept.push(() => all.length)", "70000"),
];

fn function(body: &str) -> String {
    format!("async () => {{ const kept = []; {body}\nreturn kept.map(read => read()).join() }}")
}

#[tokio::test]
async fn corrected_code_behaves_as_the_language_says() {
    for (body, expected) in CASES {
        assert_outputs(&[(&function(body), expected)]).await;
    }
}

/// Text given to `eval` is not rewritten. If this test fails after an update of QuickJS, delete that correction.
#[tokio::test]
async fn the_engine_still_needs_each_correction() {
    let session = session();
    for (body, expected) in CASES {
        let step = session.run(&format!("return eval({:?})()", function(body))).await;
        assert_ne!(step.output, expected, "{body}");
    }
}

#[tokio::test]
async fn the_text_of_a_function_shows_no_correction() {
    for (body, _) in CASES {
        assert_outputs(&[(&format!("return String({})", function(body)), &function(body))]).await;
    }
    assert_outputs(&[
        ("const f = (a: number[]) => Math.max(...a); return new Function('return ' + f)()([1, 2])", "2"),
        (
            "const f = () => { for (const n of [1]) try { const a: number = n; return (() => a)() } catch {} }
             return eval(`${f}`)()",
            "1",
        ),
    ])
    .await;
}

#[tokio::test]
async fn corrected_declarations_keep_their_rules() {
    let in_corrected_block = |code: &str| {
        format!("for (const n of [1]) try {{ {code}; [].map(() => a) }} catch (error) {{ return error.name }}")
    };
    assert_outputs(&[
        (&in_corrected_block("const a = 1; a = 2"), "TypeError"),
        (&in_corrected_block("const { a } = { a: 1 }; a = 2"), "TypeError"),
        (&in_corrected_block("let a = a + 1"), "ReferenceError"),
        (&in_corrected_block("const b = a, a = 1"), "ReferenceError"),
        (&in_corrected_block("let a: number = 1 as number, [b]: number[] = [a]!\n return a + b"), "2"),
        (&in_corrected_block("let { a, read } = { a: 1, read: () => a }; a++; return read()"), "2"),
        (&in_corrected_block("return hoisted(); const a = 1; function hoisted() { return 'up' }"), "up"),
    ])
    .await;
}

#[tokio::test]
async fn a_method_that_is_only_named_like_a_built_in_is_called_as_written() {
    assert_outputs(&[
        ("const own = { max: { apply: (a, b) => a + b } }; return own.max.apply(1, 2)", "3"),
        (
            "const log = [], own = { n: 1, get push() { log.push(...[0]); return function () { return this.n } } }
             return own.push(...[])",
            "1",
        ),
    ])
    .await;
}
