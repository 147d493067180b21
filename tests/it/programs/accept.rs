use super::{assert_outputs, outcome, session};

#[tokio::test]
async fn what_surrounds_the_code_is_ignored() {
    let programs = [
        "```\nreturn 7\n```",
        "\n  ```TypeScript  \r\nreturn 7\r\n  ```  \n\n",
        "```ts title=\"a.ts\"\nreturn 7\n```",
        "````js\nreturn '```'.length + 4\n````",
        "~~~ts\nreturn 7\n~~~",
        "```ts\nreturn 7```",
        "```ts\nreturn `7````",
        "```return 7```",
        "```js return 7```",
        "\u{feff}```ts\n#!/usr/bin/env -S npx tsx\nreturn 7 // done\n```",
        "\u{feff}#!/usr/bin/env node\r\nreturn 7",
        "// a comment\rreturn 7",
        "~~~-8",
    ];
    assert_outputs(&programs.map(|program| (program, "7"))).await;
}

#[tokio::test]
async fn an_entry_function_is_called_exactly_once() {
    let session = session();
    for program in [
        "async () => { BODY }",
        "(async () => { BODY });",
        "(async () => { BODY })()",
        "async function () { BODY }",
        "async function run() { BODY }",
        "'use strict'; type T = 1; export const run = async (): Promise<string> => { BODY }",
        "async (tools) => { BODY }",
        "async function main({ tools }) { BODY }",
        "const unused = 1; async () => { BODY }",
        "export default async () => { BODY }",
        "export default async function () { BODY }\n[].length",
        "export default async function run() { BODY }",
        "export default async function run() { BODY }\nawait run()",
        "async function run() { BODY }; const n = 1; export default run",
        "async function run() { BODY }; const n = 1; export { run as default }",
        "async function main() { BODY }; export default main()",
        "async function main() { BODY }; export default main; main()",
        "export default async function main() { BODY }; if (import.meta.main) await main()",
        "export async function main() { BODY }",
        "const main = async () => { BODY }; const note = { main: 'main()' }; note.main // main()",
        "async function main(n = 2) { if (n) return main(n - 1); BODY }",
        "async function main() { BODY }; function other(main) { return main }",
        "async function main() { BODY }; main()",
        "async function main() { BODY }; await [main][0]()",
        "enum E { A }; async function main() { BODY }",
        "async function main() { BODY }\nmain",
        "const n = 1; async function run(again = true) { if (again) return run(false); BODY }\nrun;",
        "async function main() { BODY }\nconsole.log(await main()); main",
    ] {
        let step = session.run(&program.replace("BODY", "return await tools.save({ tag: 'w' })")).await;
        assert_eq!((step.output.as_str(), step.calls.len()), ("w", 1), "{program}");
    }
}

#[tokio::test]
async fn other_functions_are_not_called() {
    let session = session();
    for program in [
        "async function helper() { BODY }; const n = 1",
        "async function remove(id) { BODY }",
        "async function main() { BODY }; if (false) main()",
        "async function main() { BODY }; return",
        "function outer(n) { async function main() { BODY } }",
    ] {
        let step = session.run(&program.replace("BODY", "await tools.save({ tag: 'w' })")).await;
        assert!(step.ok && step.calls.is_empty(), "{program}: {}", step.output);
    }
}

#[tokio::test]
async fn the_last_expression_is_the_result_of_a_silent_program() {
    assert_outputs(&[
        ("1 + 1 // two", "2"),
        ("const a = 1;\n({ a });;", r#"{"a":1}"#),
        ("'text'", "text"),
        ("let n = 0; n++, n + 1", "2"),
        ("tools.save({ tag: 'w' })", "w"),
        ("twice(2) as number\nfunction twice(n) { return 2 * n }\ntype T = 1", "4"),
        ("if (1 > 2) 'yes'; else { 'no' }", "no"),
        ("try { await tools.fail({}) } catch (error) { error.code }", "TOOL_ERROR"),
        ("Math.max(...[1, 2])", "2"),
        ("console.log('printed'); 5", "printed"),
        ("if (true) return 'returned'; 5", "returned"),
        ("export default { a: 1 }", r#"{"a":1}"#),
    ])
    .await;
}

#[tokio::test]
async fn the_value_of_a_final_call_of_an_own_function_is_shown_after_what_was_printed() {
    let main = "async function main() { console.log('start'); return tools.save({ tag: 'w' }) }\n";
    for ending in ["await main()", "main() as unknown", "main().catch(console.error);", "try { await main() } catch {}"]
    {
        assert_outputs(&[(&format!("{main}{ending}"), "start\nw")]).await;
    }
    assert_outputs(&[
        ("(() => { console.log('start'); return 1 })()", "start\n1"),
        ("const show = (text) => { console.log(text) }; show('start')", "start"),
        ("const rows = []; console.log('start'); rows.push(1)", "start"),
    ])
    .await;
}

#[tokio::test]
async fn showing_the_last_expression_does_not_change_the_program() {
    assert_outputs(&[
        ("let gate; console.log('done'); gate = new Promise(() => {})", "done"),
        ("const failed = tools.fail({}); failed.catch(() => console.log('handled')); failed", "handled"),
        ("console.log('done'); ({ then() { console.log('called') } })", "done"),
        ("let reply; reply = tools.save({ tag: 'w' })", "w"),
        ("if (1) 2 as number\nelse 3", "2"),
    ])
    .await;
    assert_eq!(outcome(&session().run("console.log('done'); tools.fail({})").await), "exception");
}

#[tokio::test]
async fn compiling_typescript_keeps_the_programs_names() {
    assert_outputs(&[
        ("enum E {}; function f() {} { function f() {} const E = () => {}; return [f.name, E.name] }", r#"["f","E"]"#),
        ("namespace Shape { export class Shape {} } return Shape.Shape.name", "Shape"),
        ("namespace N { export const a = 1; export const f = (N) => a + N } return N.f(2)", "3"),
        ("const _initClass = 1, same = (it) => it; @same class A {} return [A.name, _initClass]", r#"["A",1]"#),
        ("const Object = 1; return import.meta.main && import.meta === import.meta", "true"),
    ])
    .await;
}

#[tokio::test]
async fn a_final_object_literal_is_not_taken_for_a_block() {
    assert_outputs(&[
        ("const rows = [1, 2], n = 2;\n{ rows, n }", r#"{"rows":[1,2],"n":2}"#),
        ("const rows = [1, 2]\n{ count: rows.length }", r#"{"count":2}"#),
        ("const n = 2;\n{ a: n as number } function f() {}", r#"{"a":2}"#),
        ("const n = 2;\n{ a: { b: Math.max(...[1]), n } }", r#"{"a":{"b":1,"n":2}}"#),
        ("enum E { A }\n{ a: E.A }", r#"{"a":0}"#),
        ("const n = 2; if (n) { n }", "2"),
        ("{ const n = 2; n }", "2"),
    ])
    .await;
}

#[tokio::test]
async fn a_silent_program_names_the_function_that_it_forgot_to_call() {
    let program = "const N = 'a';\nasync function run() { await tools.save({ tag: N }) }\n";
    assert_outputs(&[(program, "`run` is defined but never called."), (&format!("{program}N"), "a")]).await;
    let step = session().run(&format!("{program}const reply = await tools.echo({{}})")).await;
    assert!(step.output.contains("echo"), "{}", step.output);
}

#[tokio::test]
async fn a_function_that_nothing_awaits_must_still_finish() {
    let session = session();
    for (program, expected) in [
        ("(async () => { await NEVER })();\nconsole.log('x')", "stalled"),
        ("async function main() { await NEVER }\nvoid main().catch(() => {}); return 1", "stalled"),
        ("(async () => { await tools.echo({}); throw new Error('no') })(); await NEVER", "exception"),
        ("(async () => { throw new Error('no') })().catch(() => {}); console.log('x')", "ok"),
        ("let wake; (async () => { await new Promise(done => wake = done) })(); function main() { wake() }", "ok"),
        ("async function serve() { while (true) await NEVER }\nserve(); console.log('x')", "ok"),
        ("let open = true; (async () => { try { while (open) await NEVER } catch {} })(); console.log('x')", "ok"),
        ("async function main() { let more = true; while (more) await NEVER }\nmain()", "stalled"),
    ] {
        let step = session.run(&program.replace("NEVER", "new Promise(() => {})")).await;
        assert_eq!(outcome(&step), expected, "{program}: {}", step.output);
    }
    assert_outputs(&[("async function f() { await 0; console.log(1) }\nf() as unknown\nreturn 2", "1\n2")]).await;
}

#[tokio::test]
async fn a_program_may_have_its_own_tools() {
    assert_outputs(&[
        ("let tools = 1; tools++; return tools", "2"),
        ("function tools() { return 3 }; return tools()", "3"),
        ("import api from 'tools'; const tools = [await api.save({ tag: 'w' })]; return tools", r#"["w"]"#),
        ("const count = (tools) => tools.length; return count(await tools.save({ tag: 'four' }))", "4"),
        ("declare const tools: any; return tools.save({ tag: 'w' })", "w"),
        ("const { tools } = globalThis; return tools.save({ tag: 'w' })", "w"),
        ("import { tools } from 'tools'; return tools.save({ tag: 'w' })", "w"),
        ("import tools = require('tools'); return tools.save({ tag: 'w' })", "w"),
    ])
    .await;
}

#[tokio::test]
async fn broken_syntax_runs_nothing() {
    let session = session();
    for program in [
        "SAVE; console.log(1",
        "SAVE }); (async function () {",
        "```ts\nSAVE\n",
        "```ts\nSAVE\n```\nThis saves it.",
        "```ts\nSAVE\n```\n\n```ts\nSAVE\n```",
        "SAVE\n```\n```",
        "SAVE; const a = 1; const a = 2",
        "SAVE; /(/",
        "SAVE; import { readFile } from 'fs'; readFile()",
        "SAVE; import 'polyfill'",
    ] {
        let step = session.run(&program.replace("SAVE", "await tools.save({ tag: 'w' })")).await;
        assert_eq!((outcome(&step).as_str(), step.calls.len()), ("syntax", 0), "{program}: {}", step.output);
    }
}

#[tokio::test]
async fn a_final_call_of_the_programs_own_code_is_shown_after_printing() {
    let start = "class Job { run() { return 5 } static start = async () => 5 }
        const job = new Job(), own = { run() { return 5 } }, list = [], work = async () => 5; console.log('a');";
    for (last, expected) in [
        ("work().then(n => n)", "a\n5"),
        ("work().then(console.log)", "a\n5"),
        ("new Job().run()", "a\n5"),
        ("await Job.start().catch(console.error)", "a\n5"),
        ("job.run()", "a\n5"),
        ("own.run()", "a\n5"),
        ("list.push(1)", "a"),
    ] {
        assert_outputs(&[(&format!("{start}{last}"), expected)]).await;
    }
}
