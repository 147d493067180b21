//! `CSV.parse` and `CSV.stringify`.

use ptc_host::{ErrorKind, Session, Step};
use serde_json::json;

use crate::support::{World, assert_fails, output};

async fn parse(session: &Session, text: &str, options: &str) -> Step {
    session.run(format!("return CSV.parse({}, {{ {options} }})", json!(text))).await
}

#[tokio::test]
async fn a_table_reads_the_same_however_it_was_saved() {
    let session = World::new().session();
    for (text, options) in [
        ("name,sum\nZoë,\"1,5\"\nAl,\n", ""),
        ("\u{feff}\"name\",\"sum\"\r\n\"Zoë\",\"1,5\"\r\n\"Al\",\"\"", ""),
        ("name;sum\rZoë;1,5\rAl;", ""),
        ("name\tsum\nZoë\t1,5\nAl\t\n", ""),
        ("name|sum\nZoë|1,5\nAl|\n", ""),
        ("\u{feff}sep=:\r\nname:sum\r\nZoë:1,5\r\nAl:\r\n", ""),
        ("\n;;\nname ;sum;\n\nZoë;1,5;\n;;\n  \nAl;;;\n\n", ""),
        ("name, sum\nZoë , \"1,5\"\nAl, \n", ""),
        ("Sales\n\nname;sum\nZoë;1,5\nAl;\n", "skipLines: 1"),
        ("name;sum\nZoë;1,5\nAl\n", "pad: true"),
        ("Zoë;1,5\nAl;\n", "header: ['name', 'sum']"),
    ] {
        let step = parse(&session, text, options).await;
        assert_eq!(output(&step), r#"[{"name":"Zoë","sum":"1,5"},{"name":"Al","sum":""}]"#, "{text:?}");
    }
}

#[tokio::test]
async fn odd_tables_keep_all_their_data() {
    let session = World::new().session();
    for (text, options, expected) in [
        ("", "", "[]"),
        ("a,b\n", "", "[]"),
        ("id\n007\n1;2\n3\n4\n", "", r#"[{"id":"007"},{"id":"1;2"},{"id":"3"},{"id":"4"}]"#),
        ("__proto__,constructor\n1,2", "", r#"[{"__proto__":"1","constructor":"2"}]"#),
        ("a\nx\0", "", r#"[{"a":"x\u0000"}]"#),
        (",a\n0,x", "", r#"[{"":"0","a":"x"}]"#),
        ("a,b\n\"x\r\n\"\"y\"\"\",5\" nail", "", r#"[{"a":"x\r\n\"y\"","b":"5\" nail"}]"#),
        ("a,a\n1\n1,2,3", "header: false", r#"[["a","a"],["1"],["1","2","3"]]"#),
        ("a\tb\n\"x\" y\t1", "quotes: false", r#"[{"a":"\"x\" y","b":"1"}]"#),
    ] {
        assert_eq!(output(&parse(&session, text, options).await), expected, "{text:?}");
    }
}

#[tokio::test]
async fn an_ambiguous_table_is_refused_with_its_line_and_the_remedy() {
    let session = World::new().session();
    for (text, parts) in [
        ("item;net, EUR\nnail;1,5", ["line 1", "could be \";\" or \",\""]),
        ("Sales 2026\n\na;b\n1;2", ["line 3", "skipLines"]),
        ("Sales,,\na,b,c\n1,2,3", ["line 2", "skipLines"]),
        ("a,b,a\n1,2,3", ["two columns are named \"a\"", "header: false"]),
        ("a,,c\n1,2,3", ["line 2", "field 2 (\"2\") has no name"]),
        ("a,b\n\"x\ny\",2\n1,2,3", ["line 4", "field 3"]),
        ("a,b\r1,2\r3", ["line 3", "pad: true"]),
        ("a,b\n1,\"x\n2,y\n", ["line 2", "not closed"]),
        ("a,b\n1,\"say \"hi\" now\"\n", ["line 2", "not doubled"]),
        ("a\0,\0b\0", ["NUL", "UTF-16"]),
    ] {
        assert_fails(&parse(&session, text, "").await, ErrorKind::Exception, &parts);
    }
    for (code, part) in [
        ("CSV.parse('a', { columns: true })", "has no option columns; it has delimiter"),
        ("CSV.parse('a', { delimiter: '::' })", "one ASCII character"),
        ("CSV.parse(tools.echo())", "await it first"),
        ("CSV.parse(','.repeat(200_000))", "more than 100000 fields"),
        ("CSV.stringify([{ name: 'x' }], { header: ['Name'] })", "no row has the key \"Name\"; they have [\"name\"]"),
        ("CSV.stringify({ a: 1 })", "a list of rows"),
        ("CSV.stringify([{ a: new Set() }])", "type Set"),
    ] {
        assert_fails(&session.run(code).await, ErrorKind::Exception, &[part]);
    }
}

#[tokio::test]
async fn stringify_writes_every_column_and_no_formula() {
    let session = World::new().session();
    for (arguments, expected) in [
        ("[{ a: 1n, b: null }, { c: new Date(0), a: [1] }]", "a,b,c\n1,,\n[1],,1970-01-01T00:00:00.000Z\n"),
        (
            "[{ a: 1, b: '2,5' }, { toString: 1 }], { header: ['b', 'toString'], delimiter: ';' }",
            "b;toString\n\"2,5\";\n;1\n",
        ),
        ("CSV.parse('name,2024,2023\\na,1,2').map(row => ({ ...row, sum: 3 }))", "name,2024,2023,sum\na,1,2,3\n"),
        ("[{ '=h': '@x' }]", "'=h\n'@x\n"),
        ("[['=1+1', '+49 30', '-2+3', ' =1', '\\tx']]", "'=1+1,'+49 30,'-2+3,' =1,\"'\tx\"\n"),
        ("[[-5, '-5', '-1.5e3', '-1,234.50', '-3%', '-']]", "-5,-5,-1.5e3,\"-1,234.50\",-3%,-\n"),
        ("[['=1+1']], { escapeFormulas: false }", "=1+1\n"),
    ] {
        let step = session.run(format!("return CSV.stringify({arguments})")).await;
        assert_eq!(step.value.expect(&step.output).to_text(), expected);
    }
}

#[tokio::test]
async fn any_table_survives_writing_and_reading() {
    const PARTS: [&str; 13] = ["a", "é", " ", ",", ";", "\t", "|", "\"", "\n", "\r", "=", "\u{feff}", "sep="];
    let mut rng = fastrand::Rng::with_seed(3);
    let text =
        |rng: &mut fastrand::Rng| (0..rng.usize(..4)).map(|_| PARTS[rng.usize(..PARTS.len())]).collect::<String>();
    let tables: Vec<Vec<serde_json::Map<_, _>>> = (0..400)
        .map(|_| {
            let names: Vec<_> = (0..rng.usize(1..4)).map(|_| text(&mut rng) + "n").collect();
            (0..rng.usize(1..4))
                .map(|_| names.iter().map(|name| (name.clone(), json!(text(&mut rng)))).collect())
                .collect()
        })
        .collect();
    let code = format!(
        "return {}.filter((rows, i) => {{
            const text = CSV.stringify(rows, {{ delimiter: ',;\\t'[i % 3], escapeFormulas: false }})
            try {{ return JSON.stringify(CSV.parse(text)) !== JSON.stringify(rows) }} catch {{ return true }}
        }})",
        json!(tables)
    );
    assert_eq!(output(&World::new().session().run(code).await), "[]");
}
