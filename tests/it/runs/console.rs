//! How values print.

use crate::support::{World, output};

#[tokio::test]
async fn values_print_as_json_or_readably() {
    let session = World::new().session();
    for (code, expected) in [
        (
            "console.log(1.5, -0, 1e21, 2n ** 70n, 'é\\n', ['é\\n'], null, undefined)",
            "1.5 0 1e+21 1180591620717411303424 é\n [\"é\\n\"] null undefined",
        ),
        (
            "console.log({ a: undefined, b: NaN, c: Symbol('s'), d() {} })",
            r#"{"a":undefined,"b":NaN,"c":Symbol(s),"d":[Function d]}"#,
        ),
        (
            "console.log(new Map([['k', new Set([1])]]), new Uint8Array(2), /a/g)",
            r#"Map[["k",Set[1]]] Uint8Array[0,0] /a/g"#,
        ),
        ("console.log([new Date(0), new Date(NaN), new Number(3)])", r#"["1970-01-01T00:00:00.000Z",Invalid Date,3]"#),
        ("console.log(new RangeError('a', { cause: new Error('b') }))", r#"RangeError: a {"cause":[Error: b]}"#),
        (
            "const shared = {}, o = { x: shared, y: shared }; o.o = o; console.log(o)",
            r#"{"x":{},"y":{},"o":[Circular]}"#,
        ),
        ("class P { x = 1 } console.log(new P(), Object.create(null), new Proxy([1], {}))", r#"{"x":1} {} [1]"#),
        ("const it = [7].values(); console.log(it, [...it])", "[Array Iterator] [7]"),
        (
            "console.log(new URLSearchParams('a=1'), [tools.echo()])",
            r#"URLSearchParams[["a","1"]] [[Promise (missing await?)]]"#,
        ),
        ("console.log('a🙂'.slice(0, 2), ['🙂'[1]])", "a\u{fffd} [\"\u{fffd}\"]"),
        (
            "console.log('%s: %d%% %i %f %j %c%x %s', 'a', '2', 3.9, '1.5px', 'q', 'red'); console.log('50%%')",
            "a: 2% 3 1.5 \"q\" %x %s\n50%%",
        ),
        ("console.group('g'); console.log('a\\nb'); console.groupEnd(); console.dir('c')", "g\n  a\n  b\nc"),
        (
            "console.assert(1); console.assert(0, 'n=%d', 2); console.count(); console.count()",
            "Assertion failed: n=2\ndefault: 1\ndefault: 2",
        ),
        ("console.table([{ a: 1 }, { b: 'x|y' }])", "| (index) | a | b |\n| 0 | 1 |  |\n| 1 |  | x\\|y |"),
        (
            "function f() { return new Error('e').stack }\nconsole.log(f().split('\\n', 2).join())",
            "Error: e,    at f (program:1:27)",
        ),
    ] {
        assert_eq!(output(&session.run(code).await), expected, "{code}");
    }
}

#[tokio::test]
async fn the_value_is_json_only_where_that_is_faithful() {
    let session = World::new().session();
    for (code, expected) in
        [("return 'a'", Some("\"a\"")), ("return { a: undefined }", Some("{}")), ("return new Set([1])", None)]
    {
        assert_eq!(session.run(code).await.value.as_ref().map(|value| value.as_str()), expected, "{code}");
    }
}
