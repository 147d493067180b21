use super::session;

/// Checks that each program fails, and that what the model reads has the text.
async fn assert_mentions(cases: &[(&str, &str)]) {
    let session = session();
    let mut wrong = Vec::new();
    for &(program, text) in cases {
        let step = session.run(program).await;
        if step.ok || !step.output.contains(text) {
            wrong.push(format!("{program}\n{}", step.output));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[tokio::test]
async fn an_error_is_where_the_source_has_it() {
    let session = session();
    // `§` marks the place.
    for marked in [
        "const a: Array<number> = [], b: string = §missing",
        "```ts\n\nconst é: '🙂' = '🙂'; §missing\n```",
        "\u{feff}§missing",
        "#!/usr/bin/env node\r\ntype T = {\r\n  a: 1\r\n}\r\n§missing",
        "/* a\rb */\r§missing",
        "const text = `a\nb`; enum E { A }\nclass C { constructor(private é = '🙂') { §missing } }\nnew C()",
        "namespace N {\n  export const a = `é\r\n🙂` + §missing\n}",
        "import { echo } from 'tools'\nexport const a = [].push(...[1], §missing)",
        "const rows = {}, a = 1, b = 2\nrows.§flatten({\n  a: a,\n  b: b,\n})",
        "const data = { a: {} }\nconst n = data\n  .a\n  .b\n  .§c",
        "const tag = 'a'\nawait tools.§fail({\n  tag: tag,\n})",
        "const why = 'a'\nthrow §new Error(\n  'no: ' + why,\n)",
        "const é = '🙂'; console.log(é §2)",
        "let a = 1\nlet §a = 2",
        "let a\nlet §a",
        "const a = 1\n§a += 1\nconsole.log(a)",
        "const a = {}\nconsole.log(1)\nconst { b } = §a.b",
        "const a = 1\nconst b = null.§b",
        "const text = '{'\nreturn JSON.§parse(\n  text,\n)",
        "const a = 1\n§throw 'text'",
        "const a = 1\nconst b = §/(/",
        "for (const n of [1]) try {\n  const a = { n }\n  a.n.toFixed(() => a)\n  const b = a.b.§c\n} catch (e) { throw e }",
        "for (const n of [1]) try {\n  const a = [() => a]\n  const { b } = §a.b\n} catch (e) { throw e }",
        "for (let i = 0; i < 2; i++) { [].map(() => i); if (!i) continue; §missing }",
        "const a = {}\nfor await (const n of §a) {}",
        "for await (const n of [1]) {\n  n.§trim()\n}",
        "\n\nawait tools.§svae({ tag: 'w' })",
        "enum E { A }\n\nawait tools.§save({ tag: 1 })",
    ] {
        let before = marked.split_once('§').unwrap().0.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines: Vec<_> = before.split(['\n', '\r']).collect();
        let expected = (Some(lines.len() as u32), Some(lines.last().unwrap().chars().count() as u32 + 1));
        let error = session.run(&marked.replace('§', "")).await.error.unwrap();
        assert_eq!((error.line, error.column), expected, "{marked}: {}", error.message);
    }
}

#[tokio::test]
async fn the_culprit_is_named() {
    assert_mentions(&[
        ("const a = {}; a.b()", "a.b is not a function"),
        ("const a = { b: 1 }; console.log(JSON.stringify(a.b('x y')))", ": a.b is not a function"),
        ("const a = [1]; return a.map(n => n).last(1).trim()", ": a.map(n => n).last is not a function"),
        ("const a = [1]; return a.map(n => n.trim())", ": n.trim is not a function"),
        ("const f = 1; [1].map(f)", "[1].map or f is not a function"),
        ("const a = { b: 1 }; a?.b(2)", "a?.b is not a function"),
        ("const a = {}; a.push(...[1])", "a.push is not a function"),
        ("const a = {}; a.b.push(...[1])", "a.b is undefined"),
        ("enum E { A }; const a = {}; a.b(E.A, 'x')", "a.b is not a function"),
        ("const a = { B: 1 }; new a.B(1)", "a.B is not a constructor"),
        ("new Promise()", "new Promise needs a function"),
        ("const a = { b: 1 }; for (const c of a) {}", "a is not iterable"),
        ("const a = {}; return [...a.b]", "a.b is undefined"),
        ("const a = {}; const [b] = a", "a is not iterable"),
        ("const a = {}; const { c } = a.b", "a.b is undefined or null"),
        ("const a = {}; Object.keys(a.b)", "a.b is undefined or null"),
        ("const a = { b: [] }; return a.b[0].c", "a.b[0] is undefined"),
        ("const a = { b: null }; a.b.c = 1", "a.b is null"),
        ("const a = [1]; for (const [b] of a) {}", "a or a part of it is not iterable"),
        ("const a = {}; const { b: { c } } = a", "a or a part of it is undefined"),
        ("const total = 1; const total = 2", "total is already declared"),
    ])
    .await;
}

#[tokio::test]
async fn a_missing_await_is_pointed_out() {
    let programs = [
        "tools.echo({ a: [] }).a.length",
        "const rows = tools.echo({}); rows.map(row => row)",
        "const { a } = tools.echo({ a: [] }); a.length",
        "await tools.save({ tag: 'w' }).trim()",
        "const [a, b] = Promise.all([1, 2])",
        "for (const n of list()) {}\nasync function list() { return [] }",
        "const all = [1].map(async n => ({ a: [n] })); all[0].a.length",
    ];
    assert_mentions(&programs.map(|program| (program, "`await` missing"))).await;
}

#[tokio::test]
async fn slips_get_a_hint() {
    assert_mentions(&[
        ("await fetch('https://example.com')", "no network"),
        ("const fs = require('fs')", "no file access"),
        ("await import('node:path')", "the only module is \"tools\""),
        ("import Papa from 'papaparse'; Papa.parse('')", "CSV.parse"),
        ("import { stringify } from 'csv-stringify/sync'; stringify([])", "CSV.stringify"),
        ("const { csvParse } = await import('d3-dsv')", "CSV.parse"),
        ("const yaml = require('js-yaml')", "YAML.parse"),
        ("process.env.HOME", "no process"),
        ("module.exports = 1", "CommonJS"),
        ("total = 1", "let or const"),
        ("for (row of [1]) {}", "let or const"),
        ("const total = 1; total += 1", "with let"),
        ("const results = []; reslts.push(1)", "Did you mean results?"),
        ("await save({ tag: 'w' })", "tools.save("),
        ("await tools.mcp__f__add-row({})", "tools[\"mcp__f__add-row\"]("),
        ("await tools.get-user-info({})", "tools[\"get-user-info\"]("),
        ("const n = 1;\n{ a: n, b: 2 }", "write `return {…}`"),
        ("const n = 1\n{\n  n,\n  b: 2,\n}", "write `return {…}`"),
        ("return earlierRows.length", "store("),
        ("{ const inner = 1 } inner", "another block"),
        ("const tools = await tools.echo({})", "another name"),
        ("[].append(1)", "push"),
        ("/a/; /(?P<n>b)/", "(?<name>"),
        ("I will list the files.", "prose"),
        ("(await tools.echo({})).json()", "directly"),
        ("[1].forEach(n => { await tools.echo({ n }) })", "`async`"),
        ("function f() { for await (const a of b) {} }", "`async`"),
        ("console.log(“a”)", "straight quotes"),
        ("const a = 1;\\nreturn a", "escaped twice"),
        ("{\"code\": \"return 1\"}", "JSON"),
        ("Here is the program:\n```ts\nreturn 1\n```", "prose"),
        ("const f = (...all) => 0; f(...Array(70000))", "loop"),
    ])
    .await;
}

#[tokio::test]
async fn other_languages_are_recognised() {
    let python = [
        "import json\nprint(json.dumps({}))",
        "from pathlib import Path",
        "def main():\n    return 1",
        "print('a')",
        "rows = await tools.echo({})\nfor row in rows:\n    print(row)",
        "rows = await tools.echo({})\nprint(rows)",
        "# count them\nrows = [n for n in range(3)]",
        "print(f\"{1}\")",
        "```python\nx = 1\n```",
    ];
    assert_mentions(&python.map(|program| (program, "Python"))).await;
    let shell = [
        "ls -la",
        "cat a.txt | grep b",
        "echo \"a\"",
        "git status",
        "#!/bin/bash\nset -e",
        "for f in *; do echo $f; done",
    ];
    assert_mentions(&shell.map(|program| (program, "shell"))).await;
}

#[tokio::test]
async fn a_program_cut_off_anywhere_says_so() {
    let program =
        "{ const a: Map<string, number[]> = f({ b: [1, 'two'], c: `x${y}z` }, /r+/g, (d) => d?.e); /* note */ }";
    let cases: Vec<_> = (1..program.len()).map(|end| (&program[..end], "cut off")).collect();
    assert_mentions(&cases).await;
}

#[tokio::test]
async fn the_excerpt_of_a_long_line_is_short() {
    let filler = "'é', ".repeat(2000);
    let step = session().run(&format!("[{filler}missing.here, {filler}]")).await;
    assert!(step.output.contains("missing.here") && step.output.len() < 400, "{}", step.output);
}

#[tokio::test]
async fn slips_with_results_and_templates_say_what_to_write() {
    assert_mentions(&[
        ("JSON.parse({ type: 'text', content: '[1]' })", "parse its field \"content\""),
        ("const totals = {}, month = 'a', sku = 'b'; totals[month][sku] += 1", "totals[month] is undefined"),
        ("console.log(await tools.fs.list({}))", "TypeError: tools.fs.list is not a function"),
        ("await tools.fs.list({})", "one flat name"),
        ("const text = `# Title\n```js\nx\n```\n`", "backslash"),
    ])
    .await;
}
