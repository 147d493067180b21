use ptc_host::Placement;

use super::{assert_outputs, builder, outcome, session};

/// Each is a start, a part that opens a level, a middle, and a part that closes a level.
const CONSTRUCTS: [[&str; 4]; 31] = [
    ["", "(", "1", ")"],
    ["", "[", "1", "]"],
    ["", "{", "", "}"],
    ["x=", "{a:", "1", "}"],
    ["", "`${", "1", "}`"],
    ["", "f(", "", ")"],
    ["", "!", "1", ""],
    ["", "await ", "1", ""],
    ["", "new ", "f", ""],
    ["", "a=>", "1", ""],
    ["", "a=", "1", ""],
    ["", "a?1:", "1", ""],
    ["", "2**", "1", ""],
    ["", "<T>", "1", ""],
    ["", "a:", "1", ""],
    ["", "if(a)", "1", ""],
    ["", "if(a);else ", "1", ""],
    ["", "class A{m(){", "", "}}"],
    ["", "namespace A{", "", "}"],
    ["namespace A", ".A", "{}", ""],
    ["let ", "[", "a", "]=b"],
    ["let a:", "A<", "1", ">"],
    ["let a:", "keyof ", "A", ""],
    ["let a:A", "", "", "[]"],
    ["let a:A", "", "", ".A"],
    ["1", "", "", "+1"],
    ["a", "", "", ".a"],
    ["a", "", "", "()"],
    ["a", "", "", "!"],
    ["a", "", "", "<A,B>()"],
    ["a", "", "", " as A"],
];

fn build([start, open, middle, close]: [&str; 4], levels: usize) -> String {
    format!("{start}{}{middle}{}", open.repeat(levels), close.repeat(levels))
}

#[tokio::test]
async fn every_recursive_construct_is_bounded() {
    // On a thread, an overflow would end this process.
    for (placement, levels) in [(builder(), 11_000), (builder().placement(Placement::Thread), 55_000)] {
        let session = placement.build().unwrap().session();
        for construct in CONSTRUCTS {
            let step = session.check(&build(construct, levels)).await;
            assert_eq!(outcome(&step), "limit", "{construct:?} x {levels}: {}", step.output);
        }
    }
}

#[tokio::test]
async fn a_chain_as_long_as_the_largest_source_is_refused() {
    let session = session();
    for link in ["+1", "!", ".a", "()"] {
        let step = session.check(&build(["a", "", "", link], 1_048_000 / link.len())).await;
        assert_eq!(outcome(&step), "limit", "{link}: {}", step.output);
    }
}

#[tokio::test]
async fn a_chain_that_the_parser_would_copy_is_bounded() {
    let step = session().check(&format!("a ? (b = 1{}) : T => 1 : 0", "+1".repeat(400_000))).await;
    assert_eq!(outcome(&step), "limit");
}

#[tokio::test]
async fn an_enum_cannot_double_a_string_without_end() {
    let doublings: String = (1..40).map(|n| format!("A{n} = A{0} + E.A{0},", n - 1)).collect();
    let step = session().check(&format!("enum E {{ A0 = 'a', {doublings} }}")).await;
    assert_eq!(outcome(&step), "limit");
    let paths: String = (0..500).map(|n| format!("P{n} = `${{Root}}/${{version}}/{n}`,")).collect();
    let program = format!("const version = 'v1'; enum Path {{ Root = '/api', {paths} }}; return Path.P499");
    assert_outputs(&[(&program, "/api/v1/499")]).await;
}

#[tokio::test]
async fn ambiguous_nesting_is_answered() {
    let session = session();
    for construct in [
        ["", "a?(b):c=>", "1", ""],
        ["", "a?(b=", "1", "):c=>1"],
        ["", "async(a=", "1", ")"],
        ["", "<T>(a=", "1", ")"],
        ["", "f<(a=", "1", ")"],
        ["", "a<", "1", ""],
    ] {
        for levels in [40, 120, 3000] {
            let step = session.check(&build(construct, levels)).await;
            assert!(["ok", "syntax", "limit"].contains(&&*outcome(&step)), "{construct:?}: {}", step.output);
        }
    }
}

#[tokio::test]
async fn long_and_deep_ordinary_programs_run() {
    let branches: String = (0..1000).map(|n| format!("if (n === {n}) return {n}; else ")).collect();
    assert_outputs(&[
        (&build(["return 0", "", "", " + 1"], 3000), "3000"),
        (&build(["enum E { A }; return E.A", "", "", " + 1"], 9000), "9000"),
        (&build(["return ' a'", "", "", ".trim()"], 2000), "a"),
        (&build(["return ", "(", "1", ")"], 490), "1"),
        (&build(["enum E { A }; return ", "(() => ", "1", ")()"], 150), "1"),
        (&format!("const n = 999; {branches} return"), "999"),
        (&format!("return [{}].length", "{ a: [-1, '(', true] },".repeat(30_000)), "30000"),
        (&format!("let n = 0\n{}return n", "n += Math.abs(-1)\n".repeat(30_000)), "30000"),
        (&format!("/* {0} */ return '{0}'.length + /[{0}]/.source.length", "(".repeat(5000)), "10002"),
    ])
    .await;
}
